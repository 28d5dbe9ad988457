"""A run's progress and its one question, in a terminal or a notebook."""

import sys
import time
from typing import TextIO

from ._native import InputError


class Display:
    def __init__(self, yes: bool) -> None:
        self._yes = yes
        self._in_notebook = "ipykernel" in sys.modules
        self._jobs: dict[str, tuple[float, int, int]] = {}
        self._drawn_at = 0.0
        self._width = 0

    def approve(self, plan: str) -> bool:
        self.notice(plan)
        if self._yes:
            return True
        if not (self._in_notebook or sys.stdin.isatty()):
            raise InputError("this run may spend money, and there is nobody to ask; pass yes=True")
        return input("Go ahead? [y/N] ").strip().lower() in ("y", "yes")

    def notice(self, text: str) -> None:
        self.close()
        print("".join(c for c in text if c.isprintable() or c == "\n"), file=self._stream(), flush=True)

    def progress(self, name: str, done: int, total: int) -> None:
        if not total or not (self._in_notebook or sys.stderr.isatty()):
            return
        now = time.monotonic()
        self._jobs[name] = (self._jobs.get(name, (now,))[0], done, total)
        if done < total and now - self._drawn_at < 0.2:
            return
        parts = []
        for job, (start, job_done, job_total) in self._jobs.items():
            left = f", {(now - start) * (job_total / job_done - 1):.0f} s left" if 0 < job_done < job_total else ""
            if job == name or job_done < job_total:
                parts.append(f"{job}: {job_done:,}/{job_total:,}{left}")
        line = "; ".join(parts)
        print("\r" + line.ljust(self._width), end="", file=self._stream(), flush=True)
        self._drawn_at, self._width = now, len(line)

    def close(self) -> None:
        """End the progress line."""
        if self._width:
            print(file=self._stream(), flush=True)
        self._width = 0

    def _stream(self) -> TextIO:
        # A notebook paints standard error red.
        return sys.stdout if self._in_notebook else sys.stderr
