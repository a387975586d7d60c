import numpy as np
import pytest

from mot_assoc import Settings, track
from mot_assoc.pipeline.run import track_files
from mot_assoc.pipeline.tuning.search import Group
from mot_assoc.tracking.replay import replay
from scripts.benchmarks import trackeval_oracle
from scripts.fitting.public_sets import FLOORS, IDF1_FLOORS, MOTA_FLOORS, OFFLINE_GAINS, SETS, load_clips


def scored(clips, **settings):
    return Group({str(number): clip.example() for number, clip in enumerate(clips)}).scores(settings).combined


@pytest.fixture(scope="module")
def yolox(real_data):
    return list(load_clips(real_data, "MOT17-YOLOX").values())


@pytest.mark.parametrize("split", FLOORS)
def test_scores_hold_and_equal_trackeval(real_data, tmp_path, split):
    scores = track_files(real_data / SETS[split], tmp_path).scores
    for name, floors in (("HOTA", FLOORS), ("MOTA", MOTA_FLOORS), ("IDF1", IDF1_FLOORS)):
        assert 100 * scores.combined[name] >= floors[split]
    reference = trackeval_oracle.score_folders(real_data / SETS[split], tmp_path, scores.protocol)
    assert trackeval_oracle.differences(scores.as_dict(), reference) == []


def test_munkres_gives_the_same_scores(real_data, tmp_path):
    runs = [
        track_files(real_data / "MOT17/train", tmp_path, Settings(solver=name))
        for name in ("auto", "munkres")
    ]
    assert runs[1].scores.combined["HOTA"] == pytest.approx(runs[0].scores.combined["HOTA"], abs=1e-3)


@pytest.mark.parametrize("split", SETS)
def test_offline_beats_online(real_data, tmp_path, split):
    online, offline = (
        track_files(real_data / SETS[split], tmp_path, offline=flag).scores for flag in (False, True)
    )
    assert offline.combined["HOTA"] >= online.combined["HOTA"] + OFFLINE_GAINS.get(split, 0) / 100


def test_x_and_y_count_alike(real_data):
    clips = load_clips(real_data, "DanceTrack").values()
    assert scored(clip.swapped() for clip in clips)["HOTA"] == pytest.approx(scored(clips)["HOTA"], abs=0.005)


def test_labels_flipped_at_random_cost_little(yolox):
    rng = np.random.default_rng(0)
    flipped = [clip.with_classes(rng.random(len(clip.recording.frames)) < 0.1) for clip in yolox]
    assert scored(flipped)["MOTA"] > scored(yolox)["MOTA"] - 0.01


@pytest.mark.parametrize("stride", [2, 3, 5])
def test_a_detector_on_every_nth_frame_scores_as_if_renumbered(yolox, stride):
    kept, renumbered = [clip.thinned(stride) for clip in yolox], [clip.renumbered(stride) for clip in yolox]
    assert scored(kept)["HOTA"] == pytest.approx(scored(renumbered)["HOTA"], abs=0.005)


def test_the_euclidean_metric_at_5_frames_a_second(yolox):
    slow = [clip.renumbered(round(clip.settings.frame_rate / 5)) for clip in yolox]
    assert scored(slow, metric="euclidean")["MOTA"] > scored(slow)["MOTA"] - 0.02


def test_one_person_among_junk_gets_few_ids(yolox):
    counts = []
    for clip in yolox:
        people, lengths = np.unique(clip.truth[clip.truth[:, 6] == 1, 1], return_counts=True)
        for person in people[np.argsort(-lengths)[:6]]:
            alone = clip.with_few([person], weak_below=0.1)
            counts.append(len(np.unique(replay(alone.recording, alone.settings).rows[:, 1])))
    assert np.mean(counts) < 1.7  # some of them are hidden for seconds; ByteTrack gives 1.4


def test_boxes_without_scores_are_tracked_in_a_hard_scene(real_data):
    """The bounds of true masks, from a moving camera at 14 frames a second."""
    tracks = track(real_data / "shapes/MOTS20-05-gt.txt", Settings(frame_rate=14))
    assert (tracks["detection"] >= 0).sum() > 0.85 * 6570
