"""A scan at exit that was asked for and could not be made says why, and passes no gate."""
import shutil
from pathlib import Path

import pytest

from harness import LIBRARY, NMT, build, nmt, run
from processes import both_ways, ledgers, tracked
from puppet import puppet

LEAKS = {"NMT_AT_EXIT": "leaks"}
GATE = [NMT, "run", "--error-exitcode", 7, "-o", "gated", "--"]


def host():
    return build("programs/live/idle.c")


def filtered(answer):
    return [build("programs/live/without_ptrace.c"), answer]


def check_reason(text, *phrases):
    text = " ".join(text.split())
    assert all(phrase in text for phrase in phrases), text
    assert "NMT_AT_EXIT" not in text and "--at-exit" not in text


@both_ways
@pytest.mark.parametrize("answer", ["kill", "trap", "errno"])
def test_a_filter_that_forbids_ptrace_is_named(way, answer):
    run(*filtered(answer), *tracked(way, host()), env=LEAKS)
    check_reason(nmt("leaks", "out", status=2).stderr, "seccomp filter", "SystemCallFilter=ptrace")


def test_no_gate_passes_under_such_a_filter():
    check_reason(run(*filtered("kill"), *GATE, host(), status=125).stderr, "seccomp filter")


@pytest.mark.parametrize("command", ["leaks", "threads"])
def test_such_a_filter_does_not_kill_a_command(command):
    with puppet() as running:
        result = run(*filtered("kill"), NMT, command, running.pid, status=2)
        check_reason(result.stderr, "seccomp filter")
        running.end()


def test_a_tracer_is_named():
    run("strace", "-o", "trace", *tracked("bare", host()), env=LEAKS)
    check_reason(nmt("leaks", "out", status=2).stderr, "strace", "is tracing it", "detach")


def test_valgrind_is_named():
    run(*tracked("bare", "valgrind", "-q", "--tool=none", host()), env=LEAKS)
    check_reason(nmt("leaks", "out", status=2).stderr, "under valgrind", "run it without")


def test_no_gate_passes_under_valgrind():
    check_reason(run(*GATE, "valgrind", "-q", "--tool=none", host(), status=125).stderr,
                 "under valgrind")


def test_a_scan_that_could_not_start_is_not_blamed_on_the_setting():
    Path("alone").mkdir()
    shutil.copy(LIBRARY, "alone")
    run(*tracked("bare", host(), tools=Path("alone").resolve()), env=LEAKS)
    ledger, = ledgers()
    check_reason(nmt("leaks", ledger, status=2).stderr, "could not start", "be able to run nmt")
