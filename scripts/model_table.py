"""Rebuilds crates/collect/models.toml from the model table in LiteLLM's package and the openai SDK's shutdown dates.

Both are read as files: neither is imported, so nothing is fetched. From the repository's root:

    pip install -r tests/requirements.txt
    pip install --upgrade --no-deps --target target/ci/litellm/table -r tests/requirements-table.txt
    python scripts/model_table.py

For newer prices, raise the pin in tests/requirements-table.txt, and `LITELLM_VERSION` and `PRICE_DATE` below.
"""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).parent.parent
TABLE = ROOT / "crates/collect/models.toml"
LITELLM_FOLDER = ROOT / "target/ci/litellm/table"

LITELLM_VERSION = "1.116.0"
# A day on which that was LiteLLM's newest release.
PRICE_DATE = "2027-01-04"

# A model as LiteLLM describes it, and as models.toml does.
Entry = dict[str, Any]
Row = dict[str, Any]
Rows = dict[str, Row]

# Each vendor's general chat models.
FAMILIES = {
    "openai": r"gpt-\d|o\d",
    "anthropic": r"claude-[a-z]+-\d",
    "gemini": r"gemini-(\d|.*-latest$)",
}
SPECIAL_PURPOSE = r"-(audio|chat|computer-use|customtools|cyber|eap|image|law|live|rosalind|search|tts)\b"
RESELLERS = ["azure", "openrouter"]
SNAPSHOT_SUFFIX = r"-20\d\d-?\d\d-?\d\d$"

# What LiteLLM's table lacks: a pattern for names, and the fields to add to their entries.
MISSING_FACTS: dict[str, Entry] = {
    # "Gemini 3.6 Flash, 3.5 Flash-Lite and later accept the fields but ignore them": LiteLLM's
    # `VertexGeminiConfig.supports_sampling_params`. Its table flags neither Gemini 4 nor the two moving names,
    # which it prices as 3.8 Flash and 3.5 Flash-Lite.
    r"gemini-([4-9].*|flash-latest|flash-lite-latest)": {"supports_sampling_params": False},
    # Flash models from 3 on take MINIMAL unless flagged: `VertexGeminiConfig._supports_minimal_thinking_level`.
    # gemini-flash-latest is left out, since the table's newest Flash models are flagged.
    r"gemini-(3\.1-flash-lite-preview|flash-lite-latest)": {"supports_minimal_reasoning_effort": True},
    # Flash-Lite thinks as little as it can by default. Google says so of 3.5, and the others are taken to match:
    # https://docs.cloud.google.com/vertex-ai/generative-ai/docs/models/gemini/3-5-flash-lite.
    r"gemini-.*flash-lite.*": {"default_reasoning_effort": "none"},
}

HEADER = """\
# Prices, in US dollars per million tokens, and what each model accepts.
# Written by scripts/model_table.py from LiteLLM {litellm} and the openai SDK {openai}; do not edit.
# A name also covers those of its dated snapshots that have no row.
#
# thinks:      it reasons unless told not to
# thinking:    how reasoning is asked for: "Adaptive", "Budget" or "Level"
# efforts:     the values of `reasoning_effort` that it takes; absent: the server decides
# temperature: "never", "unless-thinking" or "ignored"; absent: it takes one
# schema:      false where it has no schema mode
# shutdown:    the day on which its vendor retires it; resellers' own days are at the end
date = "{date}"
"""


class SourceError(Exception):
    """The sources cannot give a table that is safe to ship."""


@dataclass(frozen=True)
class Sources:
    entries: dict[str, Entry]
    openai_version: str
    openai_shutdowns: dict[str, str]


