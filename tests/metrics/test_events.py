import json

import motmetrics
import numpy as np
import pandas as pd
import pytest

from mot_assoc import Accumulator, InputError, evaluate
from mot_assoc.adapters import motmetrics_solver, to_motmetrics
from mot_assoc.adapters.motmetrics import rescore_with_motmetrics
from mot_assoc.pipeline.evaluation import PartlyScoredError
from mot_assoc.pipeline.simulation import simulate

BOX = [0, 0, 10, 10]


@pytest.fixture(scope="module")
def scene():
    """Simulated truth, and results with holes, strays and changing ids."""
    truth, rng = simulate(8, 60, 2).truth, np.random.default_rng(0)
    results = truth[rng.random(len(truth)) < 0.9, :7]
    results[:, 1] += 100 * (results[:, 0] // 25)
    results[:, 2:4] += rng.normal(0, 9, (len(results), 2))
    return truth, results


def test_each_event_has_its_frame_and_ids():
    truth = [[frame, "ann", *BOX] for frame in range(1, 7)]
    results = [[frame, name, *BOX] for frame, name in zip((1, 2, 3, 4, 6), "aaaba", strict=True)]
    events = evaluate(truth, [*results, [5, "c", 50, 50, 5, 5]], events=True).events()
    assert events.drop(columns="sequence").to_numpy().tolist() == [
        [4, "switch", "ann", "b", "a"],
        [5, "miss", "ann", None, None],
        [5, "false positive", None, "c", None],
        [6, "switch", "ann", "a", "b"],
        [6, "fragmentation", "ann", "a", "b"],
    ]


def test_events_add_up_to_the_counts(scene):
    scores = evaluate(*scene, events=True)
    fields = {"switch": "IDSW", "miss": "CLR_FN", "false positive": "CLR_FP", "fragmentation": "Frag"}
    assert scores.events()["event"].value_counts().to_dict() == {
        k: scores.combined[v] for k, v in fields.items()
    }
    assert len(evaluate([], [], events=True).events()) == 0
    with pytest.raises(InputError, match="events=True"):
        evaluate(*scene).events()


def test_the_accumulator_equals_evaluate_and_survives_bad_frames(scene):
    accumulator = Accumulator()
    for frame in range(1, 61):
        parts = [rows[rows[:, 0] == frame] for rows in scene]
        true, found = ((rows[:, 1], np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])) for rows in parts)
        for bad in (([1, 1], [BOX, BOX]), ([1], [[np.nan] * 4]), ([1, 2], [BOX]), ([0.5], [BOX])):
            with pytest.raises(InputError):
                accumulator.update(*true, *bad)
        accumulator.update(*true, *found)
    for name in ("HOTA", "MOTA", "IDF1", "IDSW"):
        assert accumulator.scores().combined[name] == pytest.approx(evaluate(*scene).combined[name])


def test_the_accumulator_takes_points():
    accumulator = Accumulator("euclidean", 2.0)
    assert accumulator.scores().combined["GT_Dets"] == 0
    accumulator.update([], [], [], [])
    accumulator.update(["a"], [[0, 0, 0]], [7], [[1, 1, 1]], frame=10**10)
    assert accumulator.scores().combined["MOTA"] == 1


def test_classes_are_scored_apart_and_add_up():
    truth = [[1, 1, *BOX, 1, "Car"], [1, 2, 50, 0, 10, 10, 1, "dog"]]
    results = [[1, 1, *BOX, 0.9, "car"], [1, 2, 50, 0, 10, 10, 0.9, "cat"]]
    scores = evaluate(truth, results, classes="all", events=True)
    counts = {
        name: [part.combined[key] for key in ("CLR_TP", "CLR_FP", "CLR_FN")]
        for name, part in scores.classes.items()
    }
    assert counts == {"car": [1, 0, 0], "cat": [0, 1, 0], "dog": [0, 0, 1]}
    assert (scores.combined["MOTA"], scores.events()["class"].tolist()) == (0, ["cat", "dog"])
    assert evaluate(truth, results, classes="CAR").combined["MOTA"] == 1
    with pytest.raises(InputError, match="no object of class bus"):
        evaluate(truth, results, classes="bus")
    with pytest.raises(InputError, match="each row needs a class"):
        evaluate(truth, [[1, 1, *BOX, 1, -1]], classes=["car", "dog"])


