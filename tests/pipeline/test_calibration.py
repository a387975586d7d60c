"""Calibration against the errors put into simulated rigs, and against dense least squares."""

import math
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from typer.testing import CliRunner

from mot_assoc.cli import app
from mot_assoc.errors import InputError
from mot_assoc.pipeline.calibration import calibrate_rig
from mot_assoc.pipeline.fuse_logs import fuse_logs
from mot_assoc.pipeline.fuse_logs.recording import read_recording
from mot_assoc.pipeline.registration import findings
from mot_assoc.pipeline.registration.device import devices_of
from mot_assoc.pipeline.registration.fitting import fit
from mot_assoc.pipeline.registration.sightings import logged
from scripts.benchmarks.bench_calibration import LIDAR, RADAR, RIGS, WRONG, errors, rms
from scripts.benchmarks.misaligned_rigs import demo_drive, mota, simulate


def unchanged(folder, **options):
    found = calibrate_rig(folder / "rig.toml", folder / "fixed.toml", **options).estimates
    left = found[found["why_unchanged"] != ""]
    assert (left["value"] == left["stated"]).all() and left["std"].isna().all()
    return left.set_index(["sensor", "quantity"])["why_unchanged"].to_dict()


@pytest.mark.parametrize("title", ["aligned", "that, noise / 3", "three sensors", "bearings", "3D, tilted"])
def test_known_errors_are_found_within_their_std(tmp_path, title):
    devices, scene = RIGS[title]
    sensors = dict(zip("abc", devices, strict=False))
    simulate(tmp_path, sensors, seconds=8, **scene)
    found = errors(tmp_path, {name: each.truth for name, each in sensors.items()})
    assert found["z"].abs().max() < 3.5 and 0.4 < rms(found["z"]) < 1.6
    assert found.set_index(["sensor", "quantity"])["std"]["b", "yaw"] < math.radians(0.2)
    assert mota(tmp_path / "fixed.toml") > mota(tmp_path / "aligned.toml") - 0.01


def test_offsets_and_their_std_are_those_of_dense_least_squares(tmp_path):
    """SciPy solves for the offsets and every state of two objects at once."""
    rng, count, real = np.random.default_rng(1), 16, np.array([0.3, -0.2, 0.03, 0.02])
    starts, speeds, noises = np.array([[20, -9], [9, 14]]), np.array([[-2, 6], [7, 1]]), (0.1, 0.1, 0.2, 0.01)
    times, is_radar = np.arange(count) * 0.25, np.arange(count) % 2 == 1
    states = np.concatenate(np.broadcast_arrays(starts + times[:, None, None] * speeds, speeds), axis=2)

    def measured(states, offsets):
        x, y = np.moveaxis(states[is_radar, :, :2] - offsets[:2], 2, 0)
        polar = np.stack([np.hypot(x, y), np.arctan2(y, x) - offsets[2]], axis=2)
        return np.concatenate([states[~is_radar, :, :2], polar], axis=2)

    values = rng.normal(measured(states, real), noises)
    logs = {
        "lidar": (["x", "y"], ~is_radar, slice(2)),
        "radar": (["range", "bearing"], is_radar, slice(2, 4)),
    }
    rig, stamps = "", times - real[3] * is_radar
    for name, (columns, rows, part) in logs.items():
        table = pd.DataFrame(values[..., part].reshape(-1, 2), columns=columns)
        table.assign(time=stamps[rows].repeat(2)).to_csv(tmp_path / f"{name}.csv", index=False)
        kind = "radar" if name == "radar" else "point"
        rig += f'[sensors.{name}]\ntype = "{kind}"\nlog = "{name}.csv"\nnoise_std = {list(noises[part])}\n'
    (tmp_path / "rig.toml").write_text(rig)
    recording, rows = read_recording(tmp_path / "rig.toml"), np.arange(count)
    seen = {
        name: logged(recording.logs[name], rows, rows % 2, states[own].reshape(-1, 4), np.ones((count, 4)))
        for name, (_, own, _) in logs.items()
    }
    devices = devices_of(recording.rig.tracker, None)
    free = {"radar": devices["radar"].possible}
    fitted = fit(devices, seen, free)
    found = fit(
        fitted.devices, fitted.sightings, free, 1, fitted.log_drifts
    ).offsets  # with just these noises
    noises = np.concatenate([each.sensor.noise_std for each in fitted.devices.values()])

    def residuals(unknowns):
        offsets, paths = unknowns[:4], unknowns[4:].reshape(states.shape)
        dt, drift = np.diff(stamps + offsets[3] * is_radar)[:, None, None], np.exp(fitted.log_drifts)
        places, velocities = paths[..., :2], paths[..., 2:]
        kicks = np.diff(velocities, axis=0) / np.sqrt(drift * dt)
        jumps = np.diff(places, axis=0) - dt * (velocities[1:] + velocities[:-1]) / 2
        misfits = (values - measured(paths, offsets)) / noises
        return np.concatenate([misfits, kicks, jumps / np.sqrt(drift * dt**3 / 12)], axis=None)

    oracle = least_squares(residuals, np.append(np.zeros(4), states), method="lm")
    deviations = np.sqrt(np.linalg.inv(oracle.jac.T @ oracle.jac).diagonal()[:4])
    assert np.abs((found.values - oracle.x[:4]) / deviations).max() < 0.1
    assert found.deviations == pytest.approx(deviations, rel=0.1)


