"""A sweep's page while its jobs run. A thread watches their folders, under any launcher."""

import json
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from canet.errors import CaNetError
from canet.experiments.folder.ownership import PROGRESS, RECORD, Ledger
from canet.experiments.folder.record import Record
from canet.experiments.sweeps.plan import Plan
from canet.saving.files import read_json

_PAUSE, _HEARTBEAT = 2.0, 15.0  # seconds; the page takes a silence of four heartbeats for the end
_MOST_WORK = 0.005  # the share of a core that watching may take
_MOST_WAITING = 2_000


class Progress:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder, self._plan, self._ledger = folder, plan, Ledger(folder, "sweep")
        self._earlier, self._began = self._stamps(), time.time()
        self._jobs: dict[Path, tuple[int, dict[str, Any]]] = {}
        self._records: dict[Path, Record] = {}
        self._last_end = self._began
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        from canet.report.live_page import write_live_page

        self._scan()
        with self._ledger.staged() as scratch:
            write_live_page(scratch / "report.html", self._folder, self._write(scratch))
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def remove(self) -> None:
        for name in ("report.html", PROGRESS):
            self._ledger.remove(name)

    def _watch(self) -> None:
        written, pause, ended = time.monotonic(), _PAUSE, False
        while not ended:
            ended, before = self._stopping.wait(pause), time.thread_time()
            # A full disk or an edited file stops the page, which then says so, but not the jobs.
            with suppress(OSError, CaNetError):
                if self._scan() or ended or time.monotonic() - written > _HEARTBEAT:
                    with self._ledger.staged() as scratch:
                        self._write(scratch)
                    written = time.monotonic()
            pause = min(max(_PAUSE, (time.thread_time() - before) / _MOST_WORK), _HEARTBEAT)

    def _stamps(self) -> dict[Path, int]:
        stamps = {}
        for path in self._folder.glob(f"*/{RECORD}"):
            with suppress(OSError):  # A job that runs again moves its record aside.
                stamps[path.parent] = path.stat().st_mtime_ns
        return stamps

    def _scan(self) -> bool:
        """Reads only the records that have changed, and returns whether any has."""
        changed = False
        for job, stamp in self._stamps().items():
            if job not in self._jobs or self._jobs[job][0] != stamp:
                with suppress(OSError, ValueError, CaNetError):  # It is another tool's file.
                    self._records[job] = record = Record.read(job)
                    self._jobs[job], changed = (stamp, line := _line(job, record)), True
                    if line["status"] != "running" and stamp != self._earlier.get(job):
                        self._last_end = time.time()
            elif not (line := self._jobs[job][1])["page"] and (job / "report.html").is_file():
                line["page"] = changed = True  # task=report has drawn it since.
        return changed

    def _write(self, into: Path) -> dict[str, Any]:
        new = [line for job, (at, line) in self._jobs.items() if at != self._earlier.get(job)]
        # An earlier sweep's jobs are skipped if they finished, and otherwise run again.
        current = {
            job: self._records[job]
            for job, (at, line) in self._jobs.items()
            if at != self._earlier.get(job) or line["status"] == "done"
        }
        if self._plan.jobs:
            jobs = [
                (self._jobs[job][1] if job else {"status": "waiting"}) | {"settings": each}
                for each, job in zip(self._plan.jobs, self._plan.matched(current), strict=True)
            ]
        else:
            jobs = new + [{"settings": {}, "status": "waiting"}] * (self._plan.trials - len(new))
        counts = {
            status: sum(job["status"] == status for job in jobs)
            for status in ("done", "running", "failed", "waiting")
        }
        left, ended = None, sum(line["status"] != "running" for line in new)
        if ended and (self._plan.jobs or self._plan.trials):
            each = (self._last_end - self._began) / ended
            left = max(
                self._last_end + each * (counts["running"] + counts["waiting"]) - time.time(), 0
            )
        state = {
            "jobs": jobs[: len(jobs) - counts["waiting"] + _MOST_WAITING],
            "counts": counts,
            "left": left,
            "written": time.time(),
            "ended": self._stopping.is_set(),
        }
        (into / PROGRESS).write_text(f"progressed({json.dumps(state)});\n", encoding="ascii")
        return state


def _line(job: Path, record: Record) -> dict[str, Any]:
    from canet.report.sweep_data import ece_by_epoch

    scored = record.status == "done" and (job / "metrics.json").is_file()
    figures: dict[str, Any] = read_json(job / "metrics.json") if scored else {}
    run = read_json(job / "run.json") if scored and (job / "run.json").is_file() else {}
    score, width, in_sd = (figures.get(name) for name in ("interval_score", "iw", "iw_std"))
    return figures | {
        "settings": record.overrides,
        "status": "running" if record.status == "unfinished" else record.status,
        "reason": record.reason,
        "folder": job.name,
        "page": (job / "report.html").is_file(),
        "level": record.provenance.get("settings", {}).get("level"),
        "ece": ece_by_epoch(job, record.overrides) if scored else [],
        "assessor": run.get("model") == "assessor",
        "interval_score_std": score * in_sd / width if score and width and in_sd else None,
    }
