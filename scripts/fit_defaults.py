"""Fit the tracker's default constants, with the code behind `mot-assoc tune`, starting from today's.

python scripts/fit_defaults.py DATA --afresh --trials 3600 --write    # the online tracker
python scripts/fit_defaults.py DATA --offline --reach 0.3 --write     # then the offline pass
python scripts/fit_defaults.py DATA --leave-out DanceTrack            # fit to the rest, and score that set

--afresh starts in the middle of each range. So does --leave-out, as today's defaults have seen every set.
"""

import argparse
from pathlib import Path

from public_sets import SETS, clean_detector, figures, kitti_camera, load_set, low_frame_rate

from mot_assoc.pipeline.fitting import fit
from mot_assoc.pipeline.tuning import write_settings
from mot_assoc.tracking.model import RANGES, is_offline

ROOT = Path(__file__).parents[1]


def middle(low: float, high: float) -> float:
    return (low * high) ** 0.5 if low > 0 else (low + high) / 2


def main(
    data: Path, trials: int, reach: float, offline: bool, afresh: bool, leave_out: list[str], write: bool
) -> None:
    public = {name: load_set(data, name) for name in SETS} | {"KITTI-cars": kitti_camera(data, "Car")}
    groups = [group for name, group in public.items() if name not in leave_out]
    if not any(name.startswith("MOT17") for name in leave_out):  # these two are made from it
        groups += [low_frame_rate(data), clean_detector(data)]
    start = {}
    if (afresh or leave_out) and not offline:
        start, reach = {name: middle(*RANGES[name]) for name in RANGES if not is_offline(name)}, 0.5
    model = fit(groups, start, ROOT / "runs/defaults.trials", trials=trials, offline=offline, reach=reach)
    print("HOTA / MOTA / IDF1 / switches" + ", offline" * offline)
    for name, group in public.items():
        before, after = (figures(group.scores(each, offline)) for each in (start, model))
        print(f"{name}{' (left out)' * (name in leave_out)}: {before} -> {after}")
    if write:
        write_settings(ROOT / "mot_assoc/tracking/defaults.toml", {"model": model})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--reach", type=float, default=0.12, help="as a share of each constant's range")
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--afresh", action="store_true")
    parser.add_argument("--leave-out", nargs="+", choices=[*SETS, "KITTI-cars"], default=[])
    parser.add_argument("--write", action="store_true", help="replace the defaults")
    main(**vars(parser.parse_args()))
