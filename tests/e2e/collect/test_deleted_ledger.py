"""The ledger folder is emptied under a running program, as logind does at logout."""
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from harness import NMT, build, detail, held_by, nmt, note_codes, run
from processes import both_ways, eventually, family, ledgers, started, states, tracked

PARENT = (1000, 1)


def empty_folder():
    for file in Path("ledgers").iterdir():
        file.unlink()


def await_reports():
    def reports():
        return set(Path("out").glob("*-at-*.nmt"))

    earlier = reports()
    eventually(lambda: len(reports() - earlier) >= 2)


each_deletion = pytest.mark.parametrize(
    "delete", [empty_folder, lambda: shutil.rmtree("ledgers")], ids=["files", "folder"])


@both_ways
@each_deletion
@pytest.mark.parametrize("at_exit", ["report", "raw"])
def test_the_last_report_is_written(way, delete, at_exit):
    with started("env", f"NMT_AT_EXIT={at_exit}", *tracked(way, family(), "wait")) as process:
        process.stdout.readline()
        delete()
        message = process.communicate()[1]
        assert process.returncode == 0
    assert "nothing was tracked" not in message
    report = detail("out")
    assert states(report) == ["exited"] and held_by(report, "in_parent") == PARENT
    assert ledgers() == []


@both_ways
@pytest.mark.parametrize("end", ["exited", "ended"])
def test_periodic_reports_go_on_to_the_end(way, end):
    with started("env", "NMT_INTERVAL=20ms", *tracked(way, family(), "wait")) as process:
        pid = int(process.stdout.readline())
        await_reports()
        empty_folder()
        await_reports()
        if end == "ended":
            os.kill(pid, signal.SIGKILL)
        process.communicate()
    eventually(lambda: states(detail("out")) == [end])
    assert held_by(detail("out"), "in_parent") == PARENT


def test_watch_begins_after_the_deletion():
    with started(*tracked("bare", family(), "wait", output="own")) as process:
        pid = int(process.stdout.readline())
        empty_folder()
        with started(NMT, "watch", pid, "--every", "20ms", "-o", "out") as watcher:
            await_reports()
            process.communicate()
            assert watcher.wait() == 0
    assert held_by(detail("out"), "in_parent") == held_by(detail("own"), "in_parent") == PARENT


@each_deletion
def test_the_gate_finds_the_leak(delete):
    crowd = build("programs/processes/crowd.c")
    with started(NMT, "run", "--error-exitcode", 7, "-o", "out", crowd, "waiting", 3) as process:
        for _ in range(3):
            process.stdout.readline()
        delete()
        process.communicate()
        assert process.returncode == 7
    report = json.loads(nmt("leaks", "out", "--format", "json", status=1).stdout)
    assert report["total"]["lost_bytes"] == 3000 and states(report) == ["exited"] * 4


@both_ways
def test_the_run_goes_on_past_an_exec(way):
    script = f"shopt -s execfail; echo; read line; exec ./none; exec {family()}"
    with started(*tracked(way, "bash", "-c", script)) as process:
        process.stdout.readline()
        empty_folder()
        process.communicate("\n")
    assert states(detail("out")) == ["exited", "replaced"] and ledgers() == []


@each_deletion
def test_a_program_that_is_started_afterwards_stays_in_the_run(delete):
    script = f"import os; print(flush=True); input(); os.system('exec {family()}')"
    with started(*tracked("bare", sys.executable, "-c", script)) as process:
        process.stdout.readline()
        delete()
        process.communicate("\n")
    report = detail("out")
    assert sorted(states(report)) == ["exited", "exited", "replaced"]
    assert held_by(report, "in_leaf") == (4000, 1) and "missing_reports" not in note_codes(report)


def test_a_killed_child_whose_ledger_is_deleted_is_missed():
    run(*tracked("bare", "bash", "-c", "(kill -9 $BASHPID) & wait; exec rm ledgers/nmt-$!-*"))
    assert "missing_reports" in note_codes(detail("out"))


def test_a_ledger_that_cannot_be_put_back_is_missed_aloud():
    script = "ulimit -f 1; read line"
    with started(*tracked("bare", "bash", "-c", f"echo; {script}")) as process:
        process.stdout.readline()
        empty_folder()
        assert "cannot be put back: File too large" in process.communicate("\n")[1]
