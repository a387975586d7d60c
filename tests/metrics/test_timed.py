"""Scoring by time, on simulated objects that move in straight lines."""

import json
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError, evaluate

SCANS = np.arange(101) / 10
STARTS, SPEEDS = np.array([[0, 0], [0, 30], [50, 0]]), np.array([[10, 0], [5, 5], [0, -8]])


def lines(times):
    rows = [
        (time, name, *(start + time * speed), *speed, kind)
        for time in times
        for name, kind, start, speed in zip("abc", ("Car", "Car", "Bus"), STARTS, SPEEDS, strict=True)
    ]
    return pd.DataFrame(rows, columns=["time", "id", "x", "y", "vx", "vy", "class"])


def scored(truth, results, **options):
    return evaluate(truth, results, **{"metric": "euclidean", "threshold": 2} | options).combined


def counts(truth, results, **options):
    fields = scored(truth, results, **options)
    return fields["CLR_TP"], fields["CLR_FN"], fields["CLR_FP"]


def noisy_scene():
    rng = np.random.default_rng(0)
    truth, results = (
        pd.DataFrame({"time": np.repeat(SCANS[:20], 8), "id": np.tile(np.arange(8), 20)}) for _ in range(2)
    )
    truth[["x", "y"]] = rng.uniform(0, 10, (160, 2))
    results[["x", "y"]] = rng.normal(truth[["x", "y"]], 1)
    return truth, results[(rng.random(160) < 0.8) & (results["time"] != 0.5)]


@pytest.mark.parametrize("shift", [0, 0.001, -0.001])
@pytest.mark.parametrize("n_samples", [3, 11, 101, 10001])
def test_truth_at_any_rate_and_a_shifted_clock(n_samples, shift):
    fields = scored(lines(np.linspace(0, 10, n_samples)), lines(SCANS + shift).sample(frac=1, random_state=0))
    assert (fields["CLR_TP"], fields["MOTA"], fields["Frames"]) == (303, 1, 101)
    assert (fields["RMSE"], fields["RMSE_velocity"]) == pytest.approx((0, 0), abs=1e-9)


@pytest.mark.parametrize(
    "scans",
    [
        np.add.outer(SCANS[:-1], np.arange(6) / 1000).ravel(),
        np.union1d(SCANS, np.arange(130) / 13),
        np.union1d(SCANS, SCANS[:-1:2] + 0.05),
        np.r_[0, np.random.default_rng(0).uniform(0, 10, 300), 10],
        SCANS + np.random.default_rng(0).uniform(-0.014, 0.014, 101),
    ],
    ids=["bursts", "two rates", "half rate", "random", "jitter"],
)
def test_uneven_scans_have_no_holes(scans):
    truth = lines(np.linspace(scans.min(), scans.max(), 11))
    assert counts(truth, lines(scans)) == (3 * len(scans), 0, 0)


@pytest.mark.parametrize(
    "kept", [np.r_[:40, 41:101], np.r_[:5, 95:101], np.r_[30:60], np.r_[:3, 20:23, 70:72], [50], []]
)
def test_holes_are_missed(kept):
    assert counts(lines(SCANS), lines(SCANS[kept] + 0.001)) == (3 * len(kept), 303 - 3 * len(kept), 0)


def test_empty_rows_are_scans():
    empty = pd.DataFrame({"time": [0, 0.5, 1]})
    assert counts(lines(SCANS[:11]), empty) == (0, 9, 0)
    assert counts(lines(SCANS[:11]), pd.concat([empty[:2], lines([1.0])]).assign(run=1)) == (3, 6, 0)
    assert counts(lines([]), lines(SCANS)) == (0, 0, 303)
    assert scored(lines(SCANS), [])["RMSE"] is None


def test_a_gap_in_the_truth_is_not_bridged_but_one_lost_sample_is():
    assert counts(lines(SCANS[np.r_[:10, 11:40, 60:101]]), lines(SCANS)) == (243, 0, 60)
    assert scored(lines(np.r_[SCANS, SCANS + 1e8]), lines(SCANS))["Frames"] == 202


def test_truth_that_lacks_an_object_for_one_scan_scores_itself_fully():
    truth = lines(SCANS).drop(index=100)
    assert counts(truth, truth) == counts(truth, lines(SCANS)) == (302, 0, 0)


@pytest.mark.parametrize("rows", ["", "0,,,\n1,,,\n"])
def test_a_file_without_tracks(tmp_path, rows):
    (tmp_path / "fused.csv").write_text("time,id,x,y\n" + rows)
    assert counts(lines([0, 1]), tmp_path / "fused.csv", classes="all") == (0, 6, 0)


def test_each_object_has_its_own_rate():
    truth = pd.concat([lines(SCANS).query("id != 'a'"), lines(range(11)).query("id == 'a'")])
    assert counts(truth, lines(SCANS)) == (303, 0, 0)


def test_tracks_are_excused_until_the_next_sample_was_due():
    assert counts(lines(range(9)), lines(SCANS)) == (3 * 81, 0, 3 * 11)


def test_times_score_as_frames_do():
    sides = noisy_scene()
    by_frame = [side.assign(time=(10 * side["time"]).round()).to_numpy() for side in sides]
    by_time = scored(*sides)
    for name, value in scored(*by_frame).items():
        assert by_time[name] == pytest.approx(value), name