def test_the_commands_find_and_mend_a_turned_radar(tmp_path):
    folder, fixed = tmp_path / "logs", tmp_path / "elsewhere/deep/fixed.toml"
    truth = demo_drive(folder, 0, 2.0, 0.1)
    rig = folder / "rig.toml"
    rig.write_text(rig.read_text().replace("0.0, 0.0]", "0.0, 0.0]  # by tape\nclock_offset = 0.04"))

    def run(*words):
        result = CliRunner().invoke(app, ["fuse", *map(str, words)])
        assert result.exit_code == 0, result.output
        return result.output

    assert "fuse calibrate" in run("log", rig, "--out", tmp_path / "before.csv")
    assert "radar yaw (degrees)" in run("calibrate", rig, "--out", fixed)
    after = run("log", fixed, "--out", tmp_path / "after.csv")
    assert "radar range_rate" in after and "fuse calibrate" not in after

    text = fixed.read_text()
    assert text.startswith("# A simulated drive") and "# by tape; calibrated, std: x 0.0" in text
    old, new = tomllib.loads(rig.read_text()), tomllib.loads(text)
    assert new["sensors"]["radar"]["mounting"][2] == pytest.approx(truth["yaw"], abs=math.radians(0.2))
    assert new["sensors"]["radar"]["clock_offset"] == pytest.approx(0.1, abs=0.02)
    assert (new["motion"], new["settings"]) == (old["motion"], old["settings"])
    assert new["sensors"]["lidar"].keys() == old["sensors"]["lidar"].keys()


def test_what_cannot_be_told_is_left_unchanged(tmp_path):
    simulate(tmp_path, {"a": replace(RADAR, misstated=3)}, seconds=5)
    assert unchanged(tmp_path) == {("a", each): findings.ALONE for each in ("x", "y", "yaw", "clock_offset")}

    simulate(tmp_path, {"a": LIDAR, "b": replace(RADAR, **WRONG)}, speed=0, seconds=5)
    left = unchanged(tmp_path, reference="b")
    assert (left["a", "clock_offset"], left["b", "yaw"]) == (findings.STILL, findings.REFERENCE)
    assert ("a", "yaw") not in left and "clock_offset" not in (tmp_path / "fixed.toml").read_text()

    simulate(tmp_path / "other", {"a": LIDAR, "b": RADAR}, seed=5, seconds=5)
    (tmp_path / "other/b.csv").replace(tmp_path / "b.csv")
    assert unchanged(tmp_path)["b", "yaw"] == findings.UNSHARED


