"""What 1,000 workers wait as they exit under the bare library; docs/performance.md has the
method."""
import resource
import sys
import time

from benchmarks.harness import Options, in_rounds, print_heading, print_row, run, scratch, spread

WORKERS = 1000
WAYS: dict[str, list[str]] = {"at once": [], "one by one": ["queue"]}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(options: Options, way: str) -> tuple[float, float, float]:
    """The longest wait of a worker, that of their parent, and the CPU time in ms for each."""
    with scratch() as out:
        before = children_seconds()
        output = run(["env", f"LD_PRELOAD={options.build / 'libnmt.so'}", f"NMT_OUTPUT={out}",
                      options.program("exit_herd"), WORKERS, *WAYS[way]])
        ended = time.clock_gettime(time.CLOCK_MONOTONIC)
        reports = len(list(out.glob("*.txt")))
    if reports != WORKERS + 1:
        sys.exit(f"bench: {reports} of {WORKERS + 1} processes got a report")
    longest, parent_began = (float(word) for word in output.split())
    return longest, ended - parent_began, (children_seconds() - before) * 1000 / WORKERS


def main(options: Options) -> None:
    print_heading(f"Exits of {WORKERS:,} forked workers, all with reports", "workers exit",
                  "longest wait", "parent's wait", "CPU per worker")
    rounds = in_rounds(options.rounds, list(WAYS), lambda way: measure(options, way))
    for way in WAYS:
        longest, parent, cpu = zip(*(results[way] for results in rounds), strict=True)
        print_row(way, spread(longest, " s"), spread(parent, " s"), spread(cpu, " ms"))
