"""Leaks as a gate, suppressions, and what a scan does to its process."""
import ctypes
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import NMT, build, detail, held_by, nmt, run
from processes import AS_NOBODY, eventually, needs_root, public_folder, started, state_of
from scans import LOSSES, at_exit, leaks, lost, program, waiting

PTRACE_SEIZE = 0x4206


def gate(*command, status, flags=()):
    return nmt("run", "-o", "out", "--error-exitcode", 42, *flags, "--", *command, status=status)


def test_the_gate_fails_on_a_leak_and_otherwise_keeps_the_status():
    printed = gate(program("losses"), "shapes", 7, status=42).stderr
    assert printed.startswith("Lost: 1026KB in 13 blocks") and "`nmt leaks out`" in printed
    gate(program("losses"), "nothing", 7, status=7)
    assert gate("sqlite3", ":memory:", "select 1", status=0).stderr.startswith("Lost: nothing\n")
    leaks("out", status=0)
    nmt("run", "-o", "out", "--at-exit", "leaks", "--", program("losses"), "shapes", 7, status=7)


@pytest.mark.parametrize("limit", [64 << 10, 1 << 30])
def test_a_limit_on_file_sizes_changes_no_verdict(limit):
    limited = ["prlimit", f"--fsize={limit}"]
    for scene, status in (("kept", 0), ("last", 42)):
        run(*limited, NMT, "run", "-o", "out", "--error-exitcode", 42, "--", program("losses"),
            scene, input="", status=status)
        gate(*limited, program("losses"), scene, status=status)
    # Its ledger is already longer than the limit that this shell sets.
    gate("sh", "-c", f"ulimit -f {limit // 512}", status=0)


def test_the_gate_sees_a_child_whatever_its_output_folder():
    gate("env", "NMT_OUTPUT=elsewhere", program("losses"), "last", status=42)


@pytest.mark.parametrize("scene, cause", [
    ("killed_child", "ended without exiting"),
    ("confined", "seccomp"),
    ("traced", "is tracing it"),
    ("raw_exit", "by a system call of its own"),
])
def test_what_was_not_scanned_does_not_pass(scene, cause):
    printed = gate(program("losses"), scene, status=125).stderr
    assert cause in printed and "Lost: nothing\n" not in printed
    result = nmt("leaks", "out", status=2)
    assert cause in result.stdout + result.stderr


def test_nor_does_a_run_that_tracked_nothing_or_asked_for_no_scan():
    gate(program("losses", "-static"), "shapes", status=125)
    nmt("run", "-o", "out", "--", program("losses"), "shapes")
    assert "--at-exit leaks" in nmt("leaks", "out", status=2).stderr


def test_a_dropped_record_makes_the_verdict_unsure():
    report = at_exit(program("losses"), "unseen_free", status=2)
    assert report["scan"]["unsure"] and lost(report["total"]) == (0, 0, 0, 0)
    assert "\nUnsure: " in nmt("leaks", "out", status=2).stdout


@pytest.mark.parametrize("flags, words", [
    (["--error-exitcode", "0"], "1 to 255"),
    (["--error-exitcode", "256"], "1 to 255"),
    (["--error-exitcode", "1", "--at-exit", "raw"], "can only be leaks"),
    (["--at-exit", "leaks", "--sample", "512K"], "must know every block"),
    (["--suppressions", "missing"], "cannot open missing"),
])
def test_bad_flags_stop_the_run_before_it_starts(flags, words):
    assert words in nmt("run", *flags, "--", "touch", "ran", status=125).stderr
    assert not Path("ran").exists()


def test_suppressions_say_what_they_hid():
    Path("known").write_bytes(
        b"\xef\xbb\xbf# ours\r\n\r\n leak: ^lose_list$ \r\nleak:never\r\nleak:lose_c*e\r\n")
    at_exit(program("losses"), "shapes")
    report = leaks("out", "--suppressions", "known")
    assert lost(report["total"]) == (2**20, 1, 0, 0)
    assert [(rule["line"], lost(rule)) for rule in report["suppressions"]] == [
        (3, (100, 1, 900, 9)), (4, (0, 0, 0, 0)), (5, (300, 1, 300, 1))]
    text = nmt("leaks", "out", "--suppressions", "known", status=1).stdout
    assert "leak:^lose_list$ (known:3) hid 1 stack, with 1000 lost bytes in 10 blocks" in text
    assert "leak:never (known:4) hid nothing" in text
    assert held_by(detail("out"), "lose_list") == (1000, 10)
    assert held_by(detail("out", "--suppressions", "known"), "lose_list") == (0, 0)
    summary = nmt("summary", "out", "--suppressions", "known", "--format", "json").stdout
    assert json.loads(summary)["total"]["live_bytes"] == 2**20 + 4000
    Path("known").write_text("leak:a\n\nlose_list\n")
    assert "known, line 3" in nmt("leaks", "out", "--suppressions", "known", status=2).stderr


@pytest.mark.parametrize("pattern", ["^main$", "leaks/losses.c", "/losses$"])
def test_a_function_a_file_or_a_module_opens_the_gate(pattern):
    Path("known").write_text(f"leak:{pattern}\n")
    gate(program("losses"), "shapes", flags=["--suppressions", "known"], status=0)
    leaks("out", "--suppressions", "known", status=0)


