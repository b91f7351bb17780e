"""The figures equal valgrind's, and those of programs whose answers are known."""
import re

import pytest

from glibc import OLDEST, on_every_glibc, on_glibcs
from harness import TESTS, build, detail, functions, held_by, nmt, preloaded, run

SQL = """
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
INSERT INTO orders SELECT i, printf('c%05d', i * 7919 % 503) FROM n;
CREATE INDEX by_customer ON orders(customer);
SELECT count(*) FROM (SELECT group_concat(id) FROM orders GROUP BY customer);
"""
JQ = '[range(500) | {id: ., name: "item\\(. % 37)"}] | group_by(.name) | tojson | fromjson | length'

COMMANDS = {
    "sqlite3": lambda: ("sqlite3", "-init", "/dev/null", ":memory:", SQL),
    "jq": lambda: ("jq", "-n", JQ),
    "c++": lambda: (build("programs/word_index.cc"),),
}
every_command = pytest.mark.parametrize("name", COMMANDS)


def valgrind(tool, command):
    flags = ["--dhat-out-file=dhat.json"] if tool == "dhat" else ["--undef-value-errors=no"]
    return run("valgrind", f"--tool={tool}", "--run-libc-freeres=no", "--run-cxx-freeres=no",
               *flags, *command)


def numbers(pattern, log):
    return tuple(map(int, re.search(pattern, log.replace(",", "")).groups()))


@every_command
def test_live_and_total_equal_memcheck(name):
    command = COMMANDS[name]()
    oracle = valgrind("memcheck", command)
    assert nmt("run", "-o", "out", "--", *command).stdout == oracle.stdout

    report = detail("out")
    total = report["total"]
    assert (total["live_bytes"], total["live_blocks"]) == numbers(
        r"in use at exit: (\d+) bytes in (\d+) blocks", oracle.stderr)
    assert (total["allocated_blocks"], total["allocated_bytes"]) == numbers(
        r"total heap usage: (\d+) allocs \d+ frees (\d+) bytes", oracle.stderr)
    for key in ("live_bytes", "live_blocks", "allocated_bytes", "allocated_blocks"):
        assert sum(site[key] for site in report["sites"]) == total[key]


@on_glibcs(OLDEST, "2.34")  # valgrind needs the loader's symbols, which Debian's lack
def test_so_they_do_on_an_older_glibc():
    test_live_and_total_equal_memcheck("c++")


@every_command
def test_peak_equals_dhat(name):
    command = COMMANDS[name]()
    peak = numbers(r"At t-gmax: (\d+) bytes in (\d+) blocks", valgrind("dhat", command).stderr)
    preloaded(*command)

    report = detail("out", "--at-peak")
    assert (report["total"]["peak_bytes"], report["total"]["peak_blocks"]) == peak
    assert sum(site["live_bytes"] for site in report["sites"]) == peak[0]


PHASES = {  # blocks of 1,000 bytes in each thread: at the peak, and at the end
    "before_peak": (0, 0),
    "across_peak": (500, 100),
    "during_peak": (4000, 0),
    "after_peak": (0, 3000),
}


@on_every_glibc
def test_at_peak_is_exact_with_one_thread():
    preloaded(build("programs/peak_phases.c"), 0)
    peak, end = detail("out", "--at-peak"), detail("out")

    assert (end["total"]["peak_bytes"], end["total"]["peak_error_bytes"]) == (4_500_000, 0)
    assert [category["live_bytes"] for category in peak["categories"]] == [4_500_000]
    for function, (at_peak, at_end) in PHASES.items():
        assert held_by(peak, function) == (1000 * at_peak, at_peak)
        assert held_by(end, function) == (1000 * at_end, at_end)


@on_every_glibc
def test_at_peak_is_within_its_stated_bound_with_many_threads():
    threads = 8
    preloaded(build("programs/peak_phases.c"), threads)
    peak, end = detail("out", "--at-peak"), detail("out")

    bound = end["total"]["peak_error_bytes"]
    for_threads = sum(site["allocated_bytes"] for site in end["sites"]
                      if functions(site)[0] not in PHASES)  # what pthread_create allocated
    true_peak = threads * 4_500_000 + for_threads
    assert abs(end["total"]["peak_bytes"] - true_peak) <= bound <= true_peak / 10
    for function, (at_peak, at_end) in PHASES.items():
        assert abs(held_by(peak, function)[0] - threads * 1000 * at_peak) <= bound
        assert held_by(end, function) == (threads * 1000 * at_end, threads * at_end)


@pytest.mark.full
def test_java_deflaters_show_under_libz():
    result = nmt("run", "-o", "out", "--", "java", TESTS / "jobs/ZipLeak.java")
    assert result.stdout == "ready\n"

    sites = [site for site in detail("out")["sites"] if "deflateInit2_" in functions(site)]
    assert sum(site["live_bytes"] for site in sites) == 53_619_200
    assert {site["category"] for site in sites} == {"libz.so.1"}
