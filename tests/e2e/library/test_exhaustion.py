"""Whatever the tracker runs out of, the host runs on, and the report is right or says why not."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import LIBRARY, build, functions, nmt, run

LEVELS = 14
STACKS = 2 ** LEVELS
TRACKING = [f"LD_PRELOAD={LIBRARY}", "NMT_OUTPUT=out", "NMT_AT_EXIT=raw"]


def host():
    return build("programs/many_stacks.c"), LEVELS


def check_figures(figures):
    """Returns the codes of the notes."""
    total, events = figures["total"], figures["events"]
    notes = {note["code"] for note in figures["notes"]} - {"unnamed_frames"}

    assert total["allocated_blocks"] + events["dropped_blocks"] == 2 * STACKS
    assert total["allocated_bytes"] + events["dropped_bytes"] == 3050 * STACKS
    assert total["live_bytes"] == 3000 * total["live_blocks"]
    freed = total["allocated_blocks"] - total["live_blocks"]
    assert total["allocated_bytes"] - total["live_bytes"] == 50 * freed and freed <= STACKS
    assert total["live_blocks"] <= STACKS

    without_stack = figures["truncated"]["no_room"]["allocated_blocks"]
    assert ("dropped_blocks" in notes) == (events["dropped_blocks"] > 0)
    assert ("no_room" in notes) == (without_stack > 0)
    assert "spilled_updates" not in notes
    if "dropped_blocks" not in notes:
        assert total["peak_bytes"] == 3000 * STACKS + 50
    if not notes:
        assert figures["tables"]["stacks"] == 2 * STACKS
    return notes


def check(result):
    """Returns the codes of the notes, or "not_tracking"."""
    assert result.stdout == "done\n"
    if result.stderr.startswith("nmt: not tracking "):
        assert result.stderr.count("\n") == 1 and not os.listdir("ledgers")
        return {"not_tracking"}
    assert result.stderr == ""
    notes = check_figures(json.loads(nmt("statistics", "out", "--format", "json").stdout))
    shutil.rmtree("out")
    return notes


def traced(call, *flags):
    variables = [word for variable in TRACKING for word in ("-E", variable)]
    return run("strace", "-o", "trace", "-e", f"trace={call}", *flags, *variables, *host())


def own_calls(call):
    """The numbers, from 1, of the calls that the tracker makes. Its first mmap is the ledger's."""
    if run("strace", "-o", "trace", "true", status=None).returncode != 0:
        pytest.skip("may not trace")
    assert check(traced(call)) == set()
    lines = [line for line in Path("trace").read_text().splitlines() if line.startswith(call)]
    first = next(i for i, line in enumerate(lines) if call != "mmap" or "MAP_SHARED" in line)
    return list(range(first + 1, len(lines) + 1))


def failing(call, when, error="ENOMEM"):
    return check(traced(call, "-e", f"inject={call}:error={error}:when={when}"))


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
    numbers = own_calls(call)
    chosen = {*numbers[:2], numbers[len(numbers) // 2], numbers[-1]}
    assert set().union(*(failing(call, f"{number}+") for number in chosen)) >= expected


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
