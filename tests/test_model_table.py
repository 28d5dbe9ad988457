"""The built-in model table against its sources, and against the figures that the vendors publish."""

import sys
from dataclasses import replace
from datetime import datetime
from typing import get_args

import anthropic.types
import pytest
import tomllib
from anthropic._data import DEPRECATED_MODELS
from conftest import ROOT

sys.path.append(str(ROOT))
from scripts import model_table

COMMITTED = model_table.TABLE.read_text()
TABLE = tomllib.loads(COMMITTED)


@pytest.fixture(scope="module")
def sources():
    return model_table.read_sources(model_table.LITELLM_FOLDER)


def row(rows, name):
    """A snapshot without a row has that of its undated name."""
    return rows.get(name) or rows[name.split("-20")[0]]


def without(sources, *keys):
    entries = {key: entry for key, entry in sources.entries.items() if key not in keys}
    return replace(sources, entries=entries)


def test_the_script_reproduces_the_committed_table(sources):
    assert model_table.rebuild(sources, COMMITTED) == COMMITTED


# Read from LiteLLM 1.115.1 and the openai SDK 3.77.0 on 2027-01-02, without this script.
@pytest.mark.parametrize(
    ("name", "price", "shutdown"),
    [
        ("gpt-4o-2024-05-13", {"input": 5, "output": 15}, "2026-10-23"),
        ("gpt-5-mini-2025-08-07", {"input": 0.25, "cached": 0.025, "output": 2}, "2026-12-11"),
        ("gpt-4o-2024-08-06", {"input": 2.5, "cached": 1.25, "output": 10}, "2027-01-14"),
        ("gpt-5.4-mini", {"input": 0.75, "cached": 0.075, "output": 4.5}, None),
        ("gpt-6-luna", {"input": 0.1, "cached": 0.01, "output": 0.5}, None),
        ("gpt-6.1-terra", {"input": 1, "cached": 0.05, "output": 5}, None),
    ],
)
def test_prices_and_dates_are_the_published_ones(name, price, shutdown):
    listed = row(TABLE["openai"], name)
    assert listed["price"] == price
    assert listed.get("shutdown") == shutdown
    assert listed.get("schema", True) == (name != "gpt-4o-2024-05-13")


def test_azure_has_its_own_dates():
    azure = TABLE["shutdowns"]["azure"]
    assert row(azure, "gpt-4o-2024-05-13") == "2027-01-14"
    assert row(azure, "gpt-5-mini-2025-08-07") == "2027-07-13"


def test_every_model_in_anthropics_sdk_is_listed_with_the_sdks_date():
    names, _ = get_args(anthropic.types.Model)
    for name in get_args(names):
        assert row(TABLE["anthropic"], name)["price"]
    for name, day in DEPRECATED_MODELS.items():
        month, ordinal, year = day.split()
        announced = datetime.strptime(f"{ordinal[:-3]} {month} {year}", "%d %B %Y")
        assert row(TABLE["anthropic"], name)["shutdown"] == announced.date().isoformat()


def test_openais_own_date_counts_over_litellms(sources):
    assert sources.entries["gpt-3.5-turbo-16k"]["deprecation_date"] == "2026-10-23"
    assert TABLE["openai"]["gpt-3.5-turbo-16k"]["shutdown"] == "2024-09-13"


def test_a_retired_model_stays_when_the_source_drops_it(sources):
    smaller = without(sources, "gpt-4o-2024-05-13", "azure/gpt-4o-2024-05-13")
    assert model_table.rebuild(smaller, COMMITTED) == COMMITTED


def test_a_model_that_vanishes_without_a_date_is_an_error(sources):
    with pytest.raises(model_table.SourceError, match="no longer lists gpt-6-luna"):
        model_table.rebuild(without(sources, "gpt-6-luna"), COMMITTED)


def test_a_model_without_a_price_is_an_error_and_not_free(sources):
    unpriced = sources.entries["gpt-6-luna"] | {"output_cost_per_token": 0}
    entries = sources.entries | {"gpt-6-luna": unpriced}
    with pytest.raises(model_table.SourceError, match="no price for gpt-6-luna"):
        model_table.rebuild(replace(sources, entries=entries), COMMITTED)
