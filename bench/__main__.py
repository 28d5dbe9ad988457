import argparse
from pathlib import Path

from . import analysis, embedded, files, hosted
from .measure import Bench

PARTS = {
    "study-2": embedded.study_2,
    "ten-items": embedded.ten_items,
    "http": hosted.overhead,
    "rate-limit": hosted.rate_limit,
    "cost": hosted.cost,
    "files": files.read,
    "report": analysis.report,
    "scale": analysis.scale,
}

parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}")
parser.add_argument("--binary", type=Path, default=Path("target/release/surveygap"))
parser.add_argument("--llama-server", default="llama-server", help="a build for this processor")
parser.add_argument("--work", type=Path, default=Path("target/bench"), help="keeps the generated inputs")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"no such part: {', '.join(unknown)}")
arguments.work.mkdir(parents=True, exist_ok=True)
bench = Bench(arguments.binary.resolve(), arguments.work.resolve(), arguments.llama_server)
for part in arguments.parts or PARTS:
    print(f"\n== {part}", flush=True)
    PARTS[part](bench)
