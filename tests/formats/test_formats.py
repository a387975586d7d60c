import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mot_assoc import InputError
from mot_assoc.formats import mot, parsing, source
from mot_assoc.formats.mot.digits import format_rows
from mot_assoc.formats.sequences import find_files, find_sequences, find_truth
from mot_assoc.formats.source import Source

CLEAN = "2,3,10.5,20,30,40,0.5\n1,3,11,21.25,31,41,0.75\n2,4,-12,22,32,42,1\n"
HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf\n"
INFO = "[Sequence]\nname=a\nframeRate=12.5\nseqLength=9\nimWidth=640\nimHeight=480\n"
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "comma and space": CLEAN.replace(",", ", "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "blank rows": "\n \n" + CLEAN.replace("\n", "\n\n"),
    "blank rows and CRLF": "\ufeff\r\n" + CLEAN.replace("\n", "\r\n \r\n"),
    "rows of separators": ",,,\n" + CLEAN.replace("\n", "\n,,,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a later trailing separator": CLEAN.replace("0.75\n", "0.75,,\n"),
    "header": HEADER + CLEAN,
    "commented header": "\ufeff# " + HEADER + "\n" + CLEAN,
    "ids with a point": CLEAN.replace(",3,", ",3.0,"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in (HEADER + CLEAN).split()),
}


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def read_tracks(data):
    return mot.tracks_in(mot.load_table(data, "results"))


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_users_save_them(tmp_path, form):
    path = save(tmp_path / "a.txt", SAVED_AS[form])
    detections, tracks = mot.read_detections(path), read_tracks(path)
    assert detections.frames.tolist() == [1, 2, 2]
    assert detections.boxes.tolist() == [[11, 21.25, 42, 62.25], [10.5, 20, 40.5, 60], [-12, 22, 20, 64]]
    assert detections.scores.tolist() == [0.75, 0.5, 1]
    assert detections.order.tolist() == [1, 0, 2]
    assert tracks.labels[tracks.ids].tolist() == [3, 3, 4]


@pytest.mark.parametrize("form", SAVED_AS)
def test_errors_give_the_line_that_an_editor_shows(tmp_path, form):
    text = SAVED_AS[form].replace("-12", "oops")
    line = next(number for number, line in enumerate(text.splitlines(), 1) if "oops" in line)
    with pytest.raises(InputError, match=rf"a\.txt, line {line}: (bb_)?left .* 'oops'"):
        mot.read_detections(save(tmp_path / "a.txt", text))


@pytest.mark.parametrize("text", ["", "\n\n", "\ufeff", HEADER, ",,,\r\n"])
def test_empty_files(tmp_path, text):
    detections = mot.read_detections(save(tmp_path / "a.txt", text))
    assert detections.boxes.shape == (0, 4)
    assert detections.frames.dtype == np.int64


def test_detections_without_scores_score_one(tmp_path):
    assert mot.read_detections(save(tmp_path / "a.txt", "1,-1,0,0,5,5\n")).scores.tolist() == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "3,1,2,3,4", "line 4: 5 values, where other rows have 7"),
        ("3,1,2,3,4,5\n" + CLEAN, "line 1: 6 values"),
        (CLEAN + "3,1,2,3,4,5,14,1,2,3,4,5,1\n", "line 4: 13 values"),
        ("1,2,3\n", "line 1: a row needs at least 6"),
        (CLEAN + "3,1,nan,3,4,5,1\n", "line 4: left must be a finite"),
        (CLEAN + "3,1,2,3,inf,5,1\n", "line 4: width must be a finite"),
        (CLEAN + "3,1,2,,4,5,1\n", "line 4: top .* is empty"),
        (CLEAN + "3,,2,3,4,5,1\n", "line 4: the id is missing"),
        (CLEAN + "3,1.5,2,3,4,5,1\n", "line 4: the id must be a whole"),
        (CLEAN + "3.5,1,2,3,4,5,1\n", "line 4: the frame must be a whole"),
        (CLEAN + "1e30,1,2,3,4,5,1\n", "line 4: the frame is too large"),
        (CLEAN + "-3,1,2,3,4,5,1\n", "line 4: the frame must not be negative"),
        (CLEAN + "\n2,3,2,3,4,5,1\n", "line 5: id 3 is in frame 2 twice, here and at line 1"),
        (CLEAN + '3,1,"2,3,4,5,1\n', "not a table"),
        ("1,1,True,3,4,5\n", "line 1: left"),
        ("1;1;1,234;3;4;5\n", "line 1: left .* '1,234'"),
        ("1;1;1.234;3,5;4;5\n", "line 1: top .* '3,5'"),
        ("not a table\n", "line 1: .* the headings are not, a, table"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode() + b"3,\xe9,2,3,4,5,1\n", "not UTF-8"),
        (CLEAN + "3,1,2\0005,3,4,5,1\n", "not UTF-8"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_tracks(save(tmp_path / "a.txt", text))


@pytest.mark.parametrize("base", [2**60, 2**63, 10**25])
def test_long_ids_stay_apart(tmp_path, base):
    text = "".join(f"1,{base + step},0,0,5,5\n" for step in range(3))
    assert len(read_tracks(save(tmp_path / "a.txt", text)).labels) == 3


def test_arrays_and_frames_are_checked_like_files():
    with pytest.raises(InputError, match="results, row 1: height"):
        read_tracks([[1, 1, 0, 0, 5, 5], [2, 1, 0, 0, 5, np.nan]])
    with pytest.raises(InputError, match=r"got \(6,\)"):
        read_tracks(np.ones(6))
    with pytest.raises(InputError, match="rectangular"):
        read_tracks([[1, 2], [3]])
    with pytest.raises(InputError, match="a box needs y1"):
        read_tracks(pd.DataFrame(np.ones((1, 6)), columns=["frame", "id", "w", "h", "x", "z"]))


def test_the_reader_keeps_text_columns_headers_and_short_rows(tmp_path):
    log = parsing.read_table(Source(save(tmp_path / "log", "kind\tx\ty\nlidar 1\t1\nradar\t2\t3\n")))
    assert log.header == ["kind", "x", "y"]
    assert [column.tolist() for column in log.columns] == [["lidar 1", "radar"], [1, 2], ["", "3"]]


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="frame 1 is over the limit"):
        read_tracks(np.ones((mot.MAX_BOXES_PER_FRAME + 1, 6)))
    with pytest.raises(InputError, match="cells"):
        read_tracks(save(tmp_path / "wide.txt", "1,1\n" * 20_000 + "1," * 20_000))
    archive = zipped(tmp_path / "a.zip", {"a/det/det.txt": CLEAN})
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 10)
    for path in (archive, save(tmp_path / "a.txt", CLEAN)):
        with pytest.raises(InputError, match="limit for one file"):
            mot.read_detections(find_sequences(path)[0].detections)
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(InputError, match="unpacks to"):
        find_sequences(archive)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=9))
