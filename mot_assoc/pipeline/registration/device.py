"""A sensor with corrections, and what it should have measured, for all of a log's times at once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mot_assoc.arrays import Bools, Floats
from mot_assoc.formats.pose_logs import PoseLog
from mot_assoc.fusion import FusionTracker, Sensor
from mot_assoc.fusion.expectation import as_bodies, in_world
from mot_assoc.fusion.points import STATE
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Bodies
from mot_assoc.motion.angles import yaw_rotations
from mot_assoc.pipeline.registration.sightings import Sightings

# Shifts along the platform's axes, turns about them, and seconds added to the log's times.
OFFSETS = ("x", "y", "z", "roll", "pitch", "yaw", "clock_offset")
SHIFTS, TILTS, TURNS, YAW, CLOCK = slice(0, 3), slice(3, 5), slice(3, 6), 5, 6
_STEPS = (1e-3, 1e-3, 1e-3, 1e-5, 1e-5, 1e-5, 0.02)  # that of the clock spans the jitter of a pose log


def per_offset(shift: float, turn: float, seconds: float) -> Floats:
    return np.repeat([shift, turn, seconds], (3, 3, 1))


class Linearised(NamedTuple):
    residuals: Floats  # measured less expected
    jacobians: Floats  # by the position and velocity in the world
    noises: Floats

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.noises, axis1=1, axis2=2)


@dataclass(frozen=True)
class Device:
    stated: Sensor
    rig: Rig
    poses: PoseLog | None
    offsets: Floats = field(default_factory=lambda: np.zeros(len(OFFSETS)))
    noise_factors: Floats = field(default_factory=lambda: np.ones(1))

    @cached_property
    def sensor(self) -> Sensor:
        mounting = self.stated.mounting.copy()
        mounting[:3, 3] += self.offsets[SHIFTS]
        for axis, angle in enumerate(self.offsets[TURNS]):
            plane, cosine, sine = [(axis + 1) % 3, (axis + 2) % 3], math.cos(angle), math.sin(angle)
            mounting[plane, :3] = ((cosine, -sine), (sine, cosine)) @ mounting[plane, :3]
        changes = {"mounting": mounting} if self.offsets[:CLOCK].any() else {}
        return replace(self.stated, noise_std=self.noise_factors * self.stated.noise_std, **changes)

    @cached_property
    def model(self) -> Sensor:
        return self.rig.model_of(self.sensor)

    @property
    def is_mounted(self) -> bool:
        return self.stated.is_mounted

    @property
    def possible(self) -> Bools:
        """The offsets that it has: one that sees no height has no tilt."""
        flat = np.isin(OFFSETS[:CLOCK], ("x", "y", "yaw"))
        return np.append((flat | (self.model.dimensions == 3)) & self.is_mounted, True)

    def moved(self, change: Floats) -> Self:
        return replace(self, offsets=self.offsets + change)

    def noisier(self, factors: Floats | float) -> Self:
        return replace(self, noise_factors=self.noise_factors * factors)

    def converted(self, seen: Sightings) -> tuple[Floats, Floats]:
        """The measurements as they are filtered, and their covariances."""
        noises = seen.covariances if seen.covariances.size else self.sensor.noise(seen.values)
        pose = self.sensor.mounting.copy()
        # Of a level platform's pose, only the height can matter to rows in the sensor's own frame.
        heights = self._platform(seen.times + self.offsets[CLOCK])[0][:, 2].round(2)
        pose[2, 3] += heights[0]
        values, covariances = self.model.convert(seen.values, noises, pose)
        if values is not seen.values:
            for height in np.unique(heights[heights != heights[0]]):
                rows, pose[2, 3] = heights == height, self.sensor.mounting[2, 3] + height
                values[rows], covariances[rows] = self.model.convert(seen.values[rows], noises[rows], pose)
        return values, covariances

    def columns(self, seen: Sightings) -> Sequence[str]:
        """The names of the converted columns."""
        if self.converted(seen)[0] is seen.values:
            return self.model.columns
        return [name for name in STATE if name in self.model.columns] or STATE

    def bodies(self, seen: Sightings) -> tuple[Bodies, Floats]:
        """The tracks as the sensor meets them, and the rotations from the platform to the world."""
        dims, times = self.rig.dims, seen.times + self.offsets[CLOCK]
        origins, yaws, turns = self._platform(times)
        velocities = np.zeros_like(origins)
        if self.poses and self.is_mounted and not self.model.is_over_ground:
            velocities = self.poses.velocities(times, self.sensor.mounting[:3, 3])
        own = np.stack([origins, velocities], axis=1)[:, :, :dims]
        turns = turns[:, :dims, :dims]
        local = ((seen.states.reshape(-1, 2, dims) - own) @ turns).reshape(-1, 2 * dims)
        shapes = seen.shapes - np.outer(yaws, (0, 0, 0, 1))
        return as_bodies(local, shapes, self.sensor.mounting, np.zeros(3)), turns

    def linearise(self, seen: Sightings) -> Linearised:
        (bodies, turns), (values, noises) = self.bodies(seen), self.converted(seen)
        expected, dims = in_world(self.model.expect(bodies), bodies), self.rig.dims
        count, width = expected.measurements.shape
        jacobians = np.zeros((count, width, 2 * dims))
        jacobians[:, :, : expected.jacobians.shape[2]] = expected.jacobians
        jacobians = (jacobians.reshape(count, 2 * width, dims) @ turns.mT).reshape(jacobians.shape)
        noises = noises[:, :width, :width] + expected.noises
        return Linearised(self.model.residuals(values, expected.measurements), jacobians, noises)

    def residuals(self, seen: Sightings) -> Floats:
        expected = self.model.measure(self.bodies(seen)[0])
        return self.model.residuals(self.converted(seen)[0], expected)

    def slopes(self, seen: Sightings, residuals: Floats, free: Bools) -> Floats:
        """How much of each residual a unit of each free offset takes away."""
        slopes = np.empty((*residuals.shape, free.sum()))
        for column, change in enumerate(np.diag(_STEPS)[free]):
            later = seen._replace(states=coasted(seen.states, change[CLOCK]))
            slopes[..., column] = (
                self.model.residuals(residuals, self.moved(change).residuals(later)) / change.sum()
            )
        return slopes

    def _platform(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Its positions, yaws and rotations in the world."""
        poses = self.poses.at(times) if self.poses and self.is_mounted else np.zeros((len(times), 4))
        return poses[:, :3], poses[:, 3], yaw_rotations(poses[:, 3])


