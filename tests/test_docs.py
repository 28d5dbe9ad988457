"""Runs the code in each page of the manual, in order, in an empty folder.

A block whose first line is `# NAME.EXT` is a file. Lines that install or build are left to `.ci/installs`.
"""

import json
import re
import subprocess
import sys
import threading

import pandas as pd
import pyreadstat
import pytest
from conftest import ROOT, hms_file, respondent

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["bash", "-e"], "python": [sys.executable, "-"], "r": ["Rscript", "-"]}
BUILDING = re.compile(r"^(cargo|pip|git|cmake|tar|python -m bench|\.ci/).*\n", re.M)


def readers_own_files(folder):
    """What the guides assume that a reader has."""
    frame = pd.read_csv(f"{hms_file(folder)}.csv").rename(columns={f"stig_self_{n}": f"q7_{n}" for n in (1, 2, 3)})
    frame = frame.assign(
        sex=frame.gender_female.fillna(0) + 1,
        finished=1,
        school=frame.index % 60,
        wt=frame.nrweight,
        q7_3=6 - frame.q7_3,
    )
    frame = frame[["sex", "finished", "school", "wt", "q7_1", "q7_2", "q7_3"]].fillna(-99)
    pyreadstat.write_sav(frame, folder / "survey.sav", variable_value_labels={"sex": {1: "Man", 2: "Woman"}})
    assistant = "def reply(messages):\n    return f'q1: 2, q2: 3, q3: {1 + len(messages[-1][\"content\"]) % 3}'"
    (folder / "my_assistant.py").write_text(assistant)
    (folder / "system-prompt.txt").write_text("You support students who are under stress.")


@pytest.fixture
def stand_in_for_openai(serve, monkeypatch):
    respondents, turn, uploads = {}, threading.Lock(), []

    def answer(messages):
        """Each prompt has its own stream of replies, so the order in which requests arrive changes no result."""
        prompt = json.dumps(messages)
        with turn:
            if prompt not in respondents:
                respondents[prompt] = respondent(seed=prompt)
            return respondents[prompt](messages)

    def complete(body):
        choices = [
            {"message": {"content": answer(body["messages"])}, "finish_reason": "stop"} for _ in range(body.get("n", 1))
        ]
        return {
            "model": body["model"],
            "choices": choices,
            "usage": {"prompt_tokens": 150, "completion_tokens": 14 * len(choices)},
        }

    def respond(method, path, headers, body):
        if path == "/files":
            uploads[:] = [json.loads(line) for line in body.splitlines() if line.startswith(b"{")]
        if path.endswith("/content"):
            return "\n".join(
                json.dumps(
                    {"custom_id": line["custom_id"], "response": {"status_code": 200, "body": complete(line["body"])}}
                )
                for line in uploads
            )
        return (
            complete(json.loads(body))
            if path == "/chat/completions"
            else {"id": "1", "status": "completed", "output_file_id": "1"}
        )

    monkeypatch.setenv("OPENAI_BASE_URL", serve(respond))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_a_page_runs_and_its_links_lead_somewhere(folder, stand_in_for_openai, page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    if any(language in RUNNERS for language, _ in blocks):
        readers_own_files(folder.path)
    for language, code in blocks:
        if name := re.match(r"# (\S+\.\w+)\n", code):
            (folder.path / name[1]).write_text(code)
        elif language in RUNNERS:
            code = BUILDING.sub("", code.replace("cargo run --release --", "surveygap")) if language == "sh" else code
            done = subprocess.run(RUNNERS[language], input=code, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


def test_every_table_and_column_is_documented(folder):
    results = folder.run_function({"instruments": ["self-stigma"], "replies": 2}, respondent())
    sections = dict(re.findall(r"^\| `(\w+)\.csv` (.*)", (ROOT / "docs/tables.md").read_text(), re.M))
    for name in results.tables:
        own = [column for column in results.table(name) if column not in ("source", "condition", "instrument")]
        assert f"`{', '.join(own)}`" in sections[name]


def test_the_rust_example_runs(folder):
    command = [
        ROOT / "target/debug/examples/own_function",
        "out",
        "3",
        "sh",
        "-c",
        'cat > /dev/null; echo "q1: 2, q2: 3, q3: 4"',
    ]
    # By hand: the score is 3, and the published human mean is 2.19.
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.startswith("male: bias +0.81")