def read_sources(litellm_folder: Path) -> Sources:
    installed = metadata.distributions(name="litellm", path=[str(litellm_folder)])
    versions = [package.version for package in installed]
    if versions != [LITELLM_VERSION]:
        raise SourceError(f"{litellm_folder} must hold LiteLLM {LITELLM_VERSION} and no other; see --help")
    table = litellm_folder / "litellm/model_prices_and_context_window_backup.json"
    openai = metadata.distribution("openai")
    chat_models = Path(str(openai.locate_file("openai/types/shared/chat_model.py")))
    shutdowns = announced_shutdowns(chat_models.read_text(encoding="utf-8"))
    return Sources(json.loads(table.read_bytes()), openai.version, shutdowns)


def announced_shutdowns(sdk_source: str) -> dict[str, str]:
    """Reads list items such as `- "o3", "o3-2025-04-16": Announced shutdown date: 2026-12-11.`"""
    unwrapped = " ".join(sdk_source.split())
    announcements = re.findall(r'- ((?:"[^"]+",? ?)+): Announced shutdown date: (\d{4}-\d\d-\d\d)', unwrapped)
    if not announcements:
        raise SourceError("the openai SDK no longer announces shutdown dates in the form that this script reads")
    return {name: date for names, date in announcements for name in re.findall(r'"([^"]+)"', names)}


def chat_entries(sources: Sources, provider: str) -> dict[str, Entry]:
    entries = {}
    for key, entry in sources.entries.items():
        name = key.removeprefix(f"{provider}/")
        is_chat = entry.get("litellm_provider") == provider and entry.get("mode") == "chat"
        if is_chat and not re.search(SPECIAL_PURPOSE, name):
            entries[name] = entry
    return entries


def with_missing_facts(name: str, entry: Entry) -> Entry:
    for pattern, facts in MISSING_FACTS.items():
        if re.fullmatch(pattern, name):
            entry = facts | entry
    return entry


def price(name: str, entry: Entry) -> dict[str, float]:
    fields = {
        "input": "input_cost_per_token",
        "cached": "cache_read_input_token_cost",
        "output": "output_cost_per_token",
    }
    # Rounding drops the error of the multiplication, as in 0.39999999999999997.
    rates = {part: round(entry[field] * 1e6, 6) for part, field in fields.items() if entry.get(field)}
    if not {"input", "output"} <= rates.keys():
        raise SourceError(f"LiteLLM gives no price for {name}")
    return rates


def efforts(entry: Entry, *, can_switch_off: bool) -> list[str]:
    """Every reasoning model takes low, medium and high; LiteLLM flags the other levels."""

    def flagged(*levels: str) -> list[str]:
        return [level for level in levels if entry.get(f"supports_{level}_reasoning_effort")]

    off = ["none"] if can_switch_off else []
    return [*off, *flagged("minimal"), "low", "medium", "high", *flagged("xhigh", "max")]


def openai_traits(entry: Entry) -> Row:
    if not entry.get("supports_reasoning"):
        return {"efforts": []}
    can_switch_off = entry.get("supports_none_reasoning_effort", False)
    return {
        "thinks": entry.get("default_reasoning_effort") != "none",
        "efforts": efforts(entry, can_switch_off=can_switch_off),
        "temperature": "unless-thinking" if can_switch_off else "never",
    }


def anthropic_traits(entry: Entry) -> Row:
    if not entry.get("supports_reasoning"):
        return {"efforts": []}
    always_thinks = entry.get("thinking_always_on", False)
    return {
        "thinks": always_thinks or entry.get("thinking_on_by_default", False),
        "thinking": "Adaptive" if entry.get("supports_adaptive_thinking") else "Budget",
        "efforts": efforts(entry, can_switch_off=not always_thinks),
        "temperature": None if entry.get("supports_sampling_params", True) else "never",
    }


