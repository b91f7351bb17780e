"""The time that a diff gives for a baseline whose process has ended."""
import os
import re
import struct
from pathlib import Path

import pytest

from harness import build, detail, nmt, run
from processes import both_ways, leave_killed, ledgers, tracked

STARTED_OFFSET = 32  # in the header; the time of the end follows
NOON = 981_201_600  # 2001-02-03 12:00:00 UTC
NS = 10**9


def backdate(ledger, started, ended):
    with open(ledger, "r+b") as file:
        file.seek(STARTED_OFFSET)
        file.write(struct.pack("QQ", started * NS, ended * NS))


def date_of(baseline):
    report = nmt("diff", baseline, baseline, env={"TZ": "UTC"}).stdout
    return re.search(r"as of (\S+ [\d:]+)", report)[1]


@both_ways
def test_a_raw_ledger_dates_from_the_exit(way):
    run(*tracked(way, build("programs/live/idle.c")), env={"NMT_AT_EXIT": "raw"})
    ledger, = Path("out").glob("*.nmt")
    backdate(ledger, NOON - 60, NOON)
    nmt("baseline", ledger, "-o", "snapshot.nmt")
    assert {date_of(target) for target in (ledger, "out", "snapshot.nmt")} == \
        {"2001-02-03 12:00:00"}
    assert detail(ledger)["processes"][0]["taken_ms"] == NOON * 1000


@pytest.mark.parametrize("seen, expected", [(NOON + 30, "12:00:30"), (0, "12:00:00")])
def test_a_killed_process_dates_from_when_it_was_last_seen(seen, expected):
    pid = leave_killed()
    ledger, = ledgers()
    backdate(ledger, NOON, 0)
    os.utime(ledger, (seen, seen))
    assert date_of(ledger) == date_of(pid) == f"2001-02-03 {expected}"
