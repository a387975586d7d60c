import tracemalloc

import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError, evaluate
from mot_assoc.metrics import boxes
from mot_assoc.pipeline.evaluation import combine, load_truth, score


def true(frame, identity=1, left=0, consider=1, kind=1):
    return [frame, identity, left, 0, 100, 100, consider, kind, 1]


def found(frame, identity=1, left=0, height=100):
    return [frame, identity, left, 0, 100, height, 1]


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def figures(scores, *names):
    return [scores.combined[name] for name in names]


WALK = [true(frame) for frame in range(1, 6)]
SWITCHING = [found(frame, identity) for frame, identity in enumerate([1, 1, 1, 2, 1], start=1)]


def test_a_match_does_not_last_through_a_miss():
    results = [found(1, 1), found(2, 3, left=900), found(3, 1, height=60), found(3, 2, height=90)]
    scores = evaluate(WALK[:3], results)
    assert figures(scores, "IDSW", "CLR_FP", "CLR_FN", "MOTA") == [1, 2, 1, pytest.approx(-1 / 3)]


def test_switching_away_and_back_counts_twice():
    assert [evaluate(WALK[:end], SWITCHING[:end]).combined["IDSW"] for end in (3, 4, 5)] == [0, 1, 2]
    assert figures(evaluate(WALK, SWITCHING), "MOTA", "IDF1") == [0.6, 0.8]


@pytest.mark.parametrize(
    ("protocol", "kind", "false_positives"),
    [("auto", 7, 0), ("MOT17", 7, 0), ("MOT15", 7, 1), ("MOT17", 6, 1), ("MOT20", 6, 0), ("MOT16", 3, 1)],
)
def test_distractors(protocol, kind, false_positives):
    truth = [true(1), true(1, 2, left=500, consider=0, kind=kind)]
    scores = evaluate(truth, [found(1), found(1, 2, left=500)], protocol=protocol)
    assert figures(scores, "CLR_FP", "MOTA") == [false_positives, 1 - false_positives]


def test_plain_truth_is_one_class_and_says_so(tmp_path):
    truth = save(tmp_path / "truth.txt", [[*found(frame), -1, -1, -1] for frame in (200, 201)])
    scores = evaluate(truth, save(tmp_path / "mine.txt", [found(200), found(201)]))
    assert (scores.protocol, scores.combined["MOTA"], list(scores.sequences)) == ("MOT15", 1, ["truth"])
    assert "one class, no distractor rules" in scores.rules[0]


@pytest.mark.parametrize(
    ("name", "truth", "protocol"),
    [
        ("MOT17-02", [[*found(1), 1, 2.5, 0], [*found(2), 3.25, 2.5, 0]], "MOT15"),
        ("walk", [found(1)[:6]], "MOT15"),
        ("walk", [true(1, kind=-1)], "MOT15"),
        ("MOT20-01", WALK, "MOT20"),
        ("MOT2016", WALK, "MOT17"),
        ("walk", [true(1), true(1, 2, consider=0, kind=6)], "MOT17"),
        ("walk", [true(1), true(1, 2, consider=0, kind=13)], "MOT20"),
        ("walk", [*(true(1, n) for n in range(60)), true(1, 99, consider=0, kind=6)], "MOT20"),
    ],
)
def test_auto_protocol(name, truth, protocol):
    assert evaluate({name: truth}, {name: []}).protocol == protocol


def test_a_renamed_copy_goes_by_its_seqinfo(tmp_path):
    save(tmp_path / "copy/gt/gt.txt", WALK)
    (tmp_path / "copy/seqinfo.ini").write_text("[Sequence]\nname=MOT20-01\nseqLength=8\n")
    scores = evaluate(tmp_path / "copy", SWITCHING)
    assert (scores.protocol, scores.combined["CLR_Frames"]) == ("MOT20", 8)
    with pytest.raises(InputError, match="row 5: frame 9 is past the end"):
        evaluate(tmp_path / "copy", [*SWITCHING, found(9)])


