"""How long `nmt leaks` pauses a large heap, and many sites; docs/performance.md has the method."""
import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import Options, scratch, tracking

BLOCKS = 10_000_000
LOST_BLOCKS = 1000  # as in big_heap.c
SITES, SCANS = 200_000, 5


@contextlib.contextmanager
def waiting(options: Options, program: str, *arguments: object) -> Iterator[int]:
    with scratch() as out:
        command = [*tracking(options, out), str(options.program(program)), *map(str, arguments)]
        with subprocess.Popen(command, text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as host:
            if host.stdout is None or host.stdout.readline() != "ready\n":
                sys.exit(f"bench: {program} did not get ready")
            yield host.pid


def scan(options: Options, pid: int, status: int) -> Any:
    command = [str(options.nmt), "leaks", str(pid), "--format", "json", "--top", "10"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != status:
        sys.exit(f"bench: nmt leaks ended with {result.returncode}:\n{result.stderr}")
    return json.loads(result.stdout)


def large_heap(options: Options) -> None:
    with waiting(options, "big_heap", BLOCKS) as pid:
        start = time.perf_counter()
        report = scan(options, pid, 1)
        seconds = time.perf_counter() - start
    total = report["total"]
    lost = total["lost_blocks"] + total["indirect_blocks"]
    if not 0.99 * LOST_BLOCKS <= lost <= LOST_BLOCKS:
        sys.exit(f"bench: nmt leaks found {lost} of {LOST_BLOCKS} lost blocks")
    print(f"\nLeak scan of {total['live_bytes'] / 1e9:.2f} GB in {total['live_blocks']:,} blocks: "
          f"paused for {report['scan']['pause_us'] / 1e6:.2f} s, {seconds:.2f} s in all")


def many_sites(options: Options) -> None:
    with waiting(options, "scale", "empty", SITES) as pid:
        reports = [scan(options, pid, 0) for _ in range(SCANS)]
    if reports[0]["total"]["allocated_blocks"] < SITES:
        sys.exit("bench: scale was not tracked")
    pauses = [report["scan"]["pause_us"] / 1e3 for report in reports]
    print(f"Leak scan of {SITES:,} sites and an empty heap: paused for "
          f"{statistics.median(pauses):.1f} ms, and at most {max(pauses):.1f} ms in {SCANS} scans")


def main(options: Options) -> None:
    large_heap(options)
    many_sites(options)
