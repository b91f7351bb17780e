"""The throughput of a real server that is tracked, with a report every 5 seconds."""
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import (Options, in_rounds, print_heading, print_row, require, run,
                                scratch, spread, started, tracking)

TESTS = ["set", "get", "lpush", "lpop"]
SECONDS = 11  # of each run, which so spans two reports
TRIAL_REQUESTS = 25_000
START_SECONDS = 10


def drive(socket: Path, requests: int) -> float:
    deadline = time.monotonic() + START_SECONDS
    while not socket.exists():
        if time.monotonic() > deadline:
            sys.exit(f"bench: redis-server did not start within {START_SECONDS} s")
        time.sleep(0.05)
    start = time.perf_counter()
    run(["redis-benchmark", "-s", socket, "-t", ",".join(TESTS), "-r", 100_000, "-n", requests,
         "--csv"])
    return len(TESTS) * requests / (time.perf_counter() - start)


def throughput(options: Options, way: str, requests: int) -> float:
    with scratch() as folder:
        socket, out = folder / "socket", folder / "out"
        launcher = [*tracking(options, out), "NMT_INTERVAL=5s"] if way == "nmt" else []
        with started([*launcher, "redis-server", "--port", 0, "--unixsocket", socket,
                      "--save", "", "--dir", folder]):
            rate = drive(socket, requests)
            if way == "nmt" and not any(out.rglob("*.txt")):
                sys.exit("bench: no periodic report of redis-server was written")
        return rate


def main(options: Options) -> None:
    require("redis-server", "redis-benchmark")
    ways = ["untracked", "nmt"]
    requests = int(throughput(options, "untracked", TRIAL_REQUESTS) * SECONDS / len(TESTS))
    rounds = in_rounds(options.rounds, ways, lambda way: throughput(options, way, requests))
    print_heading("redis-benchmark, with a report every 5 s", *ways, "Throughput kept")
    print_row(*(f"{median(rates[way] for rates in rounds):,.0f}/s" for way in ways),
              spread((100 * rates["nmt"] / rates["untracked"] for rates in rounds), "%", 1))
