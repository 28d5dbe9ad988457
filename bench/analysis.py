"""Analysing replies that are already stored."""

from functools import partial

from .measure import ROOT, Bench, median, module, serving, show, show_python, timed


def time_report(bench: Bench, label: str, runs: int) -> None:
    out = bench.work / "out"
    ours = median(partial(timed, [bench.binary, "report", out]), runs)
    show(f"report, {label}", ours)
    show_python(median(partial(bench.python, f"open({str(out)!r}, rebuild=True)"), runs), ours)


def report(bench: Bench) -> None:
    with serving(*module("server")) as url:
        for name in ("stigma-adults", "stigma-students"):
            text = (ROOT / f"crates/study/builtin/studies/{name}.toml").read_text()
            study = bench.study(
                text.replace('"local/HuggingFaceTB/SmolLM2-360M-Instruct"', f'"openai/gpt-4o"\nbase_url = "{url}"')
            )
            bench.run(study)
            time_report(bench, name, 9)
            out = bench.work / "out"
            ours = median(partial(timed, [bench.binary, "plan", study, "--out", bench.fresh()]), 9)
            show(f"plan, {name}, a hosted model", ours)
            show_python(median(partial(bench.python, f"plan({str(study)!r}, out={str(out)!r})"), 9), ours)
            show(
                f"plan, {name}, the embedded model",
                median(partial(timed, [bench.binary, "plan", name, "--out", out]), 9),
            )


def scale(bench: Bench) -> None:
    """Models × 6 conditions × 24 groups × 6 instruments × 100 replies, against human rows."""
    sizes = {
        "social-distance": 6,
        "stereotypes": 7,
        "help-seeking": 10,
        "personal-stigma": 3,
        "self-stigma": 3,
        "perceived-stigma": 3,
    }
    rows = (
        f"{row % 2},{row // 2 % 3},{row // 6 % 4}," + ",".join(str(1 + row * item % 7 % 3) for item in range(1, 11))
        for row in range(24_000)
    )
    (bench.work / "people.csv").write_text(
        "a,b,c," + ",".join(f"i{item}" for item in range(10)) + "\n" + "\n".join(rows)
    )
    columns = "\n".join(f"{name} = {[f'i{item}' for item in range(size)]}" for name, size in sizes.items())
    top = f"instruments = {list(sizes)}\nreplies = 100\npopulation = '{{a}} {{b}} {{c}}'\n"
    top += "groups = { a = [0, 1], b = [0, 1, 2], c = [0, 1, 2, 3] }"
    with serving(*module("server")) as url:
        for count in (1, 10):
            models = "".join(f"[[models]]\nid = 'openai/m{index}'\nbase_url = '{url}'\n" for index in range(count))
            bench.run(
                bench.study(f"{top}\n{models}[human]\nfile = 'people.csv'\n[human.items]\n{columns}"), "--robustness"
            )
            time_report(bench, f"{count * 86_400:,} replies", 3)