def devices_of(tracker: FusionTracker, poses: PoseLog | None) -> dict[str, Device]:
    return {name: Device(sensor, tracker.rig, poses) for name, sensor in tracker.sensors.items()}


def usual_reference(devices: Mapping[str, Device]) -> str:
    """One that needs no mounting, or else the first that measures positions."""

    def rank(name: str) -> tuple[bool, ...]:
        sensor = devices[name].stated
        return (
            devices[name].is_mounted,
            sensor.gives_rays,
            not sensor.starts_tracks,
            "x" not in sensor.columns,
        )

    return min(devices, key=rank)


def free_offsets(devices: Mapping[str, Device], reference: str) -> dict[str, Bools]:
    """Directions alone show no scale, and wrong ones cross as readily as right ones."""
    has_range = not all(device.model.gives_rays for device in devices.values())
    return {name: device.possible & (has_range and name != reference) for name, device in devices.items()}


def coasted(states: Floats, seconds: Floats | float) -> Floats:
    positions, velocities = np.hsplit(states, 2)
    return np.hstack([positions + np.reshape(seconds, (-1, 1)) * velocities, velocities])


def resolution(line: Linearised) -> float:
    """The usual noise of a measurement as a length, along the direction that it measures best."""
    by_position = line.jacobians[:, :, : line.jacobians.shape[2] // 2]
    precisions = np.square(by_position).sum(axis=2) / line.variances
    return float(np.nanmedian(precisions.max(axis=1)) ** -0.5)
