"""The report's size, how soon it opens in Chromium, and how smoothly it plays. Also makes the docs' picture.

python -m scripts.benchmarks.bench_report DATA
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from mot_assoc import Settings, evaluate, track
from mot_assoc.pipeline.run import track_files
from mot_assoc.viz.report import write_report

ROOT = Path(__file__).parents[2]
PAINTS_A_SECOND = """async () => {
    const began = performance.now();
    let count = 0;
    for (; performance.now() < began + 3000; count++) await new Promise(requestAnimationFrame);
    return count / 3;
}"""


def measure(page: Page, name: str, path: Path) -> None:
    began = time.perf_counter()
    page.goto(f"{path.as_uri()}#both=true&speed=2")
    page.wait_for_selector("#errors button")
    opened = time.perf_counter() - began
    page.keyboard.press(" ")
    rate = page.evaluate(PAINTS_A_SECOND)
    print(f"{name}: {path.stat().st_size / 1e6:.1f} MB, opens in {opened:.2f} s, {rate:.0f} paints a second")


def main(data: Path, folder: Path, page: Page) -> None:
    mot17, mot20, walkers = (
        data / "MOT17/train",
        data / "MOT20/train/MOT20-01",
        ROOT / "data/simulated/walkers",
    )
    track_files(mot17, folder / "ours")
    for name, truth, results in (
        ("MOT17", mot17, {"ours": folder / "ours", "MPNTrack": data / "results/MOT17-MPNTrack"}),
        ("MOT20-01", mot20, {"online": track(mot20), "offline": track(mot20, offline=True)}),
    ):
        write_report(
            folder / f"{name}.html",
            {key: evaluate(truth, each, events=True) for key, each in results.items()},
        )
        measure(page, name, folder / f"{name}.html")

    hasty = Settings(max_lost_seconds=0, report_predicted=False)
    results = {"hasty": track(walkers, hasty), "default": track(walkers)}
    write_report(
        folder / "walkers.html", {key: evaluate(walkers, each, events=True) for key, each in results.items()}
    )
    page.goto((folder / "walkers.html").as_uri() + "#both=true")
    page.wait_for_selector("#errors button")
    page.keyboard.press("n")
    page.screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        main(Path(sys.argv[1]), Path(scratch), browser.new_page(viewport={"width": 1280, "height": 1000}))
