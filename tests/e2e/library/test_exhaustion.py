"""Whatever the tracker runs out of, the host runs on, and the report is right or says why not."""
import json
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import LIBRARY, build, functions, nmt, run

LEVELS = 14
STACKS = 2 ** LEVELS
TRACKING = [f"LD_PRELOAD={LIBRARY}", "NMT_OUTPUT=out", "NMT_AT_EXIT=raw"]


def host(levels=LEVELS):
    return build("programs/many_stacks.c"), levels


def check_figures(figures, stacks):
    """Returns the codes of the notes."""
    total, events = figures["total"], figures["events"]
    notes = {note["code"] for note in figures["notes"]} - {"unnamed_frames"}

    assert total["allocated_blocks"] + events["dropped_blocks"] == 2 * stacks
    assert total["allocated_bytes"] + events["dropped_bytes"] == 3050 * stacks
    assert total["live_bytes"] == 3000 * total["live_blocks"]
    freed = total["allocated_blocks"] - total["live_blocks"]
    assert total["allocated_bytes"] - total["live_bytes"] == 50 * freed and freed <= stacks
    assert total["live_blocks"] <= stacks

    without_stack = figures["truncated"]["no_room"]["allocated_blocks"]
    assert ("dropped_blocks" in notes) == (events["dropped_blocks"] > 0)
    assert ("no_room" in notes) == (without_stack > 0)
    assert "spilled_updates" not in notes
    if "dropped_blocks" not in notes:
        assert total["peak_bytes"] == 3000 * stacks + 50
    if not notes:
        assert figures["tables"]["stacks"] == 2 * stacks
    return notes


def unfinished_bytes(ledger):
    offset, used = struct.unpack_from("<IQ", ledger, 12)
    unfinished = 0
    while offset < used:
        size, kind = struct.unpack_from("<II", ledger, offset)
        unfinished += size if kind == 0 else 0
        offset += size
    return unfinished


def check(result, levels=LEVELS):
    """Returns the codes of the notes, or "not_tracking"."""
    assert result.stdout == "done\n"
    if result.stderr.startswith("nmt: not tracking "):
        assert result.stderr.count("\n") == 1 and not os.listdir("ledgers")
        return {"not_tracking"}
    assert result.stderr == ""
    notes = check_figures(json.loads(nmt("statistics", "out", "--format", "json").stdout),
                          2 ** levels)
    # What does not fit uses up nothing. The end of a segment may be padding.
    (ledger,) = Path("out").glob("*.nmt")
    assert unfinished_bytes(ledger.read_bytes()) < 32 << 10
    shutil.rmtree("out")
    return notes


def traced(call, levels, *flags):
    variables = [word for variable in TRACKING for word in ("-E", variable)]
    return run("strace", "-o", "trace", "-e", f"trace={call}", *flags, *variables, *host(levels))


def own_calls(call, levels=LEVELS):
    """The numbers, from 1, of the calls that the tracker makes. Its first mmap is the ledger's."""
    if run("strace", "-o", "trace", "true", status=None).returncode != 0:
        pytest.skip("may not trace")
    assert check(traced(call, levels), levels) == set()
    lines = [line for line in Path("trace").read_text().splitlines() if line.startswith(call)]
    first = next(i for i, line in enumerate(lines) if "MAP_SHARED" in line) if call == "mmap" else 0
    return list(range(first + 1, len(lines) + 1))


def failing(call, when, levels=LEVELS, error="ENOMEM"):
    return check(traced(call, levels, "-e", f"inject={call}:error={error}:when={when}"), levels)


@pytest.mark.parametrize("call", [
    "mmap", "mremap", pytest.param("madvise", marks=pytest.mark.full)])
def test_each_request_fails_once(call):
    numbers = own_calls(call)
    assert len(numbers) >= 2
    for number in numbers:
        failing(call, number)


@pytest.mark.parametrize("call, expected", [
    ("mmap", {"not_tracking", "dropped_blocks"}),
    ("mremap", {"no_room"}),
    ("madvise", {"not_tracking", "no_room"}),
])
def test_requests_fail_for_good(call, expected):
    """Each later allocation asks again, and strace makes that slow. So each run has the smallest
    host that goes on to make further requests."""
    numbers = own_calls(call)
    smaller = {levels: own_calls(call, levels) for levels in (8, 12)}
    notes = set()

    for number in {*numbers[:2], numbers[len(numbers) // 2], numbers[-1]}:
        levels = next((levels for levels in smaller if number + 2 in smaller[levels]), LEVELS)
        notes |= failing(call, f"{number}+", levels)
    assert notes >= expected


def test_each_late_table_may_be_the_first_to_find_no_memory():
    numbers = own_calls("mmap")
    late = numbers[len(numbers) // 2 + 1:]
    assert "no_room" in set().union(*(failing("mmap", f"{number}+") for number in late))


def test_kernel_without_the_newer_advice():
    own_calls("madvise")
    assert failing("madvise", "1+", error="EINVAL") == set()


@pytest.mark.parametrize("room, expected", [
    (0, "dropped_blocks"), (2500, "dropped_blocks"), (32_000, None)])
def test_address_space_limit(room, expected):
    notes = check(run("env", *TRACKING, *host(), room))
    assert expected in notes if expected else not notes


@pytest.mark.parametrize("size, expected", [
    (0, "not_tracking"), (5000, "not_tracking"), (8192, "no_room"), (100_000, "no_room"),
    (1 << 20, "no_room"), (64 << 20, None)])
def test_file_size_limit(size, expected):
    notes = check(run("prlimit", f"--fsize={size}", "env", *TRACKING, *host()))
    assert expected in notes if expected else not notes


def on_tmpfs(kilobytes, *command, filled=0):
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    if run(*unshare, "mount", "-t", "tmpfs", "none", "ledgers", status=None).returncode != 0:
        pytest.skip("may not mount a tmpfs")
    script = (f"mount -t tmpfs -o size={kilobytes}k none ledgers && "
              f'head -c {filled}k /dev/zero > ledgers/filler && exec "$@"')
    return run(*unshare, "sh", "-c", script, "sh", *command)


@pytest.mark.parametrize("free, expected", [
    (0, "not_tracking"), (4, "not_tracking"), (8, "no_room"), (200, "no_room"), (1500, "no_room")])
def test_small_tmpfs(free, expected):
    assert expected in check(on_tmpfs(2000, "env", *TRACKING, *host(), filled=2000 - free))


def test_stacks_that_fitted_are_right_and_the_rest_is_at_the_top():
    result = on_tmpfs(100, LIBRARY.with_name("nmt"), "run", "-o", "out", "--", *host())
    assert result.stdout == "done\n"
    report = json.loads(nmt("detail", "out", "--format", "json").stdout)
    named = [site for site in report["sites"] if site["frames"]]
    (rest,) = [site for site in report["sites"] if not site["frames"]]

    assert len(named) > 100 and rest["allocated_blocks"] + len(named) == 2 * STACKS
    for site in named:
        assert site["live_bytes"] == (3000 if functions(site)[0] == "leak_here" else 0)
    top = " ".join(nmt("summary", "out").stdout.split("Total:")[0].split())
    assert re.search(rf"stack was dropped.*: {rest['allocated_blocks']}\b", top)
