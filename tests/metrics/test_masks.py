"""Masks: scores against TrackEval and pycocotools, on simulated scenes, and masks through `track`."""

import json

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco

from mot_assoc import evaluate, track
from mot_assoc.errors import InputError
from mot_assoc.formats.masks.segmentations import as_column, decoded, extents
from mot_assoc.pipeline.run import track_files
from scripts.benchmarks import trackeval_oracle
from scripts.benchmarks.bench_masks import lay_out, spoiled

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
HEIGHT, WIDTH = 90, 160
HEADINGS = ["frame", "id", "class", "height", "width", "rle"]


def encoded(pixels):
    return coco.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()


@pytest.fixture(scope="module")
def truth():
    """Three pedestrians and a car, as discs, and two ignore regions."""
    (y, x), lines = np.mgrid[:HEIGHT, :WIDTH], []
    for frame in range(1, 41):
        masks = [
            (2001 + n, 2 - (n == 3), np.hypot(x - 15 - 30 * n - frame / 2, y - 20 - 9 * n) < 9 + n)
            for n in range(4)
        ]
        masks += [(10000 + n, 10, (y > 78) & (x // 12 == 3 + n)) for n in range(2)]
        lines += [f"{frame} {name} {kind} {HEIGHT} {WIDTH} {encoded(each)}\n" for name, kind, each in masks]
    return "".join(lines)


def as_table(text):
    return pd.DataFrame(map(str.split, text.splitlines()), columns=HEADINGS).astype(
        dict.fromkeys(HEADINGS[:5], int)
    )


def as_coco(path, text, compressed=True):
    entries = []
    for frame, name, kind, *size, counts in as_table(text).to_numpy().tolist():
        rle = {"size": size, "counts": counts}
        if not compressed:
            changes = np.flatnonzero(np.diff(coco.decode(rle).ravel("F"), prepend=0))
            rle["counts"] = np.diff(changes, prepend=0, append=HEIGHT * WIDTH).tolist()
        entry = {"image_id": frame, "track_id": name, "category_id": kind, "iscrowd": int(kind == 10)}
        entries.append(entry | {"segmentation": rle, "note": f"{frame}/{name}"})
    path.write_text(json.dumps(entries))
    return path


def test_scores_equal_trackevals(tmp_path, truth):
    folders = lay_out(tmp_path, truth, spoiled(truth))
    scores = evaluate(*folders, metric="mask")
    reference = trackeval_oracle.score_mots(*folders)
    assert trackeval_oracle.differences(scores.as_dict(), reference) == []
    assert 0 < scores.combined["sMOTSA"] == pytest.approx(reference["combined"]["sMOTA"])
    assert scores.combined["Dets"] < (as_table(spoiled(truth))["class"] == 2).sum()  # some are excused


def test_every_form_scores_alike(tmp_path, truth):
    results, options = spoiled(truth), {"metric": "mask", "classes": 2}
    expected = evaluate(*lay_out(tmp_path, truth, results), **options).combined
    tables = [as_table(truth).replace({"id": {10001: 10000}}), as_table(results)]
    nested = [
        each.assign(rle=[{"size": [HEIGHT, WIDTH], "counts": counts.encode()} for counts in each.rle])
        for each in tables
    ]
    nested[1].to_csv(tmp_path / "nested.csv", index=False)
    files = [as_coco(tmp_path / "truth.json", truth, False), as_coco(tmp_path / "results.json", results)]
    for sides in (tables, nested, files, (tables[0], tmp_path / "nested.csv")):
        assert evaluate(*sides, **options).combined == expected


def test_decoding_equals_pycocotools():
    random = np.random.default_rng(0)
    for share in np.repeat([0, 0.02, 0.5, 0.98, 1], 10):
        pixels = random.random(random.integers(1, 30, 2)) < share
        rle = {"size": pixels.shape, "counts": encoded(pixels)}
        masks = decoded(as_column([rle]), None)
        left, top, right, bottom = masks.boxes[0].astype(int)
        assert masks.areas[0] == pixels.sum()
        assert extents(masks)[0].tolist() == coco.toBbox(rle).tolist()
        assert np.array_equal(masks.cropped(0), pixels[top:bottom, left:right])


def test_polygons_and_overlapping_regions():
    def square(left, right):
        return [left, 0, right, 0, right, 10, left, 10]

    def table(*polygons, **more):
        return pd.DataFrame({"frame": 1, "id": range(len(polygons)), "segmentation": polygons, **more})

    truth = table([square(0, 10), square(20, 30)], [square(40, 44)], [square(41, 45)], iscrowd=[0, 1, 1])
    scores = evaluate(truth, table([square(0, 25)], [square(40, 50)], [square(40, 49)]), metric="mask")
    assert (scores.combined["MOTSP"], scores.combined["CLR_FP"]) == (0.5, 1)


@pytest.mark.parametrize(
    "ending",
    [
        "90 160 0o",
        "90 160 5O3",
        "90 160 ab~",
        "90 160 " + "o" * 40 + "0",
        "90 160",
        "0 160 PP",
        "x 160 PP",
        "4 10 X1",
    ],
)
def test_a_bad_mask_is_named_by_its_line(tmp_path, truth, ending):
    folders = lay_out(tmp_path, truth, truth.splitlines()[0] + f"\n1 5 2 {ending}\n")
    with pytest.raises(InputError, match=r"scene\.txt, line 2: "):
        evaluate(*folders, metric="mask")


def test_boxes_are_no_masks(truth):
    with pytest.raises(InputError, match="has no masks"):
        evaluate(as_table(truth), [[1, 1, 0, 0, 5, 5]], metric="mask")
    assert evaluate(as_table(truth), [], metric="mask").combined["CLR_TP"] == 0


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_tracks_keep_their_masks(tmp_path, truth, offline, suffix):
    seen = "".join(line for line in truth.splitlines(True)[::-1] if not line.startswith("20 2002"))
    source, whole = tmp_path / f"seen{suffix}", tmp_path / "truth.txt"
    whole.write_text(truth)
    source.write_text(seen) if suffix == ".txt" else as_coco(source, seen)
    outputs = [
        track_files(source, tmp_path / name, format=name, offline=offline).files["seen"]
        for name in ("coco", "csv")
    ]
    tracks = track(source, offline=offline)
    for results in (*outputs, tracks):
        scores = evaluate(whole, results, metric="mask").combined
        assert (scores["MOTSP"], scores["IDSW"], scores["CLR_FP"]) == (1, 0, 0)
        assert 110 < scores["CLR_TP"] < 120
    taken = tracks[tracks.detection >= 0]
    assert [each["counts"] for each in taken.segmentation] == as_table(seen).rle[taken.detection].tolist()
    written = json.loads(outputs[0].read_text())
    entries = written if suffix == ".json" else written["annotations"]  # a list of results stays one
    assert [bool(each["segmentation"]) for each in entries] == (tracks.detection >= 0).tolist()
    assert len(taken) < len(tracks) or not offline
    assert suffix == ".txt" or entries[0]["note"].startswith(f"{entries[0]['image_id']}/")