def test_one_class_equals_its_rows_alone(scene):
    truth, results = (np.column_stack([rows[:, :6], np.ones(len(rows)), rows[:, 1] % 2]) for rows in scene)
    alone = evaluate(truth[truth[:, 7] == 0, :6], results[results[:, 7] == 0])
    assert evaluate(truth, results, classes=[0, 1]).classes["0"].combined == alone.combined


def test_a_bad_sequence_is_named_and_the_others_are_kept(scene):
    with pytest.raises(PartlyScoredError, match="results of b") as caught:
        evaluate({"a": scene[0], "b": scene[0]}, {"a": scene[1], "b": [[1, 2]]})
    assert list(caught.value.scores.sequences) == ["a"]


def test_motmetrics_agrees_where_its_rules_do(scene):
    scores = evaluate(*scene, events=True)
    theirs = (
        motmetrics.metrics.create().compute(to_motmetrics(scores), metrics=["idf1", "num_misses"]).iloc[0]
    )
    assert theirs["idf1"] == pytest.approx(scores.combined["IDF1"])
    assert rescore_with_motmetrics(scores).combined["CLR_FN"] == theirs["num_misses"]
    with motmetrics.lap.set_default_solver(motmetrics_solver):
        assert np.transpose(motmetrics.lap.linear_sum_assignment([[3, np.nan], [2, np.nan]])).tolist() == [
            [1, 0]
        ]


def test_the_command_compares_trackers_and_keeps_names_as_text(command, tmp_path):
    (tmp_path / "gt.txt").write_text("1,=cmd(),0,0,10,10\n2,=cmd(),0,0,10,10\n")
    (tmp_path / "=one.txt").write_text("1,1,0,0,10,10\n2,2,0,0,10,10\n")
    (tmp_path / "two.txt").write_text("1,1,0,0,10,10\n2,1,0,0,10,10\n")
    inputs = [tmp_path / name for name in ("gt.txt", "=one.txt", "two.txt")]
    status, out, _ = command("eval", *inputs, "--csv", tmp_path / "a.csv", "--events", tmp_path / "b.csv")
    assert (status, [line.split()[0] for line in out.splitlines()[:3]]) == (
        0,
        ["Tracker", "=one.txt", "two.txt"],
    )
    assert pd.read_csv(tmp_path / "a.csv")[["tracker", "MOTA"]].to_numpy().tolist()[1::2] == [
        ["'=one.txt", 0.5],
        ["two.txt", 1],
    ]
    assert pd.read_csv(tmp_path / "b.csv")["truth_id"].tolist() == ["'=cmd()"]
    assert list(json.loads(command("eval", *inputs, "--json")[1])) == ["=one.txt", "two.txt"]
    assert (
        json.loads(command("eval", *inputs[:2], "--json", "--backend", "motmetrics")[1])["combined"]["IDSW"]
        == 1
    )
    assert "overwritten" in command("eval", *inputs, "--csv", inputs[0])[2]


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "title", ["Results of run 3\r\n\r\n", "sep=;\n# made 2027, by hand\n", "Walk,,,,,\n"]
)
def test_a_title_above_the_table_changes_nothing(tmp_path, separator, title):
    rows = "frame,id,left,top,width,height\n1,1,0,0,10,10\n2,1,0,0,10,x\n".replace(",", separator)
    file = tmp_path / "a.txt"
    file.write_bytes((title + rows).encode())
    with pytest.raises(InputError, match=f"line {len(title.splitlines()) + 3}:"):
        evaluate(file, file)
    file.write_bytes((title + rows.replace("x", "10")).encode())
    assert evaluate(file, file).combined["CLR_TP"] == 2


def test_other_columns_and_an_index_do_not_change_the_scores(tmp_path):
    truth = pd.DataFrame(
        [[1, 1, *BOX, 0]], columns=["frame", "id", "left", "top", "width", "height", "occluded"]
    )
    truth.to_csv(tmp_path / "indexed.csv")
    for results in (truth, tmp_path / "indexed.csv"):
        assert evaluate(truth, results).combined["CLR_TP"] == 1


def test_sides_without_a_common_class_are_refused():
    with pytest.raises(InputError, match="share no class"):
        evaluate([[1, 1, *BOX, 1, "car"]], [[1, 1, *BOX, 1, 2]], classes="all")