def test_a_suppressed_block_takes_what_it_owns_and_no_more():
    def left(target, pattern, *flags):
        Path("known").write_text(f"leak:{pattern}\n")
        report = leaks(target, "--suppressions", "known", *flags)
        return lost(report["total"]), lost(report["suppressions"][0])

    with waiting(program("owners")) as process:
        assert left(process.pid, "open_session") == ((300, 1, 5000, 1), (400, 10, 53000, 20))
    at_exit("sh", "-c", '"$0"; exec "$0" cache', program("owners"))
    assert left("out", "open_session") == ((656, 3, 10000, 2), (800, 20, 106000, 40))
    assert left("out", "open_cache") == ((1400, 22, 110700, 40), (56, 1, 5300, 2))
    assert left("out", "open_session", "--filter", "add_line", "--group", "function") == (
        (0, 0, 10000, 2), (0, 0, 100000, 20))


def test_the_gate_passes_if_suppressed_blocks_own_the_rest():
    Path("known").write_text("leak:open_session\n")
    gate(program("owners", "-DLOGS=10"), flags=["--suppressions", "known"], status=0)


def test_a_scan_that_kept_only_some_owners_says_so():
    def notes_of(name):
        at_exit(program(name))
        notes = leaks("out", "--suppressions", "known")["notes"]
        return [note["code"] for note in notes if "did not keep all" in note["text"]]

    Path("known").write_text("leak:never\n")
    assert notes_of("long_chain") == ["suppressed"]
    assert notes_of("owners") == []


def test_a_rule_for_an_allocation_function_is_explained():
    Path("known").write_text("leak:calloc\nleak:^operator new\nleak:never\n")
    at_exit(program("losses"), "shapes")
    notes = leaks("out", "--suppressions", "known")["notes"]
    assert ["name its caller" in note["text"]
            for note in notes if note["code"] == "unused_suppression"] == [True, True, False]


def test_suppressed_growth_passes_a_diff():
    for scene in ("dead_frame", "shapes"):
        nmt("run", "-o", scene, "--", program("losses"), scene)
    Path("known").write_text("leak:^lose$\n")
    compare = ["diff", "dead_frame", "shapes", "--fail-over", "100K"]
    nmt(*compare, status=1)
    assert "hid 1 stack" in nmt(*compare, "--suppressions", "known").stdout


def tracer_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0])


def test_the_host_resumes_when_nmt_is_killed_in_the_middle():
    with waiting(build("workloads/big_heap.c"), 2_000_000) as process:
        def kill_during_a_scan():
            with started(NMT, "leaks", process.pid) as scanner:
                eventually(lambda: state_of(process.pid) == "t" or scanner.poll() is not None)
                scanner.send_signal(signal.SIGSTOP)
                eventually(lambda: state_of(scanner.pid) in "TXZ")
                return state_of(process.pid) == "t"

        eventually(kill_during_a_scan)
        eventually(lambda: state_of(process.pid) == "S")
        process.communicate()
        assert process.returncode == 0


def test_a_stopped_host_stays_stopped():
    with waiting(program("losses"), "last") as process:
        process.send_signal(signal.SIGSTOP)
        eventually(lambda: state_of(process.pid) == "T")
        assert lost(leaks(process.pid)["total"]) == LOSSES["last"]
        assert eventually(lambda: state_of(process.pid) in "TS" and state_of(process.pid)) == "T"
        process.send_signal(signal.SIGCONT)
        process.communicate()
        assert process.returncode == 0


def test_a_thread_that_cannot_stop_is_named_and_let_go():
    with waiting(program("losses"), "vfork") as process:
        assert "did not stop within 2 s" in nmt("leaks", process.pid, status=2).stderr
        assert tracer_of(process.pid) == 0
        process.communicate()
        assert process.returncode == 0


def test_a_debugger_is_named():
    with waiting(program("losses"), "last") as process:
        assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, process.pid, None, None) == 0
        message = nmt("leaks", process.pid, status=2).stderr
        assert f"({os.getpid()}) is tracing it" in message and "detach" in message


@needs_root
def test_a_process_that_is_not_dumpable_is_explained_at_exit():
    with public_folder() as folder:
        code = "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)"
        result = run(folder / "nmt", "run", "--error-exitcode", 1, "--", sys.executable, "-c", code,
                     env={"NMT_LEDGER_DIR": folder / "ledgers"}, cwd=folder, status=125,
                     **AS_NOBODY)
        assert "not dumpable" in result.stderr and "CAP_SYS_PTRACE" in result.stderr


def test_a_sampled_process_is_refused():
    with waiting(program("losses"), "last", env={**os.environ, "NMT_SAMPLE": "4K"}) as process:
        assert "is sampled" in nmt("leaks", process.pid, status=2).stderr


def test_a_process_that_is_not_tracked_is_refused():
    with started("cat", stderr=subprocess.DEVNULL) as process:
        assert "is not tracked" in nmt("leaks", process.pid, status=2).stderr
