"""A whole run on a file of the Healthy Minds Study's size, beside peers that only read the same columns."""

from functools import partial

from .measure import ROOT, Bench, median, module, show, show_python, timed

PEERS = {"csv": "polars", "quoted.csv": "polars", "sav": "pyreadstat", "dta": "pyreadstat"}


def read(bench: Bench) -> None:
    builtin = (ROOT / "crates/study/builtin/studies/stigma-students.toml").read_text()
    study = bench.study(builtin.replace('id = "local/HuggingFaceTB/SmolLM2-360M-Instruct"', 'summary = "hms-2022-23"'))
    for rows in (7_640, 76_406):
        if not all((bench.work / f"{rows}.{kind}").exists() for kind in PEERS):
            timed(module("survey", rows, 1500, bench.work / str(rows)))
        for kind, name in PEERS.items():
            path = bench.work / f"{rows}.{kind}"
            ours = median(partial(bench.run, study, "--human", path))
            show(f"surveygap, {rows:,} rows, {kind}, {path.stat().st_size >> 20} MiB", ours)
            show_python(median(partial(bench.python_run, study, f"human={str(path)!r}")), ours)
            peer = median(partial(timed, module("peers", path.suffix[1:], path)))
            show(f"  {name}", f"{peer}: surveygap is {peer.seconds / ours.seconds:.1f} times as fast")

    header, body = (bench.work / "76406.csv").read_bytes().split(b"\n", 1)
    tenfold = bench.work / "tenfold.csv"
    with tenfold.open("wb") as file:
        file.writelines([header, b"\n", *[body] * 10])
    show("surveygap, 764,060 rows, csv", median(partial(bench.run, study, "--human", tenfold), 3))
    tenfold.unlink()
