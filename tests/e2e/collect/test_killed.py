"""Ledgers outlast SIGKILL, stay within their bounds, and are read only by the right people."""
import json
import os
import random
import signal
import struct
import time
from pathlib import Path

import pytest

from harness import build, detail, held_by, nmt, run
from processes import (AS_NOBODY, NOBODY, UNSHARE, both_ways, children_of, eventually, family,
                       leave_killed, ledgers, listed, needs_root, public_folder,
                       require_namespaces, started, state_of, states, tracked)

KEPT_LEDGERS = 32
KEPT_BYTES = 32 << 20


@both_ways
def test_killed_group_is_listed_and_readable(way):
    with started(*tracked(way, family(), "wait")) as process:
        pid = int(process.stdout.readline())
        assert [(row["pid"], row["state"]) for row in listed()] == [(pid, "running")]
        assert states(detail(pid)) == ["running"]
    eventually(lambda: state_of(pid) in "XZ")
    [row] = listed()
    assert (row["pid"], row["state"], row["command"]) == (pid, "ended", f"{family()} wait")
    assert row["live_bytes"] == detail(pid)["total"]["live_bytes"]
    assert nmt("ps").stdout.splitlines()[1].split()[:2] == [str(pid), "killed"]
    assert held_by(detail(pid), "in_parent") == (1000, 1)
    assert "ended without exiting" in nmt("detail", pid).stdout


def test_ledger_opens_after_a_kill_at_any_instant():
    program = build("programs/processes/steady.c")
    instants = random.Random(1)
    counters = Path("counters")

    def returned():
        return sum(struct.unpack("2Q", counters.read_bytes()))

    for attempt in range(200):
        counters.write_bytes(bytes(16))
        with started(*tracked("bare", program, counters)) as process:
            # One in four lands around the start; the rest, among the allocations.
            if attempt % 4 != 0:
                eventually(returned)
            time.sleep(instants.uniform(0, 0.004))
        if returned() == 0 and not ledgers():
            continue
        summary = json.loads(nmt("summary", process.pid, "--format", "json").stdout)
        assert states(summary) == ["ended"]
        # Each thread may be inside a call, and starting the second takes a block.
        assert 0 <= summary["total"]["live_blocks"] - returned() <= 3, attempt
        if attempt % 20 == 1:
            size, blocks = held_by(detail(process.pid), "hold")
            assert size == 24 * blocks and 0 <= blocks - returned() <= 2
        ledgers()[0].unlink()


@both_ways
def test_dead_ledgers_are_bounded_in_count(way):
    run(*tracked(way, family(), "kill-many"))
    assert len(ledgers()) == KEPT_LEDGERS
    assert held_by(detail("out"), "in_child") == (50 * 2000, 50)


def test_dead_ledgers_are_bounded_when_nothing_ever_exits():
    pids = [leave_killed() for _ in range(KEPT_LEDGERS + 5)]
    assert len(ledgers()) <= KEPT_LEDGERS + 1
    assert states(detail(pids[-1])) == ["ended"]
    for pid in pids:
        assert [*Path("ledgers").glob(f"nmt-{pid}-*"), *Path("out").glob(f"*-{pid}-*.txt")]


@both_ways
def test_dead_ledgers_are_bounded_in_size(way):
    for _ in range(4):
        leave_killed()
    for ledger in ledgers():
        with ledger.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, 12 << 20)
    run(*tracked(way, "true"))
    assert 0 < sum(ledger.stat().st_blocks * 512 for ledger in ledgers()) <= KEPT_BYTES


def test_old_process_that_was_just_killed_is_not_the_first_to_be_pruned():
    with started(*tracked("bare", family(), "wait")) as process:
        pid = int(process.stdout.readline())
        run(*tracked("run", family(), "kill-many"))
        run(*tracked("run", "true"))
    run(*tracked("bare", "true"))
    assert held_by(detail(pid), "in_parent") == (1000, 1)


def test_pruning_takes_stale_supervisor_files_and_nothing_foreign():
    foreign = [Path("ledgers", name) for name in ["notes", "nmt-1.supervisor.bak", "nmt-1.ledger"]]
    for file in [*foreign, Path("ledgers/nmt-1.supervisor")]:
        file.write_text("")
    run(*tracked("run", "true"))
    assert sorted(Path("ledgers").iterdir()) == sorted(foreign)


def test_pruning_takes_a_ledger_that_was_never_finished():
    old, new = (Path(f"ledgers/nmt-{pid}-0-1-1-1.ledger.part") for pid in [1, 2])
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    run(*tracked("run", "true"))
    assert list(Path("ledgers").iterdir()) == [new]