def test_rounded_numbers_read_back_exactly(values):
    row = np.round([values], mot.RESULT_DECIMALS)
    assert [float(cell) for cell in format_rows(row, mot.RESULT_DECIMALS, b"").split(b",")] == row[0].tolist()


def test_results_are_written_in_the_submission_format(tmp_path):
    path = tmp_path / "new" / "a.txt"
    mot.write_results(path, [[3_000_000_000, 10, -0.5, -1e-9, 9.99999, 0.0102, 1]])
    assert path.read_text() == "3000000000,10,-0.5,0,10,0.0102,1,-1,-1,-1\n"
    with pytest.raises(InputError, match="cannot write nan"):
        mot.write_results(path, [[1, 1, np.nan, 0, 1, 1, 1]])
    assert path.read_text().startswith("3000000000")
    mot.write_results(path, [])
    assert [file.read_text() for file in path.parent.iterdir()] == [""]


LABELS = {
    "labels/train/a/det/det.txt": CLEAN,
    "labels/train/a/gt/gt.txt": CLEAN,
    "labels/train/a/seqinfo.ini": "\ufeff" + INFO.replace("\n", "\r\n"),
    "labels/test/b/det/det.txt": CLEAN,
    "__MACOSX/labels/train/a/det/det.txt": "junk",
}


@pytest.fixture
def labels(tmp_path):
    for name, text in LABELS.items():
        save(tmp_path / name, text)
    zipped(tmp_path / "labels.zip", LABELS)
    return tmp_path


@pytest.mark.parametrize(
    ("place", "names"),
    [
        (".", ["a", "b"]),
        ("labels.zip", ["a", "b"]),
        ("labels", ["a", "b"]),
        ("labels/train", ["a"]),
        ("labels/train/a", ["a"]),
        ("labels/train/a/det/det.txt", ["det"]),
    ],
)
def test_sequences_are_found(labels, place, names):
    sequences = find_sequences(labels / place)
    first = sequences[0]
    assert [sequence.name for sequence in sequences] == names
    assert (first.frame_rate, first.image_size, first.length) == (12.5, (640, 480), 9)
    assert len(mot.read_detections(first.detections).frames) == 3
    assert len(first.inputs) == (1 if place.endswith(".zip") else 3)
    assert all(other.truth is None and other.frame_rate is None for other in sequences[1:])


def test_the_current_folder_has_a_name(labels, monkeypatch):
    monkeypatch.chdir(labels / "labels/train/a")
    assert [find_sequences(".")[0].name, find_truth("gt/gt.txt")[0].name] == ["a", "a"]


def test_names_from_a_zip_are_safe_file_names(tmp_path):
    archive = zipped(tmp_path / "a.zip", {"../det/det.txt": CLEAN, "c:x*y/det/det.txt": CLEAN})
    assert [sequence.name for sequence in find_sequences(archive)] == ["c_x_y"]


def test_tables_are_found_in_folders_and_zips(tmp_path):
    members = {"data/a.txt": CLEAN, "b.csv": CLEAN, "._b.txt": "junk", "plot.png": "junk"}
    for name, text in members.items():
        save(tmp_path / "out" / name, text)
    assert list(find_files(tmp_path / "out")) == ["a", "b"]
    assert list(find_files(zipped(tmp_path / "out.zip", members))) == ["a", "b"]


@pytest.mark.parametrize(
    ("files", "place", "message"),
    [
        ({}, "absent", "absent does not exist"),
        ({"notes.md": ""}, ".", "holds no sequence"),
        ({"a.zip": "text"}, "a.zip", "cannot be read as a zip"),
        ({"x/a/det/det.txt": "", "y/a/det/det.txt": ""}, ".", "two sequences are named a"),
        ({"det/det.txt": "", "seqinfo.ini": INFO.replace("12.5", "fast")}, ".", "frameRate .* 'fast'"),
        ({"det/det.txt": "", "seqinfo.ini": "frameRate=3"}, ".", "seqinfo.ini cannot be read"),
    ],
)
def test_bad_layouts_are_refused(tmp_path, files, place, message):
    for name, text in files.items():
        save(tmp_path / name, text)
    with pytest.raises(InputError, match=message):
        find_sequences(tmp_path / place)
