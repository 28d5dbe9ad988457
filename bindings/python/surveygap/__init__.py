"""Audit how language models portray groups of people.

results = surveygap.run("stigma-students")
results.table("alignment")
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from . import _native
from ._display import Display
from ._native import Error, InputError, StoppedError, __version__
from ._results import Check, Results, Spent

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Unpack

__all__ = [
    "Check",
    "Error",
    "Function",
    "InputError",
    "Options",
    "Plan",
    "Results",
    "Spent",
    "StoppedError",
    "__version__",
    "open",
    "plan",
    "run",
]

_Path: TypeAlias = "str | os.PathLike[str]"
_Ask: TypeAlias = Callable[[list[dict[str, str]]], str]


@dataclass(frozen=True)
class Function:
    """A function from chat messages to the reply's text, as a model.

    Stored replies are reused until `version` changes, so change it whenever what stands behind the function does.
    """

    call: _Ask
    version: str
    name: str = "function"


class Options(TypedDict, total=False):
    """The keywords of `run` and `plan`, which are the command line's flags."""

    out: _Path
    model: str | Function | _Ask | Sequence[str | Function]
    """Replaces the study's live models."""
    version: str
    """The version of a bare function that is given as `model`."""
    human: _Path | pandas.DataFrame
    replies: int
    robustness: bool
    pilot: bool
    batch: bool
    resubmit: bool
    replace: bool
    max_cost: float
    concurrency: int


@dataclass(frozen=True, repr=False)
class Plan:
    """What a run would do. `cost` is the expected US dollars, or None if a price is unknown."""

    cost: float | None
    models: list[dict[str, Any]]
    sample_prompt: str | None
    text: str

    def __repr__(self) -> str:
        return self.text


def run(study: _Path | Mapping[str, Any], *, yes: bool = False, **options: Unpack[Options]) -> Results:
    """Collect what is missing, analyse it and write the report.

    `study` is a file's path, a built-in's name, or a dict with a study file's keys. A run that may spend money asks
    first, unless `yes`. After Ctrl-C or a StoppedError, nothing is lost and the same call resumes.
    """
    display = Display(yes)
    try:
        results, spent, rest = _native.run(_job(study, options), display)
    finally:
        display.close()
    if rest:
        display.notice(f"The rest of the study: {rest}")
    return Results(results, Spent(**json.loads(spent)))


def plan(study: _Path | Mapping[str, Any], **options: Unpack[Options]) -> Plan:
    """What `run` would ask for, and what that would cost. Sends nothing."""
    fields, text = _native.plan(_job(study, options))
    data = json.loads(fields)
    return Plan(data["cost"], data["models"], data["sample_prompt"], text)


def open(folder: _Path, *, rebuild: bool = False) -> Results:
    """Load a results folder, offline. With `rebuild`, also write its report and tables again."""
    return Results(_native.open(Path(folder), rebuild))


def _job(study: _Path | Mapping[str, Any], options: Options) -> dict[str, Any]:
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"unknown keyword {min(unknown)!r}; choose from {', '.join(Options.__annotations__)}")
    model, human = options.get("model") or [], options.get("human")
    if callable(model):
        model = Function(model, options.get("version", ""))
    models = [model] if isinstance(model, str | Function) else model
    if not all(isinstance(each, str | Function) for each in models):
        raise TypeError("in a list of models, give each function as surveygap.Function(call, version, name)")
    return {
        "path": "study" if isinstance(study, Mapping) else study,
        "json": json.dumps(dict(study), default=os.fspath) if isinstance(study, Mapping) else None,
        "models": [each for each in models if isinstance(each, str)],
        "functions": [(each.name, str(each.version or ""), each.call) for each in models if isinstance(each, Function)],
        "human_file": human if isinstance(human, str | os.PathLike) else None,
        "human_csv": None if human is None or isinstance(human, str | os.PathLike) else _csv(human),
        **{key: options.get(key) for key in ("out", "replies", "max_cost", "concurrency")},
        **{key: bool(options.get(key)) for key in ("robustness", "pilot", "batch", "resubmit", "replace")},
    }


def _csv(frame: pandas.DataFrame) -> bytes:
    """The rows stay in memory. An index counts as a column if it has a name."""
    return frame.to_csv(index=any(frame.index.names)).encode()
