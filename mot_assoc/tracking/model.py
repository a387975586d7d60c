"""The fitted constants of the tracker, and the range in which each is searched."""

import tomllib
from pathlib import Path

import numpy as np

# A range above zero is searched on a logarithmic scale.
RANGES: dict[str, tuple[float, float]] = {
    # Scores
    "prior_trust": (0.4, 0.98),
    "prior_trust_slope": (0, 1),
    "trust_prior_weight": (0.5, 100),
    "trust_tentative": (0, 1),
    "trust_fit": (0, 1),
    "trust_crowding": (0, 2),
    "trust_missed": (0, 1),
    "quality_overall": (0, 3),
    "crowding_inside": (0, 1),
    "quality_rank": (-0.5, 3),
    "quality_trust": (0, 2),
    # Motion
    "noise": (0.005, 0.15),
    "size_noise": (0.005, 0.2),
    "wander": (0.005, 0.5),
    "size_wander": (0.005, 0.5),
    "acceleration_x": (0.02, 3),
    "acceleration_y": (0.005, 2),
    "acceleration_size": (0.005, 1),
    "speed_x": (0.1, 4),
    "speed_y": (0.02, 1),
    "speed_size": (0.01, 1),
    "lost_damping": (0.01, 5),
    "size_damping": (0.05, 20),
    "noise_by_quality": (0, 1.5),
    "noise_by_misfit": (0.005, 2),
    "noise_by_crowding": (0.01, 10),
    "learn_level": (0.2, 1.5),
    "learn_correlation": (-0.1, 0.6),
    "learn_size_correlation": (-0.1, 0.6),
    "learn_balance": (0.05, 5),
    "learn_rate": (0.1, 10),
    "agility": (0.005, 2),
    # Camera
    "camera_floor": (0.0003, 0.05),
    "camera_gain": (0.3, 5),
    "camera_memory": (0.5, 0.99),
    "camera_follow": (0, 1),
    "camera_damping": (0.1, 30),
    "camera_doubt": (0.05, 5),
    "camera_outlier": (0.03, 3),
    # Costs
    "match_bias": (-2, 10),
    "match_overlap": (0, 12),
    "match_distance": (0.3, 5),
    "match_tail": (0.02, 2),
    "weight_y": (0.05, 4),
    "weight_bottom": (0.05, 6),
    "weight_width": (0.02, 3),
    "weight_height": (0.05, 6),
    "match_floor": (0.005, 0.15),
    "match_spread": (0, 1.5),
    "match_quality": (0, 2),
    "match_rank_change": (0, 6),
    "match_confirmed": (0, 6),
    "match_evidence": (0, 0.6),
    "match_missed": (-0.5, 3),
    # Evidence
    "birth": (-6, 2),
    "birth_quality": (0, 3),
    "birth_crowding": (0, 8),
    "birth_first_frame": (0, 4),
    "hit": (-3, 2),
    "hit_quality": (0, 2),
    "hit_fit": (0, 4),
    "hit_crowding": (0, 4),
    "miss": (0.05, 3),
    "least_evidence": (-12, -1.5),
    "most_evidence": (2, 30),
    "show_seen": (-8, 0),
    "show": (-10, 3),
    "show_hits": (0, 2),
    "show_hidden": (0, 6),
    "show_spread": (0, 3),
    "show_time": (0, 4),
    "show_outside": (0, 20),
    "show_quality": (-1, 2),
    "show_trust": (-10, 10),
}
DEFAULTS: dict[str, float] = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text())["model"]

MODEL = np.dtype([(name, "f8") for name in RANGES])
