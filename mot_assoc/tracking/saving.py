"""A `Tracker`'s state as plain values and arrays, and back."""

from typing import Any

import numpy as np

from mot_assoc.arrays import Records, as_floats
from mot_assoc.errors import InputError
from mot_assoc.lifecycle.pairs import Cost, Solver, given_again
from mot_assoc.lifecycle.storage import FORMAT_VERSION
from mot_assoc.tracking.gallery import Gallery
from mot_assoc.tracking.migration import current_records
from mot_assoc.tracking.records import NO_MATRIX, TRACK, TrackTable
from mot_assoc.tracking.scene import SCENE, new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES


def pack(settings: Settings, scene: Records, table: TrackTable, gallery: Gallery | None) -> dict[str, Any]:
    arrays = {"scene": scene, "tracks": table.records, "forms": table.states}
    arrays |= gallery.as_dict() if gallery else {}
    return {"settings": settings.as_dict(), "version": FORMAT_VERSION} | arrays


def without_code(state: dict[str, Any]) -> dict[str, Any]:
    """For a file: only whether there was a cost, and None for a solver that is a function."""
    solver = state["settings"]["solver"]
    settings = state["settings"] | {"solver": None if callable(solver) else solver}
    return state | {"cost": state["cost"] is not None, "settings": settings}


def with_code(state: dict[str, Any], cost: Cost | None, solver: Solver | None) -> dict[str, Any]:
    settings = dict(state.get("settings", {}))
    if given_again("solver", solver, settings.get("solver", "auto") is None):
        settings["solver"] = solver
    return state | {"cost": given_again("cost", cost, state.get("cost", False)), "settings": settings}


def unpack_settings(state: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `Tracker`. In format 1, only the order of scores counted."""
    return dict(state["settings"]) | ({"score_scale": "rank"} if state.get("version", 1) == 1 else {})


def unpack(state: dict[str, Any], settings: Settings) -> tuple[Records, TrackTable, Gallery | None]:
    """Copies of the scene and the tracks, checked so that no kernel can read beyond an array."""
    scene, tracks = state["scene"], state["tracks"]
    if (version := state.get("version", 1)) < FORMAT_VERSION:
        old_scene, scene = scene, new_scene(settings)
        tracks = current_records(version, old_scene, tracks, scene)
    if (scene.shape, scene.dtype, tracks.ndim, tracks.dtype) != ((1,), SCENE, 1, TRACK):
        raise InputError("its arrays have the wrong layout")
    gallery = Gallery.from_dict(state, len(tracks))
    if tracks["has_embedding"][gallery.views[:, 0, -1] <= 0 if gallery else ...].any():
        raise InputError("a track's embedding is missing")
    shape = SHAPES[settings.shape]
    states = as_floats(state["forms"], "forms") if shape.copies else np.empty((0, shape.state_width(0)))
    width = shape.rows_of(states).shape[1]
    fits = states.shape == (len(tracks), shape.state_width(width)) and (
        width in shape.widths or not len(tracks)
    )
    if shape.copies and not fits:
        raise InputError("its shapes do not fit its tracks")
    return scene.astype(SCENE), TrackTable(tracks.astype(TRACK), states, NO_MATRIX), gallery
