"""The time that Python's frames and objects add, with its own allocator, against memray's."""
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import (Options, Sample, Word, in_rounds, measure, print_heading,
                                print_row, read, scratch, tracking)
from benchmarks.overhead import UNTRACKED, added_share, cell

MODES = ["off", "frames", "sampled", "exact"]


def once(options: Options, python: Path, memray: Path | None, way: str) -> Sample:
    with scratch() as out:
        command: list[Word] = [python]
        if way == "memray":
            command = [f"PYTHONPATH={memray}", python, "-m", "memray", "run", "--quiet", "--native",
                       "--trace-python-allocators", "-o", out / "trace"]
        elif way != UNTRACKED:
            command[:0] = [*tracking(options, out), f"NMT_PYTHON={way}"]
        sample = measure(["env", "PYTHONHASHSEED=0", *command, "records.py"])
        if way in MODES[2:] and not read(options, "detail", out, "--top", 1)["arena_sites"]:
            sys.exit(f"bench: nmt saw no objects of {python}")
        return sample


def main(options: Options) -> None:
    runtimes = options.build / "runtimes"
    pythons = {"Debian's": (Path("/usr/bin/python3"), runtimes / "memray-for-debian"),
               "conda-forge's": (runtimes / "memray-1/bin/python3", runtimes / "memray-1")}
    print_heading("records.py with Python's own allocator: best round; median (lowest-highest)",
                  "Python", *MODES, "memray", "exact's added time, of memray's")
    for name, (python, packages) in pythons.items():
        memray = next(packages.glob("lib/python3*/site-packages"), None)
        if memray is None:
            print(f"bench: {packages} is missing; `make setup-bench` fetches it", file=sys.stderr)
        if not python.exists():
            continue
        ways = MODES if memray is None else [*MODES, "memray"]
        run_once = partial(once, options, python, memray)
        run_once(UNTRACKED)  # warms the page cache
        rounds = in_rounds(options.rounds, [UNTRACKED, *ways], run_once)
        print_row(name, *(cell(rounds, way) for way in ways),
                  *([] if memray is None else [added_share(rounds, "exact", "memray")]))
