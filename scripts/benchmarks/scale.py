"""Whether time and memory grow faster than the work."""
import sys
from dataclasses import astuple, dataclass

from benchmarks.harness import (Options, in_rounds, measure, print_heading, print_row, read,
                                scratch, tracking)

# Each mode of scale.c leaves one block live for each of these.
RUNS = {
    "stacks": ("distinct stacks", 1_000_000),
    "blocks": ("live blocks", 50_000_000),
    "threads": ("threads at once", 1_000),
    "brief-threads": ("short-lived threads", 100_000),
}


@dataclass(frozen=True)
class Cost:
    untracked_seconds: float
    tracked_seconds: float
    added_mib: float
    report_seconds: float
    report_mib: float


def check(options: Options, out: str, mode: str, count: int) -> None:
    report = read(options, "statistics", out)
    blocks, stacks = report["total"]["live_blocks"], report["tables"]["stacks"]
    if blocks < count or (mode == "stacks" and stacks < count):
        sys.exit(f"bench: scale {mode} {count} left {blocks} blocks at {stacks} stacks")
    for note in report["notes"]:
        print(f"bench: scale {mode} {count}: {note['text']}", file=sys.stderr)


def cost_of(options: Options, mode: str, count: int) -> Cost:
    command = [str(options.program("scale")), mode, str(count)]
    plain = measure(command)
    with scratch() as out:
        tracked = measure([*tracking(options, out), *command])
        report = measure([options.nmt, "detail", out], keep_output=False)
        check(options, str(out), mode, count)
    return Cost(plain.seconds, tracked.seconds, tracked.resident_mib - plain.resident_mib,
                report.seconds, report.resident_mib)


def main(options: Options) -> None:
    units = ["s", "s", "MiB", "s", "MiB"]
    print_heading("Scale, best rounds: the full size, and how many times a tenth the size that is",
                  "Run", "Untracked", "Tracked", "Extra memory", "Report", "Report's memory")
    for mode, (label, count) in RUNS.items():
        sizes = {"tenth": count // 10, "full": count}
        rounds = in_rounds(options.rounds, list(sizes),
                           lambda size: astuple(cost_of(options, mode, sizes[size])))
        tenth, full = ([min(values) for values in zip(*(costs[size] for costs in rounds))]
                       for size in sizes)
        print_row(f"{count:,} {label}", *(
            f"{large:.2f} {unit} ({large / small:.1f}x)" if small > 0 else f"{large:.2f} {unit}"
            for small, large, unit in zip(tenth, full, units)))
