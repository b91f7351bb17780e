"""Python's frames and objects in hosts that make them hard to read."""
import pytest

from harness import TESTS, build, detail, nmt, note_codes, preloaded
from languages import DEBIAN_PYTHON, fetched, lines

PROGRAMS = TESTS / "programs/runtimes"


def tracked(*command, flags=(), shown=()):
    nmt("run", "--quiet", *flags, "-o", "out", "--", *command)
    return detail("out", *shown)


def largest(report):
    [site, *_] = report["sites"]
    return [function for function, _, _ in lines(site, "python")], site["truncated"]


def test_new_code_is_named_under_a_filter_that_lets_us_ask():
    report = tracked(DEBIAN_PYTHON, PROGRAMS / "confined.py", "allow", "new")
    assert largest(report) == (["new", "<module>"], False)


def test_known_code_is_named_under_a_filter_that_would_kill():
    report = tracked(DEBIAN_PYTHON, PROGRAMS / "confined.py", "kill", "old")
    assert largest(report) == (["old", "<module>"], False)


def test_a_thread_that_cannot_be_read_has_a_truncated_stack():
    report = tracked(DEBIAN_PYTHON, PROGRAMS / "confined.py", "kill", "threaded")
    assert largest(report) == ([], True)


def test_valgrind_finds_nothing_of_ours():
    result = preloaded("valgrind", "-q", "--undef-value-errors=no", DEBIAN_PYTHON, "-S", "-c",
                       "import mmap; mmap.mmap(-1, 9000)", env={"NMT_AT_EXIT": "raw"})
    assert result.stderr == ""


@pytest.mark.parametrize("marker", ["PyEval_EvalFrameEx", "_PyEval_EvalFrameDefault",
                                    "AsyncGetCallTrace", "_cgo_topofstack"])
def test_a_marker_alone_gets_a_note(marker):
    report = tracked(build("programs/runtimes/marker.c", "-rdynamic", f"-DMARKER={marker}"))
    assert "unknown_runtime" in note_codes(report) and report["total"]["live_bytes"] == 1000


@pytest.mark.parametrize("python", [fetched("python-3.13", "python3")])
def test_each_interpreter_draws_its_own_samples(python):
    program = """import _interpreters, os, threading
code = "def fill(): return [bytes(167) for _ in range(400_000)]\\nkept = fill()"
threads = [threading.Thread(target=_interpreters.exec, args=(_interpreters.create(), code))
           for _ in range(2)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
os._exit(0)"""
    report = tracked(python, "-c", program, shown=["--filter", "fill"])
    held = sum(site["live_bytes"] for site in report["arena_sites"])
    assert held == pytest.approx(160_000_000, rel=0.13)  # six standard deviations


@pytest.mark.full
def test_recursion_leaves_room_for_later_lines():
    program = """import os
def split(depth):
    if depth == 0:
        return bytearray(600)
    split(depth - 1)
    split(depth - 1)
def leak(): return bytearray(50_000_000)
split(19)
kept = leak()
os._exit(0)"""
    report = tracked(DEBIAN_PYTHON, "-c", program, shown=["--top", 1])
    assert largest(report) == (["leak", "<module>"], False)


@pytest.mark.parametrize("python", [fetched("python-3.13", "python3")])
def test_objects_are_counted_when_python_starts_anew(python):
    report = tracked(build("programs/runtimes/embedder.c"),
                     python.parent.parent / "lib/libpython3.13.so", flags=["--python", "exact"],
                     shown=["--sort", "allocated", "--filter", "turn*"])
    assert {lines(site, "python")[0][0] for site in report["arena_sites"]} == {
        f"turn{turn}" for turn in range(6)}


def test_a_shrunk_block_of_a_sampled_heap_is_not_also_an_object():
    program = """import os
def shrink(buffer): del buffer[100:]
kept = [bytearray(2000) for _ in range(9000)]
list(map(shrink, kept))
os._exit(0)"""
    report = tracked(DEBIAN_PYTHON, "-c", program, shown=["--filter", "shrink"],
                     flags=["--python", "exact", "--sample", "16K"])
    assert sum(site["live_blocks"] for site in report["arena_sites"]) < 100
    assert sum(site["live_blocks"] for site in report["sites"]) > 1000