def gemini_traits(entry: Entry) -> Row:
    if not entry.get("supports_reasoning"):
        return {"efforts": []}
    takes_level = entry.get("gemini_uses_thinking_level", True)
    if takes_level:
        # No level is off, so "none" is sent as MINIMAL.
        can_switch_off = entry.get("supports_minimal_reasoning_effort", False)
    else:
        can_switch_off = entry.get("supports_none_reasoning_effort", True)
    return {
        "thinks": entry.get("default_reasoning_effort") != "none",
        "thinking": "Level" if takes_level else "Budget",
        "efforts": efforts(entry, can_switch_off=can_switch_off),
        "temperature": None if entry.get("supports_sampling_params", True) else "ignored",
    }


TRAITS = {"openai": openai_traits, "anthropic": anthropic_traits, "gemini": gemini_traits}


def vendor_rows(sources: Sources, vendor: str) -> Rows:
    rows = {}
    for name, listed in chat_entries(sources, vendor).items():
        if not re.match(FAMILIES[vendor], name):
            continue
        entry = with_missing_facts(name, listed)
        row = {"price": price(name, entry)} | TRAITS[vendor](entry)
        if not row.get("thinks"):
            row["thinks"] = None
        if not entry.get("supports_response_schema"):
            row["schema"] = False
        # Where the two disagree, the vendor's own word counts.
        row["shutdown"] = sources.openai_shutdowns.get(name, entry.get("deprecation_date"))
        rows[name] = {field: value for field, value in row.items() if value is not None}
    return rows


def reseller_shutdowns(sources: Sources, reseller: str) -> dict[str, str]:
    entries = chat_entries(sources, reseller)
    # Azure's regional entries, such as eu/gpt-4o, are not names that a user can ask for.
    names = [name for name in entries if reseller != "azure" or re.match(FAMILIES["openai"], name)]
    return {name: entries[name]["deprecation_date"] for name in names if "deprecation_date" in entries[name]}


def retired_rows(previous: Rows, current: Rows) -> Rows:
    """LiteLLM drops retired models in time. They stay here, for old studies and for a plain message."""
    dropped = {name: row for name, row in previous.items() if name not in current}
    for name, row in dropped.items():
        if "shutdown" not in row:
            raise SourceError(f"LiteLLM no longer lists {name}; give its row a shutdown date, or remove the row")
    return dropped


def without_covered_snapshots(rows: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, row in rows.items():
        undated = re.sub(SNAPSHOT_SUFFIX, "", name)
        if name == undated or rows.get(undated) != row:
            kept[name] = row
    return kept


def inline(value: object) -> str:
    if not isinstance(value, dict):
        return json.dumps(value)
    fields = ", ".join(f"{field} = {inline(inner)}" for field, inner in value.items())
    return f"{{ {fields} }}"


def section(title: str, rows: dict[str, Any]) -> str:
    rows = without_covered_snapshots(rows)
    lines = [f'"{name}" = {inline(rows[name])}\n' for name in sorted(rows)]
    return f"\n[{title}]\n" + "".join(lines)


def rebuild(sources: Sources, previous_text: str) -> str:
    previous = tomllib.loads(previous_text)
    text = HEADER.format(litellm=LITELLM_VERSION, openai=sources.openai_version, date=PRICE_DATE)
    for vendor in FAMILIES:
        rows = vendor_rows(sources, vendor)
        retired = retired_rows(previous.get(vendor, {}), rows)
        text += section(vendor, rows | retired)
    previous_shutdowns = previous.get("shutdowns", {})
    for reseller in RESELLERS:
        shutdowns = reseller_shutdowns(sources, reseller)
        listed = chat_entries(sources, reseller)
        dropped = {name: date for name, date in previous_shutdowns.get(reseller, {}).items() if name not in listed}
        text += section(f"shutdowns.{reseller}", shutdowns | dropped)
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--litellm", type=Path, default=LITELLM_FOLDER, help="the folder that LiteLLM is installed in")
    arguments = parser.parse_args()
    try:
        sources = read_sources(arguments.litellm)
        text = rebuild(sources, TABLE.read_text())
    except SourceError as error:
        sys.exit(f"error: {error}")
    TABLE.write_text(text, newline="\n")


if __name__ == "__main__":
    main()
