import zipfile

import pytest

from mot_assoc import InputError
from mot_assoc.formats import kitti
from mot_assoc.formats.parsing import parse_table
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.source import Source, zip_members

ROWS = "".join(f"{frame},1,{frame},0,40,100,1,1,1\n" for frame in range(1, 20))


def zipped(path, names, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name in names:
            archive.writestr(name, ROWS)
    return path


def test_the_members_that_are_listed(tmp_path):
    listed = ["a.txt", "b.JSON", "c/d.xml", "e.parquet", "seqinfo.ini"]
    assert zip_members(zipped(tmp_path / "a.zip", [*listed, "1.jpg", "__MACOSX\\a.txt"])) == listed


def test_backslashes_are_folders(tmp_path):
    (sequence,) = find_sequences(zipped(tmp_path / "a.zip", ["set\\s1\\gt\\gt.txt", "set\\s1\\det\\det.txt"]))
    assert (sequence.name, sequence.truth.read_bytes()) == ("s1", ROWS.encode())


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_byte_anywhere_is_an_error_or_harmless(tmp_path, method):
    path = zipped(tmp_path / "a.zip", ["é.txt"], method)
    whole, outcomes = path.read_bytes(), set()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :])
        try:
            outcomes.add(Source(path, "é.txt").read_bytes())
        except InputError as error:
            outcomes.add(str(error)[: len(str(path))])
    assert outcomes == {ROWS.encode(), str(path)}


def test_a_member_name_that_is_not_utf8(tmp_path):
    path = zipped(tmp_path / "a.zip", ["é.txt"])
    path.write_bytes(path.read_bytes().replace("é".encode(), b"\xff\xfe"))
    with pytest.raises(InputError, match=r"a\.zip cannot be read as a zip"):
        zip_members(path)


def test_kitti_labels_may_start_with_misc():
    rest = "0 0 0 10 10 90 90 1.5 1.6 4 0 1 20 0"
    table = parse_table("0000.txt", f"0 0 Misc {rest}\n0 1 Car {rest}\n".encode())
    assert kitti.has_labels(table)
    assert kitti.labels_in(table, ("car",)).types.tolist() == ["car"]
