"""The embedded model beside llama-server, on the same weights and the same prompts."""

import json
import os
import sqlite3
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from .measure import Bench, module, serving, show, show_python, timed

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SLOTS = 8


def llama_server(bench: Bench, items: int, codes: str, count: int) -> float:
    """Replies per second on `count` neighbours among the last run's prompts, sorted to share the most."""
    weights = bench.work / "model.gguf"
    if not weights.exists():
        timed(module("to_gguf", MODEL, weights))
    stored = sqlite3.connect(bench.work / "out/replies.db").execute(
        "SELECT sent FROM replies JOIN bodies USING (request)"
    )
    prompts = sorted(json.loads(sent)["prompt"] for (sent,) in stored)
    prompts = prompts[len(prompts) // 3 :][: SLOTS + count]
    keys = (json.dumps(f'{"," if item else "{"}"q{item + 1}":') for item in range(items))
    grammar = "root ::= " + " ".join(f"{key} [{codes}]" for key in keys) + ' "}"'
    flags = ["-m", weights, "-t", os.cpu_count(), "-np", SLOTS, "-c", 1024 * SLOTS, "--host", "127.0.0.1", "--port"]
    with serving(bench.llama_server, *flags) as url, ThreadPoolExecutor(SLOTS) as pool:

        def ask(prompt: str) -> None:
            body = {"prompt": prompt, "grammar": grammar, "cache_prompt": True, "temperature": 1, "n_predict": 200}
            request = urllib.request.Request(f"{url}/completion", json.dumps(body).encode())
            assert len(json.loads(json.load(urllib.request.urlopen(request))["content"])) == items

        # Filling every slot's cache is left out of its time, as loading the model is.
        list(pool.map(ask, prompts[:SLOTS]))
        start = time.perf_counter()
        list(pool.map(ask, prompts[SLOTS:]))
        return count / (time.perf_counter() - start)


def compare(bench: Bench, study: object, cells: int, items: int, codes: str, count: int) -> None:
    bench.run(study, "--replies", 1)
    for draws in (100, 1000):
        ours = bench.run(study, "--replies", draws)
        rate = cells * draws / ours.seconds
        show(f"surveygap, {cells * draws:,} replies", f"{ours}: {rate:.2f} replies/s")
        # A second run of ten items at full size would add up to half an hour.
        if items * draws < 10_000:
            show_python(bench.python_run(study, f"replies={draws}"), ours)
    peer = llama_server(bench, items, codes, count)
    show(f"llama-server, {count} of them", f"{peer:.2f} replies/s: surveygap is {rate / peer:.1f} times that")


def study_2(bench: Bench) -> None:
    compare(bench, "stigma-students", 9, 3, "1-6", 336)


def ten_items(bench: Bench) -> None:
    text = f"instruments = ['help-seeking']\npopulation = 'an adult in the U.S.'\nmodels = [{{ id = 'local/{MODEL}' }}]"
    compare(bench, bench.study(text), 1, 10, "0-3", 96)
