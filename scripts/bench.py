"""Measures the time and memory that tracking costs; docs/performance.md has the method."""
import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

ROOT = Path(__file__).resolve().parents[1]
UNTRACKED = "untracked"
TOOLS = ["nmt", "heaptrack"]


@dataclass(frozen=True)
class Workload:
    command: str
    least_allocations: int  # about half of what it makes: a run that shows fewer was not tracked
    real: bool = True
    variables: dict[str, str] = field(default_factory=dict)


WORKLOADS = {
    "lua": Workload("lua5.4 trees.lua", 1_000_000),
    "python": Workload("/usr/bin/python3 records.py", 2_000_000,
                       variables={"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}),
    "sqlite": Workload("sqlite3 -init orders.sql :memory: .quit", 1_000_000),
    "perl": Workload("perl words.pl", 750_000),
    "clang": Workload("clang -x c++ -fsyntax-only unit.cc", 100_000),
    "churn-1": Workload("churn 1 4000000", 4_000_000, real=False),
    "churn-2": Workload("churn 2 4000000", 8_000_000, real=False),
}


@dataclass(frozen=True)
class Sample:
    seconds: float
    resident_mib: float
    output: str


Rounds = list[dict[str, Sample]]  # each round has a sample for each tool


def run(command: list[str], variables: dict[str, str]) -> str:
    result = subprocess.run(command, env={**os.environ, **variables}, cwd=ROOT / "tests/workloads",
                            stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"bench: {' '.join(command)} ended with {result.returncode}:\n{result.stderr}")
    return result.stdout


def launcher(tool: str, build: Path, out: Path) -> list[str]:
    if tool == "heaptrack":
        return ["heaptrack", "--raw", "-o", str(out / "trace")]
    if tool == "nmt":
        return ["env", f"LD_PRELOAD={build / 'libnmt.so'}", f"NMT_OUTPUT={out}",
                "NMT_AT_EXIT=raw", "NMT_DEPTH=32"]
    return ["env"]


def check_tracked(tool: str, workload: Workload, build: Path, out: Path) -> None:
    if tool == "nmt":
        report = json.loads(run([str(build / "nmt"), "summary", str(out), "--format", "json"], {}))
        seen = report["total"]["allocated_blocks"]
        if seen < workload.least_allocations:
            sys.exit(f"bench: nmt saw only {seen} allocations of {workload.command}")
        for note in report["notes"]:
            print(f"bench: {workload.command}: {note['text']}", file=sys.stderr)
    elif tool == "heaptrack" and sum(file.stat().st_size for file in out.iterdir()) < 4096:
        sys.exit(f"bench: heaptrack recorded next to nothing of {workload.command}")


def measure(tool: str, workload: Workload, build: Path) -> Sample:
    variables = {"PATH": f"{build / 'bench'}:{os.environ['PATH']}", **workload.variables}
    with tempfile.TemporaryDirectory(prefix="nmt-bench-") as scratch:
        out, resident = Path(scratch, "out"), Path(scratch, "resident")
        out.mkdir()
        # Not wait4: the peak of a child of ours would start at this interpreter's size.
        command = ["time", "-f", "%M", "-o", str(resident), *launcher(tool, build, out),
                   *workload.command.split()]
        start = time.perf_counter()
        output = run(command, variables)
        seconds = time.perf_counter() - start
        check_tracked(tool, workload, build, out)
        return Sample(seconds, int(resident.read_text()) / 1024, output)


def measure_rounds(workload: Workload, tools: list[str], count: int, build: Path) -> Rounds:
    expected = measure(UNTRACKED, workload, build).output  # also warms the page cache
    order = [UNTRACKED, *tools]
    rounds = []
    for _ in range(count):
        rounds.append({tool: measure(tool, workload, build) for tool in order})
        order.append(order.pop(0))
        for tool, sample in rounds[-1].items():
            if expected not in sample.output:  # heaptrack adds lines of its own
                sys.exit(f"bench: {tool} changed the output of {workload.command}")
    return rounds


def ratios(rounds: Rounds, tool: str) -> list[float]:
    return [samples[tool].seconds / samples[UNTRACKED].seconds for samples in rounds]


def cells(rounds: Rounds, tool: str) -> list[str]:
    times = ratios(rounds, tool)
    extra = median(samples[tool].resident_mib - samples[UNTRACKED].resident_mib
                   for samples in rounds)
    return [f"{median(times):.2f}x ({min(times):.2f}-{max(times):.2f})", f"{extra:+.1f} MiB"]


def print_row(row: Iterable[str]) -> None:
    print("|", " | ".join(f"{cell:<17}" for cell in row), "|", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD",
                        help=f"any of {', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--tool", dest="tools", action="append", choices=TOOLS,
                        help="may be repeated (default: all)")
    parser.add_argument("--rounds", type=int, default=7, help="(default: 7)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", metavar="FOLDER")
    options = parser.parse_args()
    options.workloads = options.workloads or list(WORKLOADS)
    options.tools = list(dict.fromkeys(options.tools or TOOLS))
    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"no workload is named {name}; choose from {', '.join(WORKLOADS)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    for program in {"time", *options.tools} - {"nmt"}:
        if shutil.which(program) is None:
            parser.error(f"{program} is not installed; `make setup-full` installs it")
    return options


def main() -> None:
    options = parse_options()
    heading = ["Workload", "Untracked"]
    heading += [f"{tool} {cost}" for tool in options.tools for cost in ("time", "memory")]
    print_row(heading)
    print_row("---" for _ in heading)

    real = {}
    for name in options.workloads:
        workload = WORKLOADS[name]
        rounds = measure_rounds(workload, options.tools, options.rounds, options.build.resolve())
        untracked = median(samples[UNTRACKED].seconds for samples in rounds)
        print_row([name, f"{untracked:.2f} s",
                   *(cell for tool in options.tools for cell in cells(rounds, tool))])
        if workload.real:
            real[name] = rounds

    if real:
        print(f"\nGeometric mean of {', '.join(real)}:")
        for tool in options.tools:
            mean = geometric_mean(median(ratios(rounds, tool)) for rounds in real.values())
            print(f"  {tool} {mean:.2f}x")


if __name__ == "__main__":
    main()
