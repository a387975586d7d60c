#!/usr/bin/env bash
# Install the package with no extras into a fresh venv outside the checkout, and run the main job from a
# read-only folder, twice at once on a cold cache.
#
#     scripts/check_wheel.sh PYTHON          # from a built wheel
#     scripts/check_wheel.sh PYTHON git      # from the checkout's git URL
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
unset PYTHONPATH NUMBA_CACHE_DIR
export XDG_CACHE_HOME=$scratch/cache PIP_CACHE_DIR=${PIP_CACHE_DIR:-$HOME/.cache/pip}

"$1" -m venv "$scratch/venv"
bin=$scratch/venv/bin
if [ "${2:-}" = git ]; then
    "$bin/pip" install -q "git+file://$root"
else
    "$bin/pip" wheel -q --no-deps -w "$scratch" "$root"
    "$bin/pip" install -q "$scratch"/*.whl
fi

cp -r "$root/data/simulated/walkers" "$scratch/walkers"
chmod -R a-w "$scratch/walkers" "$scratch/venv"
cd "$scratch/walkers"
"$bin/mot-assoc" track . --out ../first &
"$bin/mot-assoc" track . --out ../second
wait $!
cmp ../first/walkers.txt ../second/walkers.txt
"$bin/mot-assoc" eval . ../first --report ../report.html >/dev/null
("$bin/mot-assoc" render ../first/walkers.txt --out ../video.mp4 2>&1 || true) | grep "pip install av opencv"
