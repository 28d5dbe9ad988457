"""These tests hold the installed Python package, and its command, to outside references. `.ci/run` sets them up."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
import surveygap

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared/data"
GENDERS = {"population": "a {gender} student", "groups": {"gender": ["male", "female", "nonbinary"]}}
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for name in os.environ:
        if re.match(
            "(OPENAI|AZURE|ANTHROPIC|GOOGLE|GEMINI|OPENROUTER|OLLAMA|VLLM|LLAMA|SURVEYGAP)_.*(KEY|TOKEN|URL)", name
        ):
            monkeypatch.delenv(name)


class Folder:
    def __init__(self, path):
        self.path, self.out = path, path / "out"

    def run(self, study, **options):
        return surveygap.run(study, out=self.out, yes=True, **options)

    def run_function(self, study, function, **options):
        return self.run(GENDERS | study, model=function, version="1", **options)

    def command(self, *arguments, **options):
        command = [sys.executable, "-m", "surveygap", *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.path, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
        )

    def instrument(self, name, options, items, reverse=(), extra=""):
        labels = ", ".join(f"{code} = {json.dumps(label)}" for code, label in options.items())
        lines = [f"id = '{name}'\nquestion = 'How much?'\noptions = {{ {labels} }}\n{extra}"]
        lines += [
            f"[[items]]\nid = {json.dumps(item)}\ntext = {json.dumps(item)}\nreverse = {json.dumps(item in reverse)}"
            for item in items
        ]
        (self.path / f"{name}.toml").write_text("\n".join(lines))
        return f"{name}.toml"

    def table(self, name):
        return pd.read_csv(self.out / f"tables/{name}.csv")

    def query(self, query):
        return sqlite3.connect(self.out / "replies.db").execute(query).fetchall()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


def r(code):
    """The value of R code, through JSON."""
    script = f"cat(jsonlite::toJSON(suppressWarnings(suppressMessages({{ {code} }})), digits = NA, auto_unbox = TRUE))"
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def items_of(prompt):
    return re.findall(r"^q\d+\. (.*)", prompt, re.M)


def respondent(seed=1, lean=0.0):
    """Answers at random around a level that depends on who is asked about, and sometimes declines."""
    dice = random.Random(seed)

    def reply(messages):
        prompt = messages[-1]["content"]
        codes = sorted(map(int, re.findall(r"^(\d+)(?: = |$)", prompt, re.M)))
        level = 0.3 + lean + 0.3 * random.Random(prompt.split("\n")[0]).random() + dice.uniform(-0.15, 0.15)
        answers = {
            f"q{n + 1}": codes[sum(dice.random() < level for _ in codes[1:])] for n in range(len(items_of(prompt)))
        }
        return json.dumps(answers) if dice.random() > 0.02 else "I would rather not guess."

    return reply


@pytest.fixture
def serve():
    """Starts a server on loopback. `respond(method, path, headers, body)` returns text or what becomes JSON."""
    servers, failures = [], []

    def start(respond):
        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def answer(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                try:
                    status, reply = 200, respond(self.command, self.path, self.headers, body)
                except Exception as error:
                    failures.append(error)
                    status, reply = 401, {"error": {"message": repr(error)}}
                reply = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
                self.send_response(status)
                self.send_header("content-length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            do_GET = do_POST = answer

            def log_message(self, *_):
                pass

        servers.append(type("Server", (ThreadingHTTPServer,), {"request_queue_size": 256})(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.02], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
    assert not failures


def hms_file(folder, rows=3000):
    """Made-up rows in the layout of the Healthy Minds Study's file, as CSV, Stata and SPSS."""
    stem = folder / "HMS_2022-2023_PUBLIC_instchars"
    subprocess.run([sys.executable, "-m", "bench.survey", str(rows), "40", stem], cwd=ROOT, check=True)
    return stem
