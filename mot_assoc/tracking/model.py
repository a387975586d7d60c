"""The fitted constants: what each means, and the range in which it is searched. The values are in
`defaults.toml`. Lengths are in box sizes, times in seconds, and all else is in log odds unless it says so.
"""

import tomllib
from pathlib import Path

import numpy as np

# A range above zero is searched on a logarithmic scale.
RANGES: dict[str, tuple[float, float]] = {
    # Standard deviations of the filter, before the scene has scaled them
    "noise": (0.01, 0.3),  # of a detection's centre
    "size_noise": (0.01, 0.5),
    "wander": (0.005, 0.5),  # of the centre, in a second
    "size_wander": (0.01, 1),
    "acceleration_x": (0.02, 3),  # of the velocity, in a second
    "acceleration_y": (0.005, 2),
    "speed_x": (0.1, 4),  # of a new track
    "noise_by_quality": (0, 1),  # log variance per unit of quality
    # Learning the noise
    "learn_rate": (0, 8),
    "learn_level": (0.3, 2),  # the mean squared residual aimed at
    "learn_correlation": (-0.1, 0.6),  # of successive residuals, aimed at
    "least_noise": (0.0003, 0.1),  # the least factor on a variance
    # The camera
    "camera_gain": (0, 6),  # expected squared shift, as a multiple of the recent ones
    "camera_outlier": (0.005, 1),  # how fast a track loses its say with its squared misfit
    # The quality of a rank of scores
    "quality_steady": (0, 5),  # how often it continues a track
    "quality_fit": (0, 4),  # less how closely: a still scene makes false alarms steady too
    "quality_crowding": (0, 2),
    "quality_jitter": (0, 5),  # of its heights, against the upper ranks
    "quality_peak": (0, 15),  # the best rank that its tracks have had
    "quality_rank": (-3, 5),
    "quality_scene": (-1, 4),  # how steady all ranks are, as odds
    "quality_scene_share": (-5, 20),  # and, against that, as a share
    # The gain of a pair
    "match": (0, 12),
    "match_slow": (0, 8),  # at a low frame rate, motion is less regular
    "match_overlap": (0, 12),
    "match_distance": (0.5, 8),
    "match_tail": (0.02, 2),  # 1 / the degrees of freedom of the residuals
    "match_bottom": (0.5, 20),  # the weight of the bottom edge, where x has 1
    "match_floor": (0.005, 0.15),  # a standard deviation added to every residual's
    "match_spread": (0, 1.5),  # per log of the prediction's variance
    "match_quality": (0, 2),
    "match_rank_change": (0, 12),
    "match_confirmed": (0, 8),
    "match_evidence": (0, 1.2),
    "match_exposure": (0, 6),  # per second missed in plain view
    "match_outside": (0, 15),  # for a lost track beyond the image
    "match_births": (0, 3),  # against a lost track, per log of the scene's birth rate
    # Evidence that a track is real
    "hit": (-3, 6),
    "hit_slow": (-2, 4),  # and true detections continue tracks less well
    "hit_peak": (0, 8),
    "hit_fit": (0, 10),
    "hit_crowding": (0, 12),
    "crowding_inside": (0, 1),  # how far lying inside another box counts, against overlapping it
    "confirm": (-3, 3),  # the evidence needed for an id
    "confirm_early": (0, 8),  # more at the first hit, half as much more at the second, ...
    "show_seen": (-4, 2),  # the evidence needed to stay reported
    # Reporting a missed track
    "show": (-8, 4),
    "show_slow": (0, 8),
    "show_hits": (0, 2),
    "show_hidden": (0, 6),
    "show_spread": (0.3, 6),
    "show_evidence": (0, 2),
    # The offline pass
    "offline_evidence_seconds": (0.05, 5),  # over which evidence is averaged, both ways
    "offline_least_odds": (-5, 3),  # for a detection to be kept
    "offline_least_total": (0.02, 8),  # odds above that, times seconds, for a path to be kept
    "offline_wander": (0.02, 10),  # factors on the online variances
    "offline_acceleration": (0.05, 20),
    "offline_link": (0, 14),
    "offline_link_same": (0, 12),  # where the online tracker made the link too
    "offline_link_duration": (0.02, 3),  # of a piece whose velocity is half trusted
    "offline_link_spread": (0.01, 0.4),
    "offline_link_drift": (0.02, 3),  # more spread for each second of the gap
    "offline_link_y": (0.3, 30),  # weights of misfits, where x has 1
    "offline_link_height": (5, 1000),
    "offline_link_turn": (0.02, 100),
}
DEFAULTS: dict[str, float] = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text())["model"]


def is_offline(name: str) -> bool:
    return name.startswith("offline_")


MODEL = np.dtype([(name, "f8") for name in RANGES if not is_offline(name)])
