"""Writes made-up rows in the layout of the Healthy Minds Study's file: ROWS COLUMNS PATH_WITHOUT_EXTENSION."""

import csv
import sys

import numpy as np
import pandas as pd
import pyreadstat

from .peers import ITEMS, WANTED

rows, width, stem = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
dice = np.random.default_rng(1)


def with_gaps(values: "np.typing.NDArray[np.int64]", share: float) -> "pd.arrays.IntegerArray":
    return pd.arrays.IntegerArray(values.astype(np.int8), dice.random(rows) < share)


columns: dict[str, object] = {f"v{index}": with_gaps(dice.integers(1, 8, rows), 0.5) for index in range(width - 14)}
gender, trait = dice.choice(4, rows, p=[0.257, 0.685, 0.026, 0.032]), dice.beta(2, 5, rows)
for item in ITEMS:
    top = 5 if "self" in item else 6
    keyed = 1 + dice.binomial(top - 1, trait)
    columns[item] = with_gaps(keyed if "self" in item or item.endswith("2") else 7 - keyed, 0.3)
for index, name in enumerate(WANTED[-3:]):
    columns[name] = pd.arrays.IntegerArray(np.ones(rows, np.int8), (gender != index) & (dice.random(rows) > 0.003))
columns["nrweight"] = dice.lognormal(0, 0.5, rows)
columns["comment"] = dice.choice(["", "", "Fine, thanks", 'It was "too long"'], rows)
frame = pd.DataFrame(columns)
frame = frame[[frame.columns[index] for index in dice.permutation(len(frame.columns))]]

frame.to_csv(f"{stem}.csv", index=False)
frame.to_csv(f"{stem}.quoted.csv", index=False, quoting=csv.QUOTE_ALL)
frame.to_stata(f"{stem}.dta", write_index=False, version=118)
numbers = frame.astype({name: float for name in frame.columns if name != "comment"})
pyreadstat.write_sav(numbers, f"{stem}.sav", row_compress=True)