def test_a_late_clock_may_put_scans_beyond_the_poses(tmp_path):
    demo_drive(tmp_path, 0, 0.0)
    log = pd.read_csv(tmp_path / "radar.csv")
    log.assign(time=log["time"] + 0.8).query("time < 15").to_csv(tmp_path / "radar.csv", index=False)
    poses = pd.read_csv(tmp_path / "poses.csv")
    poses.query("time > 0.7").to_csv(tmp_path / "poses.csv", index=False)
    pd.read_csv(tmp_path / "lidar.csv").query("time > 0.7").to_csv(tmp_path / "lidar.csv", index=False)
    found = errors(tmp_path, {"radar": {"clock_offset": -0.8}})
    assert abs(found["error"].item()) < 0.03 and mota(tmp_path / "fixed.toml") > 0.85


def test_a_generous_noise_stays_where_errors_have_long_tails(tmp_path):
    simulate(tmp_path, {"a": replace(LIDAR, misstated=6)}, seconds=8)
    assert ("a", "noise_std x") not in unchanged(tmp_path)
    log = pd.read_csv(tmp_path / "a.csv")
    log.assign(x=log["x"] + 2.5 * (log["time"] % 4 > 3.75)).to_csv(tmp_path / "a.csv", index=False)
    assert unchanged(tmp_path)["a", "noise_std y"] == findings.LONG_TAILS


def test_residuals_show_the_real_noise_clutter_and_a_small_bias(tmp_path):
    simulate(tmp_path, {"a": replace(LIDAR, misstated=1.5), "b": replace(RADAR, shift=(0.4, 0, 0))})
    aligned, biased = (
        fuse_logs(tmp_path / f"{name}.toml", tmp_path / "out.csv") for name in ("aligned", "rig")
    )
    table = aligned.residuals
    assert aligned.notes == [] and (table["mean"].abs() < 0.1 * table["stated"]).all()
    assert table["detection_probability"].to_numpy() == pytest.approx(0.9, abs=0.05)
    assert table["clutter_rate"].to_numpy() == pytest.approx(1.0, abs=0.4)
    assert table["spread"].to_numpy() == pytest.approx(table["stated"], rel=0.1)
    assert biased.residuals.set_index("column")["mean"]["range"] < -0.15
    assert "b: its measurements are biased" in biased.notes[0]


def test_bad_requests_write_nothing(tmp_path):
    simulate(tmp_path, {"a": LIDAR}, n_objects=0, seconds=3)
    for out, reference, message in [
        ("rig.toml", None, "is an input"),
        ("a.csv", None, "is an input"),
        ("fixed.toml", "c", "reference"),
        ("fixed.toml", None, "no track"),
    ]:
        with pytest.raises(InputError, match=message):
            calibrate_rig(tmp_path / "rig.toml", tmp_path / out, reference)
    assert not (tmp_path / "fixed.toml").exists()


@pytest.mark.parametrize("yaw", [0.0, 0.012])
def test_only_a_turned_ground_camera_is_told_to_calibrate(tmp_path, yaw):
    """The simulated people are flat, so that each camera puts their centres too far away."""
    rng, times, rig = np.random.default_rng(0), np.repeat(np.arange(100) / 10, 4), ""
    feet = np.tile([[18, -9], [30, -3], [22, 3], [27, 9]], (100, 1)) + np.outer(times, (0.3, 0.2))
    for name, eye, stated in [("a", (0, 0, 5), 0), ("b", (-3, 6, 6), yaw)]:
        ahead, left = (feet - eye[:2]).T
        corners = np.array([-left - 0.3, 0 * left + eye[2] - 1.7, 0.3 - left, 0 * left + eye[2]]) / ahead
        boxes = pd.DataFrame(
            rng.normal(900 * corners.T + (960, 540) * 2, 2), columns=["x1", "y1", "x2", "y2"]
        )
        boxes.assign(time=times).to_csv(tmp_path / f"{name}.csv", index=False)
        rig += f"""[sensors.{name}]
            type = "camera"
            log = "{name}.csv"
            noise_std = [2, 2, 2, 2]
            mounting = {[*eye, stated]}
            ground_height = 0.0
            image_size = [1920, 1080]
            projection = [[960, -900, 0, 0], [540, 0, -900, 0], [1, 0, 0, 0]]
            """
    (tmp_path / "rig.toml").write_text(rig)
    notes = fuse_logs(tmp_path / "rig.toml", tmp_path / "out.csv").notes
    assert any("calibrate" in note for note in notes) == bool(yaw)
