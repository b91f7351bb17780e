"""Reading a process while it runs: idle, in a container, and busy on many threads."""
import json
import os
from pathlib import Path

import pytest

from harness import build, detail, functions, held_by, nmt
from processes import (UNSHARE, both_ways, children_of, eventually, require_namespaces, started,
                       state_of, tracked)

# As in exchange.c.
THREADS, SLOTS, BLOCK = 8, 64, 1001
FREED_MEANWHILE = 1000


def host_under(pid, name):
    """The process itself, or the first of its descendants, that runs the program `name`."""
    if Path(f"/proc/{pid}/comm").read_text().strip() == name:
        return pid
    return next(filter(None, (host_under(child, name) for child in children_of(pid))), None)


def check_idle_host(pid, path):
    report = detail(pid)
    assert [process["state"] for process in report["processes"]] == ["running"]
    assert held_by(report, "hold_while_idle") == (100_000, 100)
    frame, caller = report["sites"][0]["frames"][:2]
    assert (frame["module"], Path(frame["file"]).name, frame["line"]) == (str(path), "idle.c", 9)
    assert caller["function"] == "main"
    assert "hold_while_idle+0x" in nmt("detail", pid).stdout

    summary = nmt("summary", pid, "--scale", "B").stdout
    assert "still running" in summary and "malloc: 100000B #100" in summary
    statistics = json.loads(nmt("statistics", pid, "--format", "json").stdout)
    assert sum(depth["allocated_blocks"] for depth in statistics["depths"]) == 100
    assert "Stack depth:" in nmt("statistics", pid).stdout


def switches(pid):
    return [line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "ctxt" in line]


@both_ways
def test_an_idle_process_is_read_without_waking_it(way):
    program = build("programs/live/idle.c")
    with started(*tracked(way, program)) as process:
        assert process.stdout.readline() == "ready\n"
        pid = host_under(process.pid, "idle")
        eventually(lambda: state_of(pid) == "S")
        detail(pid)  # by the end of which the kernel has counted the switch to sleep
        before = switches(pid)
        check_idle_host(pid, program)
        assert switches(pid) == before
        process.stdin.close()
        assert process.wait() == 0


@both_ways
@pytest.mark.parametrize("outside", ["nothing", "another program"])
def test_a_process_in_a_container_is_read_from_outside(way, outside, monkeypatch):
    require_namespaces()
    monkeypatch.delenv("NMT_LEDGER_DIR")
    inside = Path("image/idle").resolve()
    inside.parent.mkdir()
    if outside == "another program":
        inside.write_bytes(build("programs/live/exchange.c").read_bytes())
    setup = ('mount -t tmpfs shm /dev/shm && mount -t tmpfs image image && cp "$0" image && '
             'exec "$@"')
    with started(*UNSHARE, "sh", "-c", setup, build("programs/live/idle.c"),
                 *tracked(way, inside)) as process:
        assert process.stdout.readline() == "ready\n"
        pid = host_under(process.pid, "idle")
        for namespace in ("pid", "mnt"):
            assert os.readlink(f"/proc/{pid}/ns/{namespace}") != \
                os.readlink(f"/proc/self/ns/{namespace}")
        assert inside.exists() == (outside != "nothing")
        check_idle_host(pid, inside)


def test_a_busy_process_never_shows_a_negative_or_torn_figure():
    with started(*tracked("bare", "nice", build("programs/live/exchange.c"))) as process:
        assert process.stdout.readline() == "ready\n"
        eventually(lambda: held_by(detail(process.pid), "exchange_blocks")[1] > 0)
        counts = [0]
        for _ in range(60):
            report = detail(process.pid)
            site, = [site for site in report["sites"] if functions(site)[0] == "exchange_blocks"]
            assert site["live_bytes"] == site["live_blocks"] * BLOCK
            assert site["allocated_bytes"] == site["allocated_blocks"] * BLOCK
            # Blocks that are freed while the counters are read may still show as live.
            assert 0 <= site["live_blocks"] <= SLOTS + THREADS + FREED_MEANWHILE
            assert site["allocated_blocks"] >= counts[-1]
            counts.append(site["allocated_blocks"])
            for key in ("live_bytes", "live_blocks", "allocated_bytes", "allocated_blocks"):
                assert report["total"][key] == sum(site[key] for site in report["sites"])
            assert report["total"]["peak_bytes"] >= report["total"]["live_bytes"]
        assert counts[-1] > counts[1]
        process.stdin.close()
        assert process.wait() == 0
    assert held_by(detail("out"), "exchange_blocks") == (SLOTS * BLOCK, SLOTS)
