import pytest
import trackeval_oracle

from mot_assoc import Settings
from mot_assoc.pipeline.run import track

# HOTA, MOTA and IDF1 that the defaults must keep.
FLOORS = {
    "MOT17/train": (51.3, 50.5, 61.5),
    "MOT17-YOLOX/val": (70, 79, 83),
    "DanceTrack/val": (55, 86.5, 58),
    "MOT15/train": (44.5, 46, 59),
    "MOT20/train": (56, 63, 63),
}


@pytest.mark.parametrize("split", FLOORS)
def test_scores_hold_and_equal_trackeval(real_data, tmp_path, split):
    scores = track(real_data / split, tmp_path).scores
    for name, floor in zip(("HOTA", "MOTA", "IDF1"), FLOORS[split], strict=True):
        assert 100 * scores.combined[name] >= floor, name
    reference = trackeval_oracle.score_folders(real_data / split, tmp_path, scores.protocol)
    assert trackeval_oracle.differences(scores.as_dict(), reference) == []


def test_munkres_gives_the_same_scores(real_data, tmp_path):
    runs = [track(real_data / "MOT17/train", tmp_path, Settings(solver=name)) for name in ("auto", "munkres")]
    assert runs[1].scores.combined["HOTA"] == pytest.approx(runs[0].scores.combined["HOTA"], abs=1e-3)


@pytest.mark.parametrize(("split", "gain"), [("MOT17/train", 0.015), ("MOT17-YOLOX/val", 0.005)])
def test_offline_beats_online(real_data, tmp_path, split, gain):
    online, offline = (track(real_data / split, tmp_path, offline=flag).scores for flag in (False, True))
    assert offline.combined["HOTA"] >= online.combined["HOTA"] + gain
