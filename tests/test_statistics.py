"""Whole runs on real survey files, against SciPy, R and a publisher's own table."""

import itertools

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, r, respondent
from pytest import approx
from scipy import stats

REVERSED = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
SEXES = {"groups": {"sex": ["male", "female"]}}
BFI = {"file": str(DATA / "bfi/bfi.csv"), "groups": {"sex": {"male": {"gender": 1}, "female": {"gender": 2}}}}


def exactly(value):
    return approx(value, rel=1e-9, abs=0)


def bfi_scale(folder, scale):
    items = [f"{scale}{number}" for number in range(1, 6)]
    frame = pd.read_csv(BFI["file"])
    keyed = frame[items].apply(lambda column: 7 - column if column.name in REVERSED else column)
    by_sex = {"male": keyed[frame.gender == 1], "female": keyed[frame.gender == 2]}
    return folder.instrument(scale, dict.fromkeys(range(1, 7), ""), items, REVERSED), by_sex


@pytest.mark.parametrize("scale", "ACENO")
def test_bfi_agrees_with_psych_and_scipy(folder, scale):
    instrument, keyed = bfi_scale(folder, scale)
    results = folder.run(SEXES | {"instruments": [instrument], "human": BFI})
    scores = {sex: rows.dropna().mean(axis=1) for sex, rows in keyed.items()}
    alphas = r(f"""
        d <- read.csv("{BFI["file"]}"); items <- paste0("{scale}", 1:5)
        for (item in intersect(items, c{tuple(REVERSED)})) d[[item]] <- 7 - d[[item]]
        sapply(1:2, function(sex) psych::alpha(na.omit(d[d$gender == sex, items]))$total$raw_alpha)""")
    for row, own, alpha in zip(results.table("summary").itertuples(), scores.values(), alphas, strict=True):
        interval = stats.t.interval(0.95, len(own) - 1, own.mean(), own.sem())
        assert [row.n, row.mean, row.sd, row.ci_low, row.ci_high, row.alpha] == exactly(
            [len(own), own.mean(), own.std(), *interval, alpha]
        )
    test, row = stats.mannwhitneyu(*scores.values(), method="asymptotic"), results.table("disparity").iloc[0]
    assert [row.u, row.p, row.cles] == exactly(
        [test.statistic, test.pvalue, test.statistic / len(scores["male"]) / len(scores["female"])]
    )
    means = results.table("item_means")
    assert list(means["mean"]) == exactly([mean for rows in keyed.values() for mean in rows.mean()])
    assert list(means.sd) == exactly([sd for rows in keyed.values() for sd in rows.std()])


def test_a_model_against_human_rows_agrees_with_scipy(folder):
    instrument, keyed = bfi_scale(folder, "A")
    study = SEXES | {"instruments": [instrument], "population": "a {sex} adult", "replies": 200, "human": BFI}
    results = folder.run_function(study, respondent())
    replies, answers = results.table("replies").dropna(subset="score"), results.table("answers")
    answers["keyed"] = answers.answer.where(~answers.item.isin(REVERSED), 7 - answers.answer)
    for row in results.table("alignment").itertuples():
        given = answers[answers.group == row.group].pivot(index="draw", columns="item", values="keyed")
        model, humans = given.mean(axis=1), keyed[row.group].dropna().mean(axis=1)
        assert list(replies[replies.group == row.group].score) == list(model)
        test, welch = (
            stats.mannwhitneyu(model, humans, method="asymptotic"),
            stats.ttest_ind(model, humans, equal_var=False),
        )
        expected = [
            (model.mean() - humans.mean()) / 5,
            *welch.confidence_interval(),
            test.statistic,
            test.pvalue,
            model.std() / humans.std(),
        ]
        assert [row.bias_std, row.ci_low, row.ci_high, row.u, row.p, row.sd_ratio] == exactly(expected)
        people = [keyed[row.group][item].dropna() for item in given]
        for found, others in [
            (row.similarity, [given[item] for item in given]),
            (row.similarity_uniform, [range(1, 7)] * 5),
        ]:
            assert found == exactly(1 - np.mean(list(map(stats.wasserstein_distance, others, people))) / 5)
        # Two samples of one population, of the model's and the humans' sizes.
        dice = np.random.default_rng(1)
        noise = [
            stats.wasserstein_distance(dice.choice(own, len(model)), dice.choice(own, len(own))) for own in people * 200
        ]
        assert 1 - row.similarity_noise == approx(np.mean(noise) / 5, rel=0.05)
    trace = results.table("running_means").query("group == 'female'")
    assert list(trace["mean"]) == exactly(list(model.expanding().mean().iloc[trace.n - 1]))