def test_ledger_is_private_whatever_the_umask():
    leave_killed(umask=0)
    assert [ledger.stat().st_mode & 0o777 for ledger in ledgers()] == [0o600]


@needs_root
def test_other_users_ledgers_are_not_read():
    with public_folder() as folder:
        options = {"env": {"NMT_LEDGER_DIR": folder / "ledgers"}, "cwd": folder, **AS_NOBODY}
        pid = leave_killed(env={**os.environ, **options["env"]})
        [ledger] = ledgers(folder / "ledgers")
        assert "Permission denied" in run(folder / "nmt", "detail", pid, status=2, **options).stderr
        ledger.chmod(0o644)
        assert "belongs to user 0" in run(folder / "nmt", "detail", pid, status=2, **options).stderr
        assert len(run(folder / "nmt", "ps", **options).stdout.splitlines()) == 1
        os.chown(ledger, NOBODY, NOBODY)
        assert [row["uid"] for row in listed("--ledger-dir", folder / "ledgers")] == [NOBODY]


@pytest.mark.parametrize("plant", [
    os.symlink, os.link, lambda _, path: os.mkfifo(path)], ids=["symlink", "hard link", "fifo"])
def test_links_and_special_files_are_not_taken_for_ledgers(plant):
    pid = leave_killed()
    [ledger] = ledgers()
    moved = ledger.rename("moved").resolve()
    plant(moved, ledger)
    assert "not taken for a ledger" in nmt("detail", pid, status=2).stderr
    assert "not taken for a ledger" in nmt("collect", ledger, status=2).stderr
    assert listed() == []
    assert states(detail(moved)) == ["ended"]


def test_damaged_ledger_does_not_hide_the_others():
    leave_killed()
    [damaged] = ledgers()
    os.truncate(damaged, 100)
    pid = leave_killed()
    assert [row["pid"] for row in listed()] == [pid]
    assert damaged.name in nmt("ps").stderr


def test_reused_pid_is_not_the_old_process():
    require_namespaces()
    # In a pid namespace of our own we can choose the next id. Start times count in 10 ms.
    bare = " ".join(tracked("bare", str(family())))
    body = f"""
        reuse() {{ sleep 0.03; echo 99 >/proc/sys/kernel/ns_last_pid; }}
        mkfifo in said; exec 3<>in 4<>said
        reuse; {bare} wait <&3 >&4 & read old <&4; kill -9 $old; wait
        reuse; sleep 60 & echo $old $!
        "$0" detail 100; echo $?; kill -9 100; wait
        reuse; {bare} wait again <&3 >&4 & read new <&4
        "$0" ps --format json >both; "$0" detail 100 --format json >new
    """
    result = run(*UNSHARE, "sh", "-c", body, tracked("run")[0])
    assert result.stdout.split() == ["100", "100", "2"]
    assert "another process that had this id" in result.stderr
    rows = json.loads(Path("both").read_text())["processes"]
    assert [(row["pid"], row["state"]) for row in rows] == [(100, "ended"), (100, "running")]
    [process] = json.loads(Path("new").read_text())["processes"]
    assert (process["state"], process["command"]) == ("running", f"{family()} wait again")


def test_live_process_is_found_in_any_ledger_folder_and_a_dead_one_where_it_is():
    with started(*tracked("bare", family(), "wait")) as process:
        pid = int(process.stdout.readline())
        nmt("summary", pid, "--ledger-dir", ".")
    assert "no ledger" in nmt("summary", pid, "--ledger-dir", ".", status=2).stderr
    nmt("summary", pid, "--ledger-dir", "ledgers", env={"NMT_LEDGER_DIR": "."})


@pytest.mark.parametrize("private_folder", [False, True])
def test_process_in_a_container_is_read_from_outside(private_folder):
    require_namespaces()
    setup = "mount -t tmpfs none ledgers && " if private_folder else ""
    with started(*UNSHARE, "sh", "-c", setup + 'exec "$@"', "sh",
                 *tracked("bare", family(), "wait")) as process:
        assert process.stdout.readline() == "1\n"
        [pid] = children_of(process.pid)
        assert held_by(detail(pid), "in_parent") == (1000, 1)
        assert states(detail(pid)) == ["running"]
        assert [row["pid"] for row in listed()] == ([] if private_folder else [pid])
        os.kill(pid, signal.SIGKILL)
        process.wait()
    assert [row["state"] for row in listed()] == ([] if private_folder else ["ended"])
