"""What a run leaves."""

from __future__ import annotations

import html
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from . import _native

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Spent:
    """What one run collected and reused. Money is in US dollars."""

    replies: int
    reused: int
    input_tokens: int
    output_tokens: int
    cost: float
    """What is certain: the cost of the requests whose tokens and price are known."""
    unpriced_requests: int
    possible_cost: float
    """The most that may be billed besides, for lost requests and replies without a count of tokens."""
    lost_requests: int
    earlier_cost: float
    """What the unfinished runs that this one resumed have certainly cost."""
    earlier_possible_cost: float


@dataclass(frozen=True)
class Check:
    """The outcome of `Results.check`; true if it passed."""

    failures: dict[str, list[str]]
    """What fails each limit that was tested."""

    @property
    def passed(self) -> bool:
        return not any(self.failures.values())

    def __bool__(self) -> bool:
        return self.passed


class Results:
    """A results folder, analysed. In a notebook it shows as its report."""

    def __init__(self, native: _native.Results, spent: Spent | None = None) -> None:
        self._native = native
        self.folder: Path = native.folder
        self.report: Path = native.report
        """The path of report.html."""
        self.tables: list[str] = native.tables
        """The names that `table` takes."""
        self.spent: Spent | None = spent
        """What the run that returned these results collected; None if they were opened."""

    def table(self, name: str) -> pandas.DataFrame:
        """One table, such as "summary", "alignment", "gaps" or "replies". What cannot be computed is NaN."""
        import pandas

        return pandas.DataFrame(dict(self._native.table(name)))

    def export(self, format: Literal["png", "pdf", "docx", "tex", "xlsx", "sav", "summary", "archive"]) -> list[Path]:
        """Write into the folder's exports/, and return the files."""
        return self._native.export(format)

    def check(self, baseline: Results | str | os.PathLike[str] | None = None) -> Check:
        """Test the study's [check] limits and, with a baseline, that nothing has got worse."""
        if isinstance(baseline, str | os.PathLike):
            baseline = Results(_native.open(Path(baseline), False))
        tests = self._native.check(baseline._native if baseline else None)
        return Check({limit: failures for limit, _, failures in tests})

    def __repr__(self) -> str:
        return f"<surveygap.Results in {self.folder}>"

    def _repr_html_(self) -> str | None:
        if not self.report.exists():
            return None
        # Links to a section would otherwise load the notebook's own page into the frame.
        page = self.report.read_text(encoding="utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 45rem; border: 1px solid #dfe2e6"
        return f'<iframe title="Report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
