"""`nmt threads` with a runtime's frames, against the runtime's own account of them."""
import json
import shutil
from pathlib import Path

import pytest

from goroutines import check_waiter
from harness import TESTS, functions, run
from languages import (DEBIAN_PYTHON, GOS, JAVAS, PAUSE, PYTHONS, READ, build_go, fetched, lines,
                       threads_in, threads_of)
from processes import eventually, needs_ptrace, started, tracked

WAITERS = TESTS / "programs/runtimes/waiters.py"

pytestmark = needs_ptrace


def python_threads(*command, meanwhile=lambda: None):
    """What Python says of its threads, and what nmt does."""
    with started(*command, WAITERS) as process:
        expected = {int(tid): stack for tid, stack in json.loads(process.stdout.readline()).items()}
        eventually(lambda: threads_in(process.pid, READ) == set(expected))
        meanwhile()
        return expected, threads_of(process.pid)


def python_lines(threads):
    return {tid: lines(thread, "python") for tid, thread in threads.items()}


@pytest.mark.parametrize("python", PYTHONS)
def test_python_stacks_equal_tracebacks(python):
    expected, threads = python_threads(python)
    assert len(expected) == 5 and python_lines(threads) == expected

    [names] = [[name for name, frame in zip(functions(thread), thread["frames"])
                if frame["language"] or name == "qsort_r"]
               for thread in threads.values() if "by_callback" in functions(thread)]
    assert names[:4] == ["wait", "<lambda>", "qsort_r", "by_callback"]
    for thread in threads.values():
        assert thread["frames"][0]["language"] is None and thread["frames"][-1]["language"] is None


def test_a_tracked_python():
    expected, threads = python_threads(*tracked("bare", DEBIAN_PYTHON))
    assert python_lines(threads) == expected


def test_a_python_whose_file_is_gone():
    copy = Path(shutil.copy(DEBIAN_PYTHON, "python3")).resolve()
    expected, threads = python_threads(copy, meanwhile=copy.unlink)
    assert python_lines(threads) == expected


@pytest.mark.parametrize("python", [fetched("python-freethreading-3.14", "python3")])
def test_an_unknown_python_keeps_its_native_frames(python):
    expected, threads = python_threads(python)
    assert python_lines(threads) == {tid: [] for tid in expected}
    assert all("_PyEval_EvalFrameDefault" in functions(thread) for thread in threads.values())


@pytest.mark.parametrize("flag", ["-ldflags=", "-ldflags=-s -w"])
@pytest.mark.parametrize("go", GOS)
def test_a_goroutine_that_waits_in_c(go, flag):
    check_waiter(build_go(go, flag))


@pytest.mark.parametrize("java", JAVAS)
def test_java_stacks_equal_those_of_getStackTrace(java):
    run(Path(java).with_name("javac"), "-d", ".", TESTS / "programs/runtimes/Waiters.java")
    with started(java, "Waiters") as process:
        expected = {}
        for _ in range(3):
            name, *frames = process.stdout.readline().rstrip().split("\t")
            expected[name] = frames
        found = {thread["name"]: [f"{function} {file} {line or 0}"
                                  for function, file, line in lines(thread, "java")]
                 for thread in threads_of(process.pid).values() if thread["name"] in expected}
    assert found == expected and all(len(frames) > 5 for frames in found.values())


@pytest.mark.parametrize("go", GOS)
def test_no_stale_frame_comes_between_c_and_the_goroutine(go):
    with started(build_go(go, source=TESTS / "programs/runtimes/cgo_sleepers.go")) as process:
        assert process.stdout.readline() == "ready\n"
        eventually(lambda: len(threads_in(process.pid, PAUSE)) == 41)
        stacks = [functions(thread) for thread in threads_of(process.pid).values()]
    assert [names[names.index("runtime.cgocall") - 1] for names in stacks
            if "runtime.cgocall" in names] == ["runtime.asmcgocall.abi0"] * 41
