"""Files that earlier versions wrote, of the samples in tests/stored, open whole. Never regenerate
one: a new format version adds its own."""
import json

import pytest

from harness import TESTS, detail, held_by, nmt
from languages import lines

SNAPSHOTS = [TESTS / "stored/snapshot-1.nmt"]
PYTHON_SNAPSHOT = TESTS / "stored/snapshot-2.nmt"  # of sample.py
LEDGERS = sorted((TESTS / "stored").glob("ledger-*.nmt"))


def report(command, file):
    result = nmt(command, file, "--format", "json", status=None)
    return result.returncode, json.loads(result.stdout)


def test_every_version_is_here():
    assert {"snapshot-1.nmt", "ledger-1.nmt", "ledger-2.nmt"} <= \
        {file.name for file in SNAPSHOTS + LEDGERS}


@pytest.mark.parametrize("file", SNAPSHOTS + LEDGERS, ids=lambda file: file.name)
def test_figures(file):
    whole = detail(file)
    live = {category["name"]: category["live_bytes"] for category in whole["categories"]}
    assert (live["cache"], live["pool"]) == (30000, 65536)
    assert whole["total"]["peak_bytes"] == 7000 + 5000 + 30000 + 65536 + 1000000
    assert whole["processes"][0]["command"] == "./sample"
    assert [(site["reserved_bytes"], site["committed_bytes"]) for site in whole["mmap_sites"]
            if site["kind"] == "mmap"] == [(1 << 20, 1 << 16)]
    assert [site["live_bytes"] for site in whole["arena_sites"]] == [123]
    assert len(whole["regions"]) == 2
    assert report("statistics", file)[0] == 0
    nmt("diff", file, file, "--fail-over", "0")


@pytest.mark.parametrize("file", SNAPSHOTS, ids=lambda file: file.name)
def test_names_and_verdicts(file):
    whole = detail(file)
    assert held_by(whole, "keep") == (5000 + 30000 + 65536, 3)
    assert held_by(whole, "lose") == (7000, 10)
    assert held_by(detail(file, "--at-peak"), "borrow") == (1000000, 1)
    assert {"function": "keep", "file": "sample.c", "line": 15}.items() <= \
        whole["sites"][0]["frames"][0].items()
    status, leaks = report("leaks", file)
    assert (status, leaks["total"]["lost_bytes"]) == (1, 7000)


def test_frames_of_python_and_its_pool():
    assert PYTHON_SNAPSHOT.read_bytes()[8] == 2
    whole = detail(PYTHON_SNAPSHOT)
    block, objects = whole["sites"][0], whole["arena_sites"][0]
    assert (block["live_bytes"], lines(block, "python")) == (
        5_000_001, [["keep", "/tmp/sample.py", 6], ["<module>", "/tmp/sample.py", 11]])
    assert (objects["owner"]["line"], objects["estimated"]) == (10, True)
    assert abs(objects["live_bytes"] - 50_000 * 233) < objects["live_error_bytes"] < 2_500_000
    assert whole["mmap_sites"][0]["category"] == "Python objects"
    nmt("diff", PYTHON_SNAPSHOT, PYTHON_SNAPSHOT, "--fail-over", "0", "--with-mappings")
