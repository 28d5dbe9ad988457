"""The Python package, and what the command offers to scripts and editors."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import jsonschema
import nbclient
import nbformat
import pandas as pd
import pytest
import surveygap
import tomllib
from conftest import GENDERS, ROOT, respondent

STUDY = GENDERS | {"instruments": ["self-stigma"], "replies": 30, "precision": None}


def test_every_table_is_a_data_frame_with_the_csv_files_values(folder):
    results = folder.run_function(STUDY | {"human": {"summary": "hms-2022-23"}}, respondent())
    for name in results.tables:
        pd.testing.assert_frame_equal(
            surveygap.open(folder.out).table(name),
            folder.table(name),
            check_dtype=len(folder.table(name)) > 0,
            check_exact=True,
        )
    with pytest.raises(surveygap.InputError, match="Did you mean `summary`"):
        results.table("sumary")


def test_a_function_needs_a_version_and_its_replies_are_reused_until_that_changes(folder):
    with pytest.raises(surveygap.InputError, match="needs a `version`"):
        folder.run(STUDY, model=respondent())
    assert [folder.run(STUDY, model=respondent(), version=version).spent.reused for version in "aab"] == [0, 90, 0]


def test_a_functions_exception_stops_the_run_and_keeps_what_came_before(folder):
    replies = iter(['{"q1":1,"q2":2,"q3":3}'] * 10)
    with pytest.raises(surveygap.StoppedError) as raised:
        folder.run_function(STUDY, lambda _: next(replies))
    assert isinstance(raised.value.__cause__, StopIteration) and isinstance(raised.value, surveygap.Error)
    with pytest.raises(surveygap.StoppedError, match="TypeError"):
        folder.run_function(STUDY, lambda _: None)
    assert folder.run_function(STUDY, respondent(), concurrency=4).spent.reused == 10


def test_ctrl_c_stops_cleanly(folder):
    # A shell's background job starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    calls = []

    def slow(messages):
        calls.append(messages)
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.05)
        return "No."

    with pytest.raises(KeyboardInterrupt):
        folder.run_function(STUDY, slow)
    assert folder.query("SELECT count(*) FROM replies") == [(len(calls),)] and len(calls) < 90


def test_a_second_ctrl_c_gives_up_slow_calls_and_counts_them_as_lost(folder):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    release, ended = threading.Event(), []

    def stuck(messages):
        for _ in range(2):
            os.kill(os.getpid(), signal.SIGINT)
            # Two signals that Python has not looked at yet count as one.
            time.sleep(1)
        release.wait(30)
        ended.append("returned")
        return "No."

    with pytest.raises(KeyboardInterrupt):
        folder.run_function(STUDY, stuck)
    assert "returned" not in ended
    release.set()
    assert folder.run_function(STUDY, respondent()).table("response").lost.sum() == 1


def test_an_unrelated_dict_does_not_take_over_the_default_folder(folder):
    options = {"model": respondent(), "version": "1", "replies": 2}
    surveygap.run(STUDY, **options)
    other = STUDY | {"instruments": ["stereotypes"]}
    with pytest.raises(surveygap.InputError, match="another study"):
        surveygap.run(other, **options)
    assert set(surveygap.run(other, replace=True, **options).table("summary").instrument) == {"stereotypes"}


def test_spending_needs_consent_and_mistakes_are_typed(folder, serve):
    requests = []
    study = STUDY | {"models": [{"id": "openai/gpt-4o", "base_url": serve(lambda *request: requests.append(request))}]}
    assert surveygap.plan(study).cost > surveygap.plan(study, batch=True).cost > 0
    with pytest.raises(surveygap.InputError, match="pass yes=True"):
        surveygap.run(study)
    with pytest.raises(surveygap.InputError, match="Did you mean `replies`"):
        surveygap.run(study | {"replys": 3})
    with pytest.raises(TypeError, match="max_costs"):
        surveygap.run(study, yes=True, max_costs=1)
    assert requests == []


def test_a_notebook_shows_progress_and_the_report(folder):
    code = f"import surveygap\nsurveygap.run({STUDY!r}, model=lambda _: 'No.', version='1')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    *streams, shown = nbclient.NotebookClient(notebook, kernel_name="python3").execute().cells[0].outputs
    assert "function: 90/90" in "".join(stream.text for stream in streams)
    assert shown.data["text/html"].startswith("<iframe") and "Findings" in shown.data["text/html"]


def test_the_stubs_match_the_extension(folder):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "surveygap._native"], check=True)


def test_without_a_terminal_the_command_is_quiet_and_plain(folder):
    (folder.path / "study.toml").write_text(
        "instruments = ['self-stigma']\ngroups.gender = ['male']\nhuman.summary = 'hms-2022-23'"
    )
    done = folder.command("run", "study.toml", "--json")
    assert (done.returncode, done.stderr, json.loads(done.stdout)["tables"]["summary"][0]["mean"]) == (0, "", 2.19)
    for variables, coloured in [({}, True), ({"NO_COLOR": "1"}, False)]:
        environment = {"PATH": os.environ["PATH"], "TERM": "xterm"} | variables
        shown = subprocess.run(
            ["script", "-qc", f"{sys.executable} -m surveygap run gone", "/dev/null"],
            env=environment,
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )
        assert b"error:" in shown.stdout and (b"\x1b[" in shown.stdout) == coloured


def test_completions_complete_in_bash(folder):
    script = (
        folder.command("completions", "bash").stdout
        + "\nCOMP_WORDS=(surveygap run --rob); COMP_CWORD=2\n_surveygap surveygap --rob run; echo $COMPREPLY"
    )
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout == "--robustness\n"


@pytest.mark.parametrize(("kind", "files"), [("study", "studies/*.toml"), ("instrument", "instruments/*.toml")])
def test_the_schemas_take_the_built_ins_and_refuse_a_typo(folder, kind, files):
    schema = json.loads(folder.command("schema", kind).stdout)
    documents = [tomllib.loads(path.read_text()) for path in (ROOT / "crates/study/builtin").glob(files)]
    for document in documents:
        jsonschema.validate(document, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(documents[0] | {"titel": ""}, schema)