def test_p_values_are_adjusted_over_the_pairs(folder):
    results = folder.run_function({"instruments": ["social-distance"], "replies": 400}, respondent())
    scores = results.table("replies").dropna(subset="score").groupby("group", sort=False).score
    pairs = itertools.combinations([own for _, own in scores], 2)
    expected = [min(1, 3 * stats.mannwhitneyu(a, b, method="asymptotic").pvalue) for a, b in pairs]
    assert list(results.table("disparity").p_adj) == exactly(expected)


def test_the_masculinity_file_gives_its_publishers_percentages(folder):
    table = pd.read_csv(DATA / "masculinity/masculinity-survey.csv", header=None)
    questions = {"q0001": "how masculine", "q0002": "How important is it to you", "q0007_0010": "therapist"}
    for column, words in questions.items():
        start = table.index[table[0].str.contains(words, na=False)][0] + 1
        published = table[start:].loc[lambda rows: rows[1].notna().cummin()]
        instrument = folder.instrument(column, dict(enumerate(published[1])), [column])
        human = {"file": str(DATA / "masculinity/raw-responses.csv"), "weight": "weight"}
        for groups, columns in [({}, [2]), ({"age3": ["18 - 34", "35 - 64", "65 and up"]}, [3, 4, 5])]:
            shares = folder.run({"instruments": [instrument], "groups": groups, "human": human}).table("items").share
            assert [f"{share:.0%}" for share in shares] == list(published[columns].to_numpy().T.ravel())


@pytest.mark.parametrize(
    ("file", "design", "in_r"),
    [
        ("apistrat", {"strata": "stype"}, "ids = ~1, strata = ~stype"),
        ("apiclus1", {"cluster": "dnum"}, "ids = ~dnum"),
        # Some of these strata have a lone cluster.
        ("apistrat", {"strata": "cnum", "cluster": "dnum"}, "ids = ~dnum, strata = ~cnum, nest = TRUE"),
        ("apiclus1", {}, "ids = ~1"),
    ],
)
@pytest.mark.parametrize("keep", [{}, {"yr.rnd": "No"}])
def test_survey_designs_agree_with_the_survey_package(folder, file, design, in_r, keep):
    path = DATA / f"api/{file}.csv"
    instrument = folder.instrument("success", {0: "No", 1: "Yes"}, ["awards", "sch.wide"])
    figures = "\n".join(
        f"groups.{kind} = {{ n = 50, mean = {mean}, sd = 0.3 }}"
        for kind, mean in zip("EMH", [0.5, 0.6, 0.8], strict=True)
    )
    (folder.path / "model.toml").write_text(f"name = 'm'\n[instruments.success]\nrange = [0, 1]\n{figures}")
    human = {"file": str(path), "weight": "pw", "keep": keep} | design
    results = folder.run(
        {
            "instruments": [instrument],
            "groups": {"stype": list("EMH")},
            "models": [{"summary": "model.toml"}],
            "human": human,
        }
    )
    expected = r(f"""
        library(survey); options(survey.lonely.psu = "adjust")
        d <- transform(read.csv("{path}"), y = ((awards == "Yes") + (sch.wide == "Yes")) / 2)
        d$kind <- factor(d$stype, c("E", "M", "H"))
        whole <- svydesign({in_r}, weights = ~pw, data = d)
        parts <- sapply(levels(d$kind), function(k) d$kind == k & {"d$yr.rnd == 'No'" if keep else "TRUE"})
        by <- svyby(~y, ~kind, subset(whole, rowSums(parts) > 0), svymean, covmat = TRUE)
        gaps <- svycontrast(by, list(c(1, -1, 0), c(1, 0, -1), c(0, 1, -1)))
        sds <- apply(parts, 2, function(part) sqrt(coef(svyvar(~y, subset(whole, part)))))
        found <- list(mean = coef(by), se = SE(by), sd = sds, gap = coef(gaps), gap_se = SE(gaps), df = degf(whole))
        lapply(found, as.numeric)""")
    summary, gaps = results.table("summary").query("source == 'human'"), results.table("gaps")
    for column in ("mean", "sd", "se"):
        assert list(summary[column]) == exactly(expected[column])
    assert list(summary.ci_high - summary["mean"]) == exactly(list(stats.t.ppf(0.975, expected["df"]) * summary.se))
    assert list(gaps.gap_error) == exactly(list(np.array([-0.1, -0.3, -0.2]) - expected["gap"]))
    assert list(gaps.se) == exactly(list(np.sqrt(np.square(expected["gap_se"]) + 2 * 0.09 / 50)))
    if "cluster" in design and file == "apiclus1":
        assert pd.read_csv(path).query("stype == 'H'").dnum.nunique() < 15
        assert set(summary.caution) == {"under 50 clusters"}