def test_gospa_equals_stone_soup():
    metric = pytest.importorskip("stonesoup.metricgenerator.ospametric").GOSPAMetric(c=2, p=2)
    from stonesoup.types.state import State

    truth, results = noisy_scene()
    moment, each = datetime(2024, 1, 1), []
    for time in SCANS[:20]:
        states = [
            [State(row, moment) for row in side.loc[side["time"] == time, ["x", "y"]].to_numpy()]
            for side in (results, truth)
        ]
        each.append(metric.compute_gospa_metric(*states)[0].value)
    fields, expected = scored(truth, results), pd.DataFrame(each).astype(float).mean()
    assert fields["GOSPA"] == pytest.approx(expected["distance"])
    for part in ("localisation", "missed", "false"):
        assert fields[f"GOSPA_{part}"] == pytest.approx(expected[part])


def test_rmse_and_nees_by_hand():
    truth = lines(SCANS)
    results = truth.assign(x=truth["x"] + 1, y=truth["y"] - 1, z=9, vx=truth["vx"] + 3, x_std=1, y_std=2)
    fields = scored(truth, results)
    assert [fields[name] for name in ("RMSE", "RMSE_velocity", "NEES", "NEES_axes")] == pytest.approx(
        [2**0.5, 3, 1.25, 2]
    )
    assert scored(truth, results.assign(xy_cov=1))["NEES"] == pytest.approx(7 / 3)
    assert scored(truth.assign(z=8), results.assign(z_std=0.5))["NEES"] == pytest.approx(5.25)
    assert scored(truth, results.assign(x_std=0))["NEES"] is None


def test_degrees_are_scored_in_metres_across_the_date_line():
    geod = pytest.importorskip("pyproj").Geod(ellps="WGS84")

    def sailing(times, aside):
        ones = np.ones(len(times))
        ships = []
        for name, (lon, lat) in enumerate([(179.9995, 60), (20, -35)]):
            lons, lats, _ = geod.fwd(lon * ones, lat * ones, 90 * ones, 10 * times)
            lons, lats, _ = geod.fwd(lons, lats, 0 * ones, aside * ones)
            ships.append(pd.DataFrame({"time": times, "id": name, "lat": lats, "lon": lons}))
        return pd.concat(ships)

    results = sailing(SCANS, 1.5).assign(x=0, y=0, altitude=50, x_std=9, y_std=0.5)
    fields = scored(sailing(np.arange(11.0), 0), results)
    assert (fields["MOTA"], fields["RMSE"], fields["NEES"]) == pytest.approx((1, 1.5, 9), rel=1e-4)


def test_boxes_turn_the_short_way():
    box = {"z": 0, "length": 4, "width": 1, "height": 1}
    truth, results = lines([0, 1]).assign(**box, yaw=np.repeat([3.0, -3.0], 3)), lines([0, 0.5, 1])
    results = results.assign(**box, yaw=np.repeat([3.0, np.pi, -3.0], 3))
    assert counts(truth, results, metric="iou_3d", threshold=0.99) == (9, 0, 0)
    with pytest.raises(InputError, match="--metric euclidean"):
        evaluate(truth, results)


def test_the_command_with_dates_classes_events_and_report(command, tmp_path):
    def dated(table):
        return table.assign(time=pd.to_datetime(1.7e9 + table["time"], unit="s", utc=True))

    truth, results = dated(lines([0, 1, 2])), dated(pd.concat([pd.DataFrame({"time": [0]}), lines([1, 2])]))
    assert counts(truth, results) == (6, 3, 0)
    files = [tmp_path / name for name in ("truth.csv", "fused.csv", "events.csv", "report.html", "all.csv")]
    truth.to_csv(files[0], index=False)
    results.to_csv(files[1], index=False)
    arguments = "eval", *files[:2], "--metric", "euclidean", "--threshold", 2, "--classes", "all"
    status, table, _ = command(*arguments, "--events", files[2], "--report", files[3], "--csv", files[4])
    assert (status, "GOSPA" in table, "NEES" in table, files[3].is_file()) == (0, True, False, True)
    assert pd.read_csv(files[2])["time"].tolist() == ["2023-11-14T22:13:20.000000Z"] * 3
    assert pd.read_csv(files[4])["GOSPA_missed"].iloc[-1] == 2
    classes = json.loads(command(*arguments, "--json")[1])["classes"]
    assert {name: each["combined"]["CLR_FN"] for name, each in classes.items()} == {"bus": 1, "car": 2}


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda rows: rows, {"metric": "iou", "threshold": None}, "--metric euclidean"),
        (lambda rows: rows, {"metric": "iou_3d", "threshold": None}, "truth needs z"),
        (lambda rows: rows.assign(time=rows["time"] + 1e9), {}, "one clock"),
        (lambda rows: rows.drop(columns="time"), {}, "no column headed time"),
        (lambda rows: rows.drop(columns="id"), {}, "need id"),
        (lambda rows: rows.drop(columns="class"), {"classes": "car"}, "no classes"),
        (lambda rows: rows.assign(id=1), {}, "row 1: id must not come twice"),
        (lambda rows: rows.assign(x=rows["x"].mask(rows.index == 4))[::-1], {}, "row 1: x must be a finite"),
        (lambda rows: rows.rename(columns={"x": "lat", "y": "lon"}), {}, "truth has x and y"),
        (lambda rows: lines([0, 1e-9, 2e-9]), {}, "limit"),
    ],
)
def test_bad_input(change, options, cause):
    with pytest.raises(InputError, match=cause):
        scored(lines([0, 1]), change(lines([0, 1])), **options)
