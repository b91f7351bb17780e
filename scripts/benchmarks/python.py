"""The time that Python's frames and objects add, with its own allocator, against memray's."""
import sys
from pathlib import Path

from benchmarks.harness import (Options, Sample, Word, in_rounds, measure, print_heading,
                                print_row, read, scratch, tracking)
from benchmarks.overhead import UNTRACKED, added_share, cell

MODES = ["off", "frames", "sampled", "exact"]


def once(options: Options, python: Path, way: str) -> Sample:
    with scratch() as out:
        command: list[Word] = [python]
        if way == "memray":
            command += ["-m", "memray", "run", "--quiet", "--native", "--trace-python-allocators",
                        "-o", out / "trace"]
        elif way != UNTRACKED:
            command[:0] = [*tracking(options, out), f"NMT_PYTHON={way}"]
        sample = measure(["env", "PYTHONHASHSEED=0", *command, "records.py"])
        if way in MODES[2:] and not read(options, "detail", out, "--top", 1)["arena_sites"]:
            sys.exit(f"bench: nmt saw no objects of {python}")
        return sample


def main(options: Options) -> None:
    pythons = {"Debian's": (Path("/usr/bin/python3"), MODES),
               "conda-forge's": (options.build / "runtimes/memray-1/bin/python3",
                                 [*MODES, "memray"])}
    print_heading("records.py with Python's own allocator: best round; median (lowest-highest)",
                  "Python", *MODES, "memray", "exact's added time, of memray's")
    for name, (python, ways) in pythons.items():
        if not python.exists():
            print(f"bench: {python} is missing; `make setup-bench` fetches it", file=sys.stderr)
            continue
        once(options, python, UNTRACKED)  # warms the page cache
        rounds = in_rounds(options.rounds, [UNTRACKED, *ways],
                           lambda way: once(options, python, way))
        print_row(name, *(cell(rounds, way) for way in ways),
                  *([added_share(rounds, "exact", "memray")] if "memray" in ways else []))
