"""The time from a program's start to its named report, against heaptrack's."""
import sys
from statistics import median

from benchmarks.harness import (Options, in_rounds, measure, print_heading, print_row, require,
                                scratch, spread)
from benchmarks.workloads import WORKLOADS, Workload


def with_nmt(options: Options, workload: Workload) -> float:
    with scratch() as out:
        sample = measure([*workload.variables(options), options.nmt, "run", "-o", out, "--",
                          *workload.command()])
        workload.check_tracked(options, out)
        if not any("Details:" in report.read_text() for report in out.glob("*.txt")):
            sys.exit(f"bench: nmt wrote no report of {workload.line}")
        return sample.seconds


def with_heaptrack(options: Options, workload: Workload) -> float:
    with scratch() as out:
        recording = measure([*workload.variables(options), "heaptrack", "-o", out / "trace",
                             *workload.command()])
        printing = measure(["heaptrack_print", *out.glob("trace.*")])
        if "PEAK MEMORY CONSUMERS" not in printing.output:
            sys.exit(f"bench: heaptrack_print wrote no report of {workload.line}")
        return recording.seconds + printing.seconds


def main(options: Options) -> None:
    require("heaptrack", "heaptrack_print")
    ways = {"nmt": with_nmt, "heaptrack": with_heaptrack}
    print_heading("From the start to a named report", "Workload", *ways, "nmt is faster by")
    for name in options.workloads or ["python", "clang", "sqlite"]:
        workload = WORKLOADS[name]
        with_nmt(options, workload)  # warms the page cache
        rounds = in_rounds(options.rounds, list(ways), lambda tool: ways[tool](options, workload))
        print_row(name, *(f"{median(times[tool] for times in rounds):.2f} s" for tool in ways),
                  spread(times["heaptrack"] / times["nmt"] for times in rounds))
