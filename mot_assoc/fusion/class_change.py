"""A track whose class has changed takes the motion model of the new one."""

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.association.distances import whiten
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.births import VAGUE, motion_of, set_prior
from mot_assoc.fusion.records import RigArrays
from mot_assoc.fusion.table import TrackTable
from mot_assoc.motion import kalman
from mot_assoc.motion.mixtures import combine, update_modes


@kernel
def follow_classes(rig: RigArrays, kinds: Floats, tracks: TrackTable) -> None:
    """Such a track starts anew, with its position and velocity as one measurement."""
    dims = rig.settings[0].dims
    for row in range(len(tracks.records) if len(rig.motions) > 1 else 0):
        label, moments = tracks.records[row].vote.label, tracks.moments[row]
        if motion_of(rig.motions, label) != tracks.records[row].motion:
            place = np.zeros((dims + 1, dims), np.float64)
            for axis in range(dims):
                place[axis, axis], place[dims, axis] = VAGUE**2 * moments[axis, axis], moments[-1, axis]
            equations = np.zeros((2 * dims, 2 * dims + 1), np.float64)
            _as_equations(moments, equations, np.zeros((2 * dims, 2 * dims), np.float64))
            origin, gain = moments[-1].copy(), np.empty(moments.shape[1], np.float64)
            set_prior(rig, kinds, tracks, row, label, place)
            update_modes(tracks.weights[row], tracks.modes[row], equations, origin, gain)
            combine(tracks.weights[row], tracks.modes[row], moments)


@in_place_kernel
def _as_equations(gaussian: Floats, equations: Floats, factor: Floats) -> None:
    """Write the whitened equations that say: the state is at this Gaussian's mean. Both start as zeros."""
    for entry in range(len(factor)):
        equations[entry, entry], factor[entry, entry] = 1.0, 1e-12  # a model may have no doubt of a velocity
    kalman.factorise(gaussian, factor, factor)
    for entry in range(len(factor)):
        whiten(factor, equations[:, entry], equations[:, entry])
