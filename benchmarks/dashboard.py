"""How soon a sweep's dashboard shows its first chart, in Chromium.

    python benchmarks/dashboard.py SWEEP COPY

This copies the jobs of a finished sweep into a new folder, under new seeds, until there are 500.
"""

import argparse
import itertools
import json
import shutil
import statistics
from pathlib import Path

from playwright.sync_api import sync_playwright

from canet.experiments.sweeps.summary import summarise

# A frame has been painted once the one after it begins.
WATCH = """new MutationObserver((_, observer) => {
  if (!document.querySelector("#explorer .point")) return;
  observer.disconnect();
  requestAnimationFrame(() => requestAnimationFrame(() => window.shownAt = performance.now()));
}).observe(document, { childList: true, subtree: true })"""


def multiply(sweep: Path, copy: Path, count: int) -> None:
    jobs = sorted(path.parent for path in sweep.glob("*/job.json"))
    for seed, job in itertools.islice(((s, j) for s in itertools.count() for j in jobs), count):
        folder = copy / f"{job.name}_{seed}"
        shutil.copytree(job, folder, ignore=shutil.ignore_patterns("*.html", "model"))
        (folder / "model").mkdir()
        (folder / "report.html").touch()
        record = json.loads((folder / "job.json").read_bytes())
        record["overrides"]["seed"] = str(seed)
        (folder / "job.json").write_text(json.dumps(record))


def seconds_to_show(page_file: Path, repeats: int) -> list[tuple[float, float]]:
    """To the first chart, and to the last."""
    found = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(repeats):
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.add_init_script(WATCH)
            page.goto(page_file.resolve().as_uri())
            page.wait_for_function("window.shownAt && 'drawn' in document.body.dataset")
            found.append(tuple(page.evaluate("[shownAt / 1000, performance.now() / 1000]")))
            page.close()
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("copy", type=Path)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if not options.copy.exists():
        multiply(options.sweep, options.copy, options.jobs)
        summarise(options.copy)
    times = seconds_to_show(options.copy / "report.html", options.repeats)
    for name, own in zip(("first chart", "all charts"), zip(*times, strict=True), strict=True):
        print(f"{name}: median {statistics.median(own):.2f} s, {min(own):.2f} to {max(own):.2f}")
