"""Measures how long `nmt leaks` pauses a large heap; docs/leaks.md has the method."""
import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOST_BLOCKS = 1000  # as in big_heap.c


def scan(build: Path, pid: int) -> None:
    start = time.perf_counter()
    result = subprocess.run([str(build / "nmt"), "leaks", str(pid), "--format", "json"],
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=10_000_000, help="(default: 10000000)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", metavar="FOLDER")
    options = parser.parse_args()
    build = options.build.resolve()
    with tempfile.TemporaryDirectory(prefix="nmt-bench-") as out:
        variables = {"LD_PRELOAD": str(build / "libnmt.so"), "NMT_OUTPUT": out,
                     "NMT_AT_EXIT": "raw"}
        with subprocess.Popen([str(build / "bench/big_heap"), str(options.blocks)], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env={**os.environ, **variables}) as host:
            if host.stdout is None or host.stdout.readline() != "ready\n":
                sys.exit("bench: big_heap could not fill its heap")
            scan(build, host.pid)


if __name__ == "__main__":
    main()
