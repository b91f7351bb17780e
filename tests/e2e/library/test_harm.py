"""The host's shared memory and locked memory are the host's."""
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import build, nmt, preloaded, run
from processes import AS_NOBODY, needs_root, public_folder, tracked

MIB = 1 << 20
CURRENT, FUTURE, ON_FAULT = 1, 2, 4


def in_small_shm(*command, size=64 * MIB, setup="true", env=None):
    """Runs a command with a /dev/shm of its own, as the default ledger folder."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    if run(*unshare, "mount", "-t", "tmpfs", "none", "/dev/shm", status=None).returncode != 0:
        pytest.skip("may not mount a tmpfs")
    script = f'mount -t tmpfs -o size={size} none /dev/shm && {setup} && exec "$@"'
    return run(*unshare, "sh", "-c", script, "sh", *command,
               env={"NMT_LEDGER_DIR": "", "NMT_AT_EXIT": "raw", **(env or {})})


def grow(way, workers, levels, tracker="run", **options):
    """Returns the storage that all ledgers had together."""
    host = build("programs/harm/shared_memory.c")
    return int(in_small_shm(*tracked(tracker, host, way, workers, levels), **options).stdout)


def statistics(folder="out"):
    return json.loads(nmt("statistics", folder, "--format", "json").stdout)


def notes(folder="out"):
    return {note["code"] for note in statistics(folder)["notes"]}


def fill(size, name="filler"):
    return f"head -c {size} /dev/zero > /dev/shm/{name}"


@pytest.mark.parametrize("tracker, way, workers, levels", [
    ("bare", "plain", 1, 16), ("run", "plain", 40, 11), ("run", "seccomp", 40, 10),
    ("run", "chroot", 40, 10)])
def test_ledgers_keep_to_a_quarter_and_say_what_they_dropped(tracker, way, workers, levels):
    assert 0 < grow(way, workers, levels, tracker, size=16 * MIB) <= 4 * MIB
    report = statistics()
    assert "no_room" in notes() and len(report["processes"]) == workers + 1
    assert report["total"]["allocated_blocks"] >= workers << levels


@pytest.mark.parametrize("way", ["plain", "seccomp", "chroot"])
@pytest.mark.parametrize("size", [512 * MIB, 65536 * MIB])
def test_nothing_is_dropped_where_there_is_room(way, size):
    grow(way, 2, 13, size=size)
    assert not notes() & {"no_room", "untracked_children"}


def test_the_hosts_own_files_do_not_count_as_ledgers():
    assert MIB < grow("plain", 1, 15, setup=fill(32 * MIB))
    assert "no_room" not in notes()


def test_ledgers_of_others_count():
    other = fill(3 * MIB, "nmt-1-0-0-0-1.ledger.part")
    assert 3 * MIB < grow("plain", 4, 12, size=16 * MIB, setup=other) <= 4 * MIB


def test_the_last_pages_are_the_hosts():
    assert 0 < grow("plain", 4, 12, size=16 * MIB, setup=fill(14 * MIB)) <= MIB


def test_workers_that_find_no_room_are_counted():
    assert grow("plain", 100, 0, size=2 * MIB) <= MIB // 2
    report = statistics()
    assert 1 < len(report["processes"]) < 101 and "untracked_children" in notes()


def test_a_process_that_finds_no_room_says_why():
    result = in_small_shm(*tracked("bare", "echo", "fine"), size=MIB, setup=fill(MIB - 65536))
    assert result.stdout == "fine\n" and "their quarter" in result.stderr


def test_a_named_folder_has_no_quota():
    assert grow("plain", 1, 14, size=8 * MIB, env={"NMT_LEDGER_DIR": "/dev/shm/own"}) == 0
    assert "no_room" not in notes()


def test_a_start_looks_at_no_ledger_while_there_is_room():
    if run("strace", "-o", "trace", "true", status=None).returncode != 0:
        pytest.skip("may not trace")
    setup = "for i in $(seq 1000); do echo > /dev/shm/nmt-$i-0-0-0-1.ledger; done"
    in_small_shm("strace", "-o", "trace", *tracked("bare", "true"), setup=setup,
                 env={"NMT_RUN": 1})
    assert len(Path("trace").read_text().splitlines()) < 400 and statistics()["processes"]


@needs_root
@pytest.mark.parametrize("flags, when", [
    (CURRENT | FUTURE, "early"), (CURRENT | FUTURE, "late"), (CURRENT | FUTURE, "syscall"),
    (CURRENT | FUTURE, "seccomp"), (CURRENT | FUTURE, "too_much"), (CURRENT, "late"),
    (FUTURE, "early"), (CURRENT | FUTURE | ON_FAULT, "late"), (FUTURE | ON_FAULT, "early"),
    (CURRENT | FUTURE, "as_root"), (CURRENT | FUTURE, "no_ptrace"), (CURRENT, "no_ptrace"),
    (FUTURE, "no_open"), (CURRENT | FUTURE, "no_open"), (CURRENT | FUTURE, "no_open_locked_twice")])
def test_tracker_takes_no_locked_memory(flags, when):
    user = {} if when == "as_root" else AS_NOBODY
    with public_folder() as folder:
        host = shutil.copy(build("programs/harm/locked.c"), folder), flags, when
        options = {"cwd": folder, **user,
                   "env": {"NMT_LEDGER_DIR": folder / "ledgers", "NMT_AT_EXIT": "raw"}}
        limit = "prlimit", f"--memlock={8 * MIB if user else 65536}"
        untracked = int(run(*limit, *host, **options).stdout)
        locked = int(run(*limit, *tracked("run", *host, tools=folder), **options).stdout)
        # The loader takes a few pages more for one more library.
        assert untracked - 8 <= locked <= untracked + 32
        figures = statistics(folder / "out")
        assert figures["total"]["live_blocks"] == 4001  # with the buffer of stdout
        assert not notes(folder / "out") & {"no_room", "dropped_blocks"}


@needs_root
@pytest.mark.parametrize("when", ["no_munlock", "no_long_munlock"])
def test_a_filter_that_forbids_unlocking_kills_no_host(when):
    host = build("programs/harm/locked.c"), CURRENT | FUTURE, when
    assert int(run(*tracked("run", *host)).stdout) > 4000


@pytest.mark.parametrize("limit", ["idle:1,5G", "1,5G", "1,000,000", "idle:1,000,000",
                                   "a:1M,idle:2,5 GiB:oom"])
def test_comma_inside_a_limit_is_refused(limit):
    assert "write 1.5G for 1,5G" in nmt("run", "--limit", limit, "--", "true", status=125).stderr
    result = preloaded("echo", "fine", env={"NMT_LIMIT": limit})
    assert result.stdout == "fine\n" and "ambiguous" in result.stderr


@pytest.mark.parametrize("limit", ["idle:1B,5G", "idle:1, 5G", "idle:1,7zip:5G", "5G,idle:1"])
def test_comma_between_rules_is_accepted(limit):
    assert nmt("run", "--limit", limit, "--", "echo", "fine").stdout == "fine\n"
