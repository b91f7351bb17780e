"""The time to print a large report, and what the frame-text cache saves."""
import re
import sys
from pathlib import Path

from benchmarks.harness import (Options, in_rounds, measure, print_heading, print_row, run,
                                scratch, spread, tracking)

SITES, PATTERNS = 100_000, 34_000
CACHE_SITES, CACHE_PATTERNS = 10_000, 3_000  # without the cache, every frame's text is kept


def check_report(path: Path) -> str:
    sites = frames = with_lines = 0
    source_line = re.compile(rb":\d+\)")
    with path.open("rb") as report:
        for line in report:
            if line.startswith(b"[0x"):
                frames += 1
                with_lines += source_line.search(line) is not None
            else:
                sites += b" type=" in line
    if sites < SITES or with_lines < 0.9 * frames:
        sys.exit(f"bench: the report has {sites} sites, and {with_lines} of its {frames} frames "
                 "have a source line; is libc6-dbg installed?")
    return f"{sites:,} sites, {frames:,} frames, {path.stat().st_size / 1e6:.0f} MB"


def time_detail(options: Options, ledger: Path, text: Path) -> None:
    command = [str(options.nmt), "detail", str(ledger), "--top", str(SITES)]
    run([*command, "-o", text])
    print_heading(f"A detail report from a ledger: {check_report(text)}", "Time", "Peak memory")
    samples = [measure(command, keep_output=False) for _ in range(options.rounds)]
    print_row(spread((sample.seconds for sample in samples), " s"),
              f"{samples[0].resident_mib:.0f} MiB")


def time_cache(options: Options, ledger: Path) -> None:
    ways = ["cached", "uncached"]
    rounds = in_rounds(options.rounds, ways, lambda way: float(
        run([options.program("printer"), ledger, CACHE_SITES, way])))
    print_heading(f"The printer alone, on {CACHE_SITES:,} sites", *ways,
                  "The cache is faster by")
    print_row(*(spread((times[way] for times in rounds), " s") for way in ways),
              spread(times["uncached"] / times["cached"] for times in rounds))


def record(options: Options, out: Path, patterns: int) -> Path:
    run([*tracking(options, out), options.program("patterns"), patterns])
    [ledger] = out.iterdir()
    return ledger


def main(options: Options) -> None:
    with scratch() as folder:
        time_detail(options, record(options, folder / "large", PATTERNS), folder / "report.txt")
        time_cache(options, record(options, folder / "small", CACHE_PATTERNS))
