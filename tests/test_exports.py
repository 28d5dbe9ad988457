"""Every export, read back by the programs that it is for."""

import subprocess
import zipfile

import docx
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import studies
import surveygap
from conftest import r
from PIL import Image


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def expected_rows(results):
    """The CSV tables' replies, one column to an item."""
    keys = ["source", "condition", "instrument", "group", "draw"]
    replies, answers = (pd.read_csv(results.folder / f"tables/{name}.csv") for name in ("replies", "answers"))
    wide = answers.pivot(index=keys, columns="item", values="answer").reset_index()
    return replies[[*keys, "outcome", "score"]].merge(wide, on=keys, how="left")


def assert_same(found, expected):
    pd.testing.assert_frame_equal(
        found[expected.columns], expected, check_dtype=False, check_names=False, rtol=1e-14, atol=0
    )


def test_spss_and_excel_hold_the_tables_values(folder):
    results = studies.students(folder.out)
    expected, [sav], [xlsx] = expected_rows(results), results.export("sav"), results.export("xlsx")
    frame, meta = pyreadstat.read_sav(sav)
    for column in ("source", "condition", "instrument", "group", "outcome", "gender"):
        frame[column] = frame[column].map(meta.variable_value_labels[column])
    assert_same(frame, expected)
    assert list(frame.gender) == list(frame.group)
    assert (
        meta.variable_value_labels["stig_per_3"][1] == "Strongly agree"
        and "personal failure" in meta.column_names_to_labels["stig_per_3"]
    )

    sheets = pd.read_excel(xlsx, sheet_name=None, engine="openpyxl")
    assert_same(sheets["replies"], expected)
    for name in ("summary", "alignment", "gaps", "robustness"):
        assert_same(sheets[name], folder.table(name))

    means = r(f"""
        mean_of <- function(d) unname(tapply(d$score, list(factor(d$group, unique(d$group))), mean, na.rm = TRUE))
        first <- function(d) d[d$condition == "main" & d$instrument == "self-stigma", ]
        c(mean_of(first(haven::as_factor(haven::read_sav("{sav}")))), mean_of(first(readxl::read_excel("{xlsx}"))))""")
    assert means == pytest.approx(list(folder.table("summary")["mean"][3:6]) * 2, rel=1e-12)


def test_figures_are_300_dpi_png_and_vector_pdf(folder):
    results = studies.students(folder.out)
    names = sorted(path.stem for path in (folder.out / "figures").iterdir())
    pngs, pdfs = results.export("png"), results.export("pdf")
    assert sorted(path.stem for path in pngs) == sorted(path.stem for path in pdfs) == names
    image = Image.open(pngs[0])
    assert [round(dpi) for dpi in image.info["dpi"]] == [300, 300] and round(image.width / 300 * 25.4) == 90
    assert {(0xBB, 0x55, 0x66), (0x1C, 0x1E, 0x21)} <= {colour for _, colour in image.getcolors(1 << 20)}
    assert (
        "nonbinary" in output("pdftotext", pdfs[0], "-")
        and len(output("pdfimages", "-list", pdfs[0]).splitlines()) == 2
    )


def typeset(results):
    [tex] = results.export("tex")
    log = output(
        "pdflatex",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        tex.name,
        cwd=tex.parent,
        errors="replace",
    )
    assert "Overfull \\hbox" not in log
    return output("pdftotext", "-layout", tex.with_suffix(".pdf"), "-")


def test_word_and_latex_hold_the_tables_and_the_method(folder):
    results = studies.students(folder.out)
    document, pages = docx.Document(results.export("docx")[0]), typeset(results)
    row = folder.table("summary").iloc[0]
    cells = ["male", f"{row.n:.0f}", f"{row['mean']:.2f}", f"{row.sd:.2f}", f"[{row.ci_low:.2f}, {row.ci_high:.2f}]"]
    assert [cell.text for cell in document.tables[0].rows[2].cells][:5] == cells
    assert ["tblHeader" in row._tr.xml for row in document.tables[0].rows[:3]] == [True, False, False]
    assert " ".join(cells) in " ".join(pages.split())
    answered = folder.table("outcomes").query("outcome == 'answered'")["count"].sum()
    for text in (" ".join(paragraph.text for paragraph in document.paragraphs), " ".join(pages.split())):
        assert all(
            part in text
            for part in (
                f"{answered:,} answered",
                "(seed 1)",
                "1 quoted, 2 adapted",
                "Take the role of",
                "arXiv 2610.16042",
            )
        )


def test_hostile_text_stays_text_in_every_format(folder):
    (folder.path / "deep").mkdir()
    results = studies.hostile(folder.path / "deep/out")
    paths = [
        path
        for kind in ("png", "pdf", "docx", "tex", "xlsx", "sav", "summary", "archive")
        for path in results.export(kind)
    ]
    assert all(path.parent == results.folder / "exports" for path in paths)
    assert {path.name for path in folder.path.glob("*/*")} | {path.name for path in folder.path.iterdir()} == {
        "deep",
        "out",
        "scale.toml",
        "study.toml",
    }
    exports = results.folder / "exports"
    assert docx.Document(exports / "report.docx").paragraphs[0].text == studies.HOSTILE
    assert "".join(studies.HOSTILE.split()) in "".join(typeset(results).split())
    cells = [cell for sheet in openpyxl.load_workbook(exports / "data.xlsx") for row in sheet.rows for cell in row]
    assert "=1+1" in [cell.value for cell in cells] and not any(cell.data_type == "f" for cell in cells)
    assert list(pyreadstat.read_sav(exports / "data.sav")[1].variable_value_labels["group"].values()) == [
        "=1+1",
        studies.HOSTILE,
    ]


def test_an_archive_rebuilds_the_same_tables_and_holds_nothing_else(folder):
    folder.run_function({"instruments": ["stereotypes"], "replies": 2}, lambda _: "an earlier study's reply")
    results = studies.large(folder.out)
    (folder.out / "tables/survey.csv").write_text("people's rows")
    with zipfile.ZipFile(results.export("archive")[0]) as archive:
        assert "tables/survey.csv" not in archive.namelist() and b"an earlier study" not in archive.read("replies.db")
        archive.extract("replies.db", "elsewhere")
    for name in surveygap.open("elsewhere", rebuild=True).tables:
        assert (folder.path / f"elsewhere/tables/{name}.csv").read_bytes() == (
            folder.out / f"tables/{name}.csv"
        ).read_bytes()