@pytest.mark.parametrize(
    ("truth", "results", "options", "message"),
    [
        (WALK, [found(frame) for frame in range(5)], {}, "add 1 to the results' frames"),
        ([true(frame) for frame in range(5)], SWITCHING, {}, "add 1 to the truth's frames"),
        (WALK, [found(1, -1), found(1, -1)], {}, "row 1: .* twice, here and at row 0.* detections"),
        ([true(1), true(2, kind=99)], [], {"protocol": "MOT17"}, "row 1: the class must be 1 to 13"),
        ([true(1, kind=3)], [], {}, "the classes 3, .* --classes .* --protocol"),
        ([true(1, consider=0.9)], [], {}, "consider flag"),
        ([found(1)], [], {"protocol": "MOT17"}, "no column 8"),
        (WALK, [], {"protocol": "MOT99"}, "protocol must be one of"),
        ({"a": WALK}, {"a": []}, {"sequences": "b*"}, "the truth has a"),
        ({"a": WALK, "b": WALK}, SWITCHING, {}, "no results for a, b"),
        (WALK, None, {}, "results must be a path or an array"),
    ],
)
def test_bad_input_names_the_cause(truth, results, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(truth, results, **options)


def test_missing_results_are_named(tmp_path):
    for name in ("north", "south"):
        save(tmp_path / "truth" / f"{name}.txt", WALK)
    save(tmp_path / "out/east.txt", SWITCHING)
    with pytest.raises(InputError, match="no results for north, south; the results have east"):
        evaluate(tmp_path / "truth", tmp_path / "out")
    save(tmp_path / "out/north.txt", SWITCHING)
    with pytest.raises(InputError, match="no results for south"):
        evaluate(tmp_path / "truth", tmp_path / "out")
    assert list(evaluate(tmp_path / "truth", tmp_path / "out", sequences="n*").sequences) == ["north"]


def test_other_names_pair_only_as_two_files(tmp_path):
    truth, results = save(tmp_path / "truth.txt", WALK), save(tmp_path / "out/boxes.txt", SWITCHING)
    with pytest.raises(InputError, match="give the result's file"):
        evaluate(truth, tmp_path / "out")
    assert list(evaluate(truth, results).sequences) == ["truth"]


def test_an_empty_result_file_is_all_misses(tmp_path):
    scores = evaluate(WALK, save(tmp_path / "empty.txt", []))
    assert figures(scores, "CLR_FN", "HOTA", "MOTA", "ML") == [5, 0, 0, 1]


@pytest.mark.parametrize("rename", [lambda n: f"person {n}", lambda n: 10**11 * n + 7])
def test_any_ids_and_late_frames_cost_nothing(tmp_path, rename):
    expected = evaluate(WALK, SWITCHING)
    sides = [[[row[0] * 10**9, rename(row[1]), *row[2:]] for row in rows] for rows in (WALK, SWITCHING)]
    files = save(tmp_path / "truth.txt", sides[0]), save(tmp_path / "results.txt", sides[1])
    names = ("HOTA", "MOTA", "IDF1", "Frag")
    for inputs in (sides, files, [pd.DataFrame(rows) for rows in sides]):
        tracemalloc.start()
        scores = evaluate(*inputs)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert figures(scores, *names) == figures(expected, *names)
        assert peak < 5_000_000


def test_the_steps_give_what_evaluate_gives():
    truth, results = np.array(WALK, float), np.array(SWITCHING, float)[::-1]
    truth.flags.writeable = results.flags.writeable = False
    reports = []
    whole = evaluate(
        {"a": truth, "b": truth}, {"a": results, "b": []}, progress=lambda *at: reports.append(at)
    )
    loaded = load_truth(truth)
    assert combine({"a": score(loaded, results), "b": score(loaded, [])}) == whole
    assert reports == [(1, 2), (2, 2)]


def test_a_pile_of_boxes_is_scored_up_to_the_limit(monkeypatch):
    pile = [true(1, identity, left=identity / 10) for identity in range(200)]
    assert figures(evaluate(pile, pile), "MOTA", "MOTP") == [1, 1]
    monkeypatch.setattr(boxes, "MAX_PAIRS", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 pairs"):
        evaluate(pile, pile)


def test_of_two_true_boxes_that_tie_for_a_result_the_first_wins_as_in_trackeval():
    truth = [[1, 1, 0, 0, 10, 10], [1, 2, 2, 0, 10, 10], [2, 1, 0, 0, 10, 10]]
    results = [[1, 7, 0, 0, 12, 10], [2, 8, 0, 0, 10, 10]]
    assert evaluate(truth, results).combined["IDSW"] == 1
