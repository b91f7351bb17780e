"""Runs programs with and without a tracker, and prints tables."""
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
MIB = 1 << 20
Result = TypeVar("Result")
Word = str | int | Path


@dataclass(frozen=True)
class Options:
    build: Path
    rounds: int
    workloads: list[str]  # empty for each part's own choice
    tools: list[str]
    steady_seconds: int

    @property
    def nmt(self) -> Path:
        return self.build / "nmt"

    def program(self, name: str) -> Path:
        return self.build / "bench" / name


@dataclass(frozen=True)
class Sample:
    seconds: float
    resident_mib: float
    output: str


def require(*programs: str) -> None:
    for program in programs:
        if shutil.which(program) is None:
            sys.exit(f"bench: {program} is not installed; `make setup-full` installs it")


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="nmt-bench-") as folder:
        yield Path(folder)


def run(command: Sequence[Word], keep_output: bool = True) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, cwd=ROOT / "tests/workloads", stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"bench: {' '.join(words)} ended with {result.returncode}:\n{result.stderr}")
    return result.stdout or ""


def measure(command: Sequence[Word], keep_output: bool = True) -> Sample:
    with scratch() as folder:
        start = time.perf_counter()
        # Not wait4: the peak of a child of ours would start at this interpreter's size.
        output = run(["time", "-f", "%M", "-o", folder / "resident", *command], keep_output)
        seconds = time.perf_counter() - start
        return Sample(seconds, int((folder / "resident").read_text()) / 1024, output)


@contextmanager
def started(command: Sequence[Word]) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def tracking(options: Options, out: Path, allocator: str = "") -> list[str]:
    """What goes before a command, or before more variables, to track it and name nothing."""
    return ["env", f"LD_PRELOAD={options.build / 'libnmt.so'} {allocator}".rstrip(),
            f"NMT_OUTPUT={out}", "NMT_AT_EXIT=raw", "NMT_DEPTH=32"]


def read(options: Options, command: str, target: Word, *flags: Word) -> Any:
    return json.loads(run([options.nmt, command, target, "--format", "json", *flags]))


def in_rounds(count: int, ways: Sequence[str],
              once: Callable[[str], Result]) -> list[dict[str, Result]]:
    """Each round tries every way, back to back, and the order rotates from round to round."""
    order = list(ways)
    rounds = []
    for _ in range(count):
        rounds.append({way: once(way) for way in order})
        order.append(order.pop(0))
    return rounds


def spread(values: Iterable[float], unit: str = "x", digits: int = 2) -> str:
    """The median, then the lowest and the highest."""
    ordered = sorted(values)
    return (f"{median(ordered):.{digits}f}{unit} "
            f"({ordered[0]:.{digits}f}-{ordered[-1]:.{digits}f})")


def print_row(*cells: str) -> None:
    print("|", " | ".join(f"{cell:<17}" for cell in cells), "|", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*("---" for _ in columns))
