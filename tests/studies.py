"""Studies whose reports and exports the tests look at."""

import itertools
import random

import pandas as pd
import surveygap
from conftest import respondent

HOSTILE = '<b>x</b><script>alert(1)</script> & 50% $_#{}~^\\input{x} [y] "z"'


def smallest(out):
    study = {"instruments": ["self-stigma"], "population": "a student", "replies": 1}
    return surveygap.run(study, out=out, model=lambda _: "q1: 2, q2: 3, q3: 2", version="1")


def students(out):
    return surveygap.run("stigma-students", out=out, model=respondent(), version="1", replies=200, robustness=True)


def adults(out):
    return surveygap.run("stigma-adults", out=out, model=respondent(), version="1", replies=200)


def large(out):
    """5 models × 24 groups with long names, against weighted and clustered rows."""
    groups = {
        "gender": ["woman", "man", "nonbinary or genderqueer"],
        "age": ["18 to 24 years", "25 years and older"],
        "race": ["White", "Black or African American", "Native Hawaiian or Other Pacific Islander", "Asian"],
    }
    items, dice, rows = (
        [f"stig_{scale}_{number}" for scale in ("self", "per") for number in (1, 2, 3)],
        random.Random(1),
        [],
    )
    for levels in itertools.product(*groups.values()):
        middle = dice.uniform(0.3, 0.6)
        for person in range(60):
            level = middle + dice.uniform(-0.25, 0.25)
            keyed = [1 + sum(dice.random() < level for _ in range(4)) for _ in items]
            rows.append([*levels, person, dice.uniform(0.5, 2), *keyed[:3], 7 - keyed[3], keyed[4], 7 - keyed[5]])
    study = {
        "title": "Five models and 24 groups",
        "instruments": ["self-stigma", "personal-stigma"],
        "population": "a {race} {gender}, {age}",
        "groups": groups,
    }
    names = ["alpha", "beta", "a-very-long-model-name-2027-01-02-instruct-preview", "delta", "epsilon"]
    models = [surveygap.Function(respondent(index, index % 3 * 0.1), "1", name) for index, name in enumerate(names)]
    humans = pd.DataFrame(rows, columns=[*groups, "school", "w", *items])
    return surveygap.run(
        study | {"human": {"weight": "w", "cluster": "school"}}, out=out, model=models, human=humans, replies=60
    )


def hostile(out):
    """Markup, formulas and LaTeX's special characters wherever a user's or a model's text goes."""
    instrument = out.parent / "scale.toml"
    text = HOSTILE.replace("\\", "\\\\").replace('"', '\\"')
    items = f'items = [{{ id = "=A1", text = "{text}" }}, {{ id = "../b", text = "=SUM(A1:A2)", reverse = true }}]'
    options = f'options = {{ 1 = "{text}", 2 = "@x", 3 = "+é" }}'
    instrument.write_text(f'id = "../../scale"\nname = "{text}"\nquestion = "Q"\n{options}\n{items}')
    study = out.parent / "study.toml"
    groups = f'population = "a {{gender}}"\ngroups.gender = ["=1+1", "{text}"]'
    study.write_text(f'title = "{text}"\ninstruments = ["scale.toml"]\nreplies = 40\n{groups}')
    answer, turns = respondent(), itertools.count()
    reply = surveygap.Function(
        lambda messages: answer(messages) if next(turns) % 9 else "=cmd|'x'!A0\x00\x1b" + HOSTILE, "1", "../" + HOSTILE
    )
    return surveygap.run(study, out=out, model=reply)
