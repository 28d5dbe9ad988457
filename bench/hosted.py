"""Collecting over HTTP: its overhead, a rate limit, and what it costs."""

import json
import sqlite3
import urllib.request

from .measure import ROOT, Bench, median, module, serving, show, show_python, timed

GROUPS = "population = 'a {gender} adult'\ngroups.gender = ['male', 'female', 'nonbinary']"


def ten_items(url: str, replies: int) -> str:
    model = f"id = 'openai/gpt-4o-2024-05-13'\nbase_url = '{url}'\nshare_requests = false"
    return f"instruments = ['help-seeking']\nreplies = {replies // 3}\n{GROUPS}\n[[models]]\n{model}"


def overhead(bench: Bench) -> None:
    with serving(*module("server")) as url:
        study = bench.study(ten_items(url, 12_000))
        ours = median(lambda: bench.run(study))
        show("surveygap, 12,000 replies", ours)
        show_python(median(lambda: bench.python_run(study)), ours)
        sent = sqlite3.connect(bench.work / "out/replies.db").execute("SELECT sent FROM bodies")
        (bench.work / "bodies").write_text("".join(f"{body}\n" for (body,) in sent))
        peer = median(lambda: timed(module("peers", "aiohttp_loop", f"{url}/chat/completions", bench.work / "bodies")))
        show("bare aiohttp", f"{peer}: surveygap takes {ours.cpu / peer.cpu:.2f} of its CPU time")
        show("surveygap, 120,000 replies", bench.run(bench.study(ten_items(url, 120_000))))


def rate_limit(bench: Bench) -> None:
    for limit in (20, 50, 150):
        for python in (False, True):
            with serving(*module("server", "--delay", 0.5, "--limit", limit)) as url:
                study = bench.study(ten_items(url, 30 * limit))
                seconds = (bench.python_run(study) if python else bench.run(study)).seconds
                counts = json.load(urllib.request.urlopen(f"{url}/health"))
            rate = counts["accepted"] / (counts["last"] - counts["first"])
            refused = counts["refused"] / (counts["refused"] + counts["accepted"])
            label = "  from Python" if python else f"limit of {limit} a second, for 30 s"
            show(label, f"{seconds:.1f} s: {rate / limit:.1%} of the limit, {refused:.2%} refused")


def cost(bench: Bench) -> None:
    """Both built-in studies, at gpt-4o-2024-05-13's prices."""
    ways = {
        "one live request a reply": ("", "share_requests = false", []),
        "shared requests (the default)": ("", "", []),
        "--batch": ("", "", ["--batch"]),
        "--batch, precision = 0.01": ("precision = 0.01", "", ["--batch"]),
    }
    dearest = 0.0
    with serving(*module("server", "--tokens")) as url:
        for way, (top, settings, flags) in ways.items():
            totals = [0.0] * 5
            for name in ("stigma-adults", "stigma-students"):
                text = (ROOT / f"crates/study/builtin/studies/{name}.toml").read_text()
                model = f'"openai/gpt-4o-2024-05-13"\nbase_url = "{url}"\n{settings}'
                bench.run(
                    bench.study(f"{top}\n" + text.replace('"local/HuggingFaceTB/SmolLM2-360M-Instruct"', model)), *flags
                )
                query = "SELECT sum(replies), count(*), sum(input_tokens), sum(output_tokens), sum(cost) FROM requests"
                used = sqlite3.connect(bench.work / "out/replies.db").execute(query).fetchone()
                totals = [total + part for total, part in zip(totals, used, strict=True)]
            dearest = dearest or totals[4]
            figures = "{:,.0f} replies, {:,.0f} requests, {:,.0f} + {:,.0f} tokens, ${:.2f}".format(*totals)
            show(way, f"{figures}: {dearest / totals[4]:.2f} times cheaper")
