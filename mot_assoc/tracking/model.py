"""The fitted constants: what each means, and the range in which it is searched. The values are in
`defaults.toml`. Lengths are in box sizes, times in seconds, and all else is in log odds unless it says so.
"""

import tomllib
from pathlib import Path

import numpy as np

# A range above zero is searched on a logarithmic scale.
RANGES: dict[str, tuple[float, float]] = {
    # Motion and noise
    "acceleration": (
        0.03,
        2,
    ),  # the prior for the drift of a velocity, in box sizes a second after one second
    "speed": (0.4, 8),  # the prior for a new object, in box sizes a second
    "innovation_level": (0.1, 1.2),  # the mean squared innovation aimed at: under 1, as outliers are cut
    "innovation_correlation": (-0.1, 0.6),  # of successive innovations, aimed at
    "weak_noise": (0, 1),  # log variance of a detection, per unit of quality that it lacks
    # The quality of a score
    "face_value": (3, 22),  # per unit of a score from 0 to 1
    "face_even": (0.1, 0.7),  # the score at which that is 0
    "face_share": (0, 0.8),  # how far it, and not its rank, places it among the others
    "ranked_value": (0, 11),  # in place of the face value, on other scales
    "band_rank": (-5, 7),  # per unit of rank
    "band_steady": (0, 5),  # for ranks that usually continue a track
    "band_crowding": (0, 3),  # against ranks that usually overlap a better box
    "band_jitter": (0, 7),  # against ranks whose sizes jump
    "band_peak": (0, 18),  # for ranks whose tracks have scored well
    # Existence
    "duplicate": (4, 30),  # against a box, per squared overlap with a better one
    "birth": (0, 8),  # against a new object after the first frame
    "birth_near": (0, 10),  # and more where another track is
    "departures": (0, 5),  # objects that leave, for each that arrives
    "predicted_spread": (
        0.04,
        0.6,
    ),  # the standard deviation, in box sizes, up to which a predicted box is reported
    # The odds of a pair
    "pair": (0, 18),  # for any pair
    "pair_overlap": (0, 14),  # per unit of IoU
    "pair_distance": (2, 12),  # per log of the squared Mahalanobis distance
    "pair_sharpness": (0, 2),  # for a track that is sure where, and that, it will be seen
    "pair_confirmed": (0, 10),  # for a track with an id
    "pair_existence": (0, 5),  # per log of its existence
    "pair_tentative": (0, 7),  # the same, for a track without an id
    "pair_quality": (0, 2),  # per unit of the detection's quality
    "pair_rank": (0, 36),  # against a change of rank, where ranks are steady
    "pair_miss": (-3, 7),  # against a lost track
    "pair_births": (0, 4),  # per log of the rate at which objects arrive
    # The offline pass
    "hindsight_seconds": (0.05, 5),  # over which evidence is averaged, both ways
    "hindsight_least_odds": (-1, 9),  # for a detection to be kept
    "hindsight_least_reported": (-8, 4),  # the same, where its track was reported online
    "hindsight_least_total": (0.25, 0.6),  # odds times seconds, for a path to be kept
    "hindsight_wander": (0.02, 10),  # factors on the online variances
    "hindsight_size_wander": (0.02, 10),
    "hindsight_acceleration": (0.05, 20),
    "hindsight_link": (0, 14),
    "hindsight_link_same": (0, 12),  # where the online tracker made the link too
    "hindsight_link_births": (0, 3),  # against a link, per log of the rate at which objects arrive
    "hindsight_link_duration": (0.02, 3),  # of a piece whose velocity is half trusted
    "hindsight_link_spread": (0.01, 0.5),  # in box sizes
    "hindsight_link_agility": (0.005, 1),  # added to the scene's
    "hindsight_link_drift": (0.05, 5),  # more spread for each second of the gap, per unit of agility
    "hindsight_link_size": (3, 1000),  # weights of misfits, where position has 1
    "hindsight_link_turn": (0.003, 10),
}
DEFAULTS: dict[str, float] = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text())["model"]


def is_offline(name: str) -> bool:
    return name.startswith("hindsight_")


MODEL = np.dtype([(name, "f8") for name in RANGES if not is_offline(name)])
