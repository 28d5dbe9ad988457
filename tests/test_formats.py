"""The file readers, against pyreadstat, haven, readxl and pandas; and on damaged files."""

import gzip
import json
import random
import resource
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import surveygap
from conftest import DATA, GENDERS, ROOT, hms_file, r

FORMATS = DATA / "formats"
READERS = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
}
STATISTICAL = sorted(path for path in FORMATS.rglob("*") if path.suffix in READERS)
DUMP = ROOT / "target/debug/examples/dump"


def dump(path, *columns):
    done = subprocess.run([DUMP, path, *columns], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def plain(value):
    if value in (np.inf, -np.inf):
        return str(value)
    return value.strip() or None if isinstance(value, str) else None if pd.isna(value) else value


def assert_read_as_by_pyreadstat(path, **options):
    frame, meta = READERS[path.suffix](path, disable_datetime_conversion=True, **options)
    ours = dump(path)
    assert [column["name"] for column in ours["columns"]] == list(frame.columns)
    assert ours["rows"] == [[plain(value) for value in row] for row in frame.itertuples(index=False)]
    assert [column["label"] for column in ours["columns"]] == [plain(label) for label in meta.column_labels]
    ranges = READERS[path.suffix](path, user_missing=True, metadataonly=True)[1].missing_ranges
    for column in ours["columns"]:
        labels, missing = meta.variable_value_labels.get(column["name"], {}), ranges.get(column["name"], [])
        is_text = meta.readstat_variable_types[column["name"]] == "string"
        present = [
            code
            for code in labels
            if isinstance(code, str) == is_text and not any(ends["lo"] <= code <= ends["hi"] for ends in missing)
        ]
        assert path.name == "hadley.sas7bdat" or dict(column["value_labels"]) == {
            code: labels[code] for code in present
        }
    last = ours["columns"][-1]["name"]
    assert dump(path, last)["rows"] == [row[-1:] for row in ours["rows"]]


@pytest.mark.parametrize("path", STATISTICAL, ids=lambda path: str(path.relative_to(FORMATS)))
def test_statistical_files_give_the_values_that_pyreadstat_or_haven_gives(path):
    if path == FORMATS / "haven/spss/datetime.sav":
        # haven counts days and seconds from 1970, where SPSS counts seconds from 1582.
        days, seconds, times = r(f"unname(lapply(haven::read_sav('{path}'), as.numeric))")
        epoch = 12219379200
        assert dump(path)["rows"] == [
            [day * 86400 + epoch, second + epoch, time] for day, second, time in zip(days, seconds, times, strict=True)
        ]
    else:
        assert_read_as_by_pyreadstat(path)


def test_a_sas_catalog_beside_the_file_gives_its_labels():
    path = FORMATS / "haven/sas/hadley.sas7bdat"
    labels = r(f"""d <- haven::read_sas("{path}", "{path.with_name("formats.sas7bcat")}")
        lapply(d[c("workshop", "gender")], function(column) as.list(attr(column, "labels")))""")
    ours = {column["name"]: {label: code for code, label in column["value_labels"]} for column in dump(path)["columns"]}
    assert {name: ours[name] for name in labels} == labels and len(labels["gender"]) == 2


@pytest.mark.parametrize(
    ("name", "options"), [("a.sav", {}), ("b.sav", {"row_compress": True}), ("c.zsav", {"compress": True})]
)
def test_spss_files_of_many_blocks_with_long_strings_and_missing_ranges(folder, name, options):
    dice = np.random.default_rng(1)
    frame = pd.DataFrame(
        {f"variable_{index}": dice.choice([1, 2, 97, 99, -3.5, 1e6, np.nan], 7000) for index in range(91)}
    )
    frame.insert(9, "long", dice.choice(["", "é" * 400 + "end", "short"], 7000))
    frame.insert(30, "wide", dice.choice(["yes, certainly", "refused"], 7000))
    missing = {"variable_3": [{"lo": 90, "hi": 100}, -3.5], "wide": ["refused"]}
    labels = {"variable_3": {1: "One", 99: "Refused"}, "wide": {"yes, certainly": "Yes"}}
    pyreadstat.write_sav(frame, name, missing_ranges=missing, variable_value_labels=labels, **options)
    assert_read_as_by_pyreadstat(folder.path / name)


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("version", [117, 118, 119])
def test_stata_files_with_long_strings_in_either_byte_order(folder, version, order):
    frame = pd.DataFrame({"text": ["abc", "", "four", "x" * 3000, "abc"], "code": pd.Categorical(list("abcab"))})
    frame.to_stata("a.dta", version=version, byteorder=order, convert_strl=["text"], write_index=False)
    ours = dump("a.dta")
    assert ours["rows"] == [[text or None, code] for text, code in zip(frame.text, [0, 1, 2, 0, 1], strict=True)]
    assert ours["columns"][1]["value_labels"] == [[0, "a"], [1, "b"], [2, "c"]]


@pytest.mark.parametrize("extension", ["xls", "xlsx"])
def test_workbooks_with_notes_around_the_table_agree_with_readxl(extension):
    path = FORMATS / f"readxl/deaths.{extension}"
    names, ages = r(f"unname(as.list(readxl::read_excel('{path}', 'arts', 'A5:F15')[c('Name', 'Age')]))")
    for asked in (["name", "AGE"], []):
        rows = dump(f"{path}#Arts", *asked)["rows"]
        assert [[row[0], row[1 if asked else 2]] for row in rows[:10]] == [
            list(row) for row in zip(names, ages, strict=True)
        ]
    assert "Set `sheet` to one of" in subprocess.run([DUMP, path], capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("name", "extra_rows", "previews"),
    [
        ("qualtrics/labels_few_columns", 2, 0),
        ("qualtrics/labels_full", 2, None),
        ("qualtrics/sample_legacy", 1, 0),
        ("qualtrics/sample_numeric", 2, 0),
        ("surveymonkey/flying-etiquette", 0, 0),
        ("surveymonkey/steak-risk-survey", 1, 0),
        ("redcap/checkboxes-1_data", 0, 0),
        ("redcap/survey_data", 0, 0),
    ],
)
def test_platform_exports_agree_with_pandas(name, extra_rows, previews):
    frame = pd.read_csv(FORMATS / f"{name}.csv", dtype=str, keep_default_na=False)[extra_rows:]
    ours = dump(FORMATS / f"{name}.csv")
    assert ours["rows"] == [[plain(value) for value in row] for row in frame.itertuples(index=False)]
    assert ours["previews"] == (frame.Status.isin(["Survey Preview", "Survey Test"]).sum() if previews is None else 0)


def test_the_healthy_minds_layout_needs_no_configuration_in_any_format(folder):
    stem = hms_file(folder.path)
    frame = pd.read_csv(f"{stem}.csv")
    frame.rename(columns=str.upper).to_excel(f"{stem}.xlsx", index=False)
    text = stem.with_suffix(".csv").read_text().replace("gender_male", "Gender_Male").replace("Fine", "Très bien")
    stem.with_suffix(".csv").write_text(text, encoding="cp1252")
    stem.with_suffix(".csv.gz").write_bytes(gzip.compress(text.encode()))
    ticks = frame[["gender_male", "gender_female", "gender_nonbin"]].notna()
    scores = (14 - frame.stig_per_1 + frame.stig_per_2 - frame.stig_per_3) / 3
    expected = [scores[ticks[column] & (ticks.sum(axis=1) == 1)].mean() for column in ticks]
    for human in [*(f"{stem}.{kind}" for kind in ("csv", "csv.gz", "dta", "sav", "xlsx")), frame]:
        results = folder.run(
            "stigma-students", human=human, replies=20, model=lambda _: '{"q1":2,"q2":3,"q3":2}', version="1"
        )
        assert list(results.table("summary").query("source == 'human'")["mean"][:3]) == pytest.approx(
            expected, rel=1e-12
        )
        assert list(results.table("rows").several_groups) == [(ticks.sum(axis=1) > 1).sum()] * 3
        assert results.table("alignment").query("source == 'function'").p.notna().all()


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_labels_that_contradict_the_instrument_stop_the_run_with_the_line_to_add(folder, write):
    items = [f"stig_self_{number}" for number in (1, 2, 3)]
    labels = {5: "Strongly disagree", 4: "Disagree", 2: "Agree", 1: "STRONGLY AGREE", 3: "Neither", 9: "Don't know"}
    frame = pd.DataFrame(dict.fromkeys(items, [1, 2, 2, 9] * 15) | {"gender": [1, 2, 3] * 20})
    write(
        frame,
        "survey",
        variable_value_labels=dict.fromkeys(items, labels) | {"gender": {1: "Male", 2: "Female", 3: "Nonbinary"}},
    )
    study, human = GENDERS | {"instruments": ["self-stigma"]}, {"file": "survey", "missing": ["don’t know"]}
    with pytest.raises(surveygap.InputError, match=r'(?s)stig_self_1.*\[human.answers\]\n"self-stigma" = .*"1" = 5'):
        folder.run(study | {"human": human})
    answers = {"answers": {"self-stigma": {1: 5, 2: 4, 4: 2, 5: 1}}}
    assert list(folder.run(study | {"human": human | answers}).table("summary")["mean"]) == pytest.approx([13 / 3] * 3)


def read_within_limits(path, sheet=""):
    cap = 512 << 20
    done = subprocess.run(
        [DUMP, f"{path}{sheet}"],
        capture_output=True,
        text=True,
        timeout=20,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    assert done.returncode in (0, 1) and "panicked" not in done.stderr, done.stderr
    assert done.returncode == 0 or (str(path) in done.stderr and not done.stdout)
    return done


DAMAGED = [
    "pyreadstat/basic/sample.sav",
    "pyreadstat/basic/sample.zsav",
    "pyreadstat/basic/sample.dta",
    "pyreadstat/basic/sample.sas7bdat",
    "pyreadstat/basic/sample_bincompressed.sas7bdat",
    "haven/stata/types.dta",
    "haven/stata/notes.dta",
    "haven/stata/tagged-na-int.dta",
    "readstata13/encodecp.dta",
    "readxl/deaths.xlsx",
    "readxl/deaths.xls",
]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_never_crashes_and_a_cut_one_gives_no_partial_result(folder, name):
    whole, path, dice = (FORMATS / name).read_bytes(), folder.path / name.split("/")[-1], random.Random(1)
    sheet = "#arts" if "deaths" in name else ""
    rows = dump(f"{FORMATS / name}{sheet}")["rows"]
    for _ in range(40):
        path.write_bytes(whole[: dice.randrange(len(whole))])
        done = read_within_limits(path, sheet)
        assert done.returncode == 1 or json.loads(done.stdout)["rows"] == rows
    # Where the bytes are not mere padding.
    places = [place for place in range(len(whole) - 4) if any(whole[place : place + 4].strip(b" \0"))]
    for _ in range(150):
        place = dice.choice(places)
        path.write_bytes(
            whole[:place]
            + dice.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4), dice.randbytes(4)])
            + whole[place + 4 :]
        )
        read_within_limits(path, sheet)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a," * 300_000, "more than 200000 columns"),
        (b'a,b\n1,"' + b"x" * (40 << 20), "longer than 16 MiB"),
        (b'a,b\n1,2\n3,"x', "line 3"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 100_000)[:-30], "cut off or damaged"),
        (gzip.compress(b"a,b\n" + b"x" * (600 << 20), 1), "longer than 16 MiB"),
        (random.Random(1).randbytes(5000), "not a kind of file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_past_the_limits_is_refused(folder, content, message):
    (folder.path / "survey.csv").write_bytes(content)
    assert message in read_within_limits(folder.path / "survey.csv").stderr
