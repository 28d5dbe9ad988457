"""Timing whole processes."""

import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu: float
    mib: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.cpu:.2f} s of CPU, {self.mib:.0f} MiB"


def timed(command: Sequence[object]) -> Timing:
    """GNU time starts the command, since a child's peak memory would start from this process's."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%U %S %M", *map(str, command)], capture_output=True, text=True, cwd=ROOT)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    user, system, kib = map(float, done.stderr.splitlines()[-1].split())
    return Timing(seconds, user + system, kib / 1024, done.stdout)


def median(measure: Callable[[], Timing], runs: int = 5) -> Timing:
    return sorted((measure() for _ in range(runs)), key=lambda timing: timing.seconds)[runs // 2]


def module(name: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", f"bench.{name}", *arguments]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(*command: object) -> Iterator[str]:
    """Runs a server on loopback, with its port as its last argument, and yields its address."""
    port = free_port()
    arguments = [*map(str, command), str(port)]
    server = subprocess.Popen(arguments, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(600):
            with suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health")
                break
            if server.poll() is not None:
                raise RuntimeError(f"{' '.join(arguments)} did not start")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@dataclass(frozen=True)
class Bench:
    binary: Path
    work: Path
    llama_server: str

    def study(self, text: str) -> Path:
        path = self.work / "study.toml"
        path.write_text(text)
        return path

    def fresh(self, name: str = "out") -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def run(self, study: object, *flags: object, out: str = "out") -> Timing:
        return timed([self.binary, "run", study, "--out", self.fresh(out), "--yes", *flags])

    def python(self, call: str) -> Timing:
        """A call of the Python package, timed after its import."""
        code = f"import surveygap, time; t = time.perf_counter(); surveygap.{call}; print(time.perf_counter() - t)"
        whole = timed([sys.executable, "-c", code])
        return Timing(float(whole.output), whole.cpu, whole.mib, "")

    def python_run(self, study: object, options: str = "") -> Timing:
        return self.python(f"run({str(study)!r}, out={str(self.fresh('python'))!r}, yes=True, {options})")


def show(label: str, figures: object) -> None:
    print(f"{label:44} {figures}", flush=True)


def show_python(python: Timing, command: Timing) -> None:
    show("  from Python, after start-up", f"{python.seconds:.3f} s: {python.seconds / command.seconds:.2f} of that")
