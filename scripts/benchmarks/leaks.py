"""How long `nmt leaks` pauses a large heap; docs/performance.md has the method."""
import json
import subprocess
import sys
import time

from benchmarks.harness import Options, scratch, tracking

BLOCKS = 10_000_000
LOST_BLOCKS = 1000  # as in big_heap.c


def scan(options: Options, pid: int) -> None:
    start = time.perf_counter()
    result = subprocess.run([str(options.nmt), "leaks", str(pid), "--format", "json"],
                            capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if result.returncode != 1:
        sys.exit(f"bench: nmt leaks ended with {result.returncode}:\n{result.stderr}")
    report = json.loads(result.stdout)
    total = report["total"]
    lost = total["lost_blocks"] + total["indirect_blocks"]
    if not 0.99 * LOST_BLOCKS <= lost <= LOST_BLOCKS:
        sys.exit(f"bench: nmt leaks found {lost} of {LOST_BLOCKS} lost blocks")
    print(f"\nLeak scan of {total['live_bytes'] / 1e9:.2f} GB in {total['live_blocks']:,} blocks: "
          f"paused for {report['scan']['pause_us'] / 1e6:.2f} s, {seconds:.2f} s in all")


def main(options: Options) -> None:
    with scratch() as out:
        command = [*tracking(options, out), str(options.program("big_heap")), str(BLOCKS)]
        with subprocess.Popen(command, text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as host:
            if host.stdout is None or host.stdout.readline() != "ready\n":
                sys.exit("bench: big_heap could not fill its heap")
            scan(options, host.pid)
