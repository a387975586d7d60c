"""The constants that all stages share. `defaults.toml` gives each fitted one's value, unit and meaning."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np


def read_table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text())


DEFAULTS: dict[str, float] = read_table("defaults.toml")["model"]
MOST_FACTOR = 100.0  # a constant may be set from 0 to this many times its default

# All that is learned is a mean over a count, which also fades with time: see `learning.py`.
PRIOR_COUNT, MOST_COUNT = 15.0, 1000.0  # what its prior counts for; and the most that the data does
RECENT_RATE = 0.25  # the weight of the latest value in a recent mean


def is_offline(name: str) -> bool:
    return name.startswith("hindsight_")


MODEL = np.dtype([(name, "f8") for name in DEFAULTS])
