"""`nmt threads` with a runtime's frames, against the runtime's own account of them."""
import json
import shutil
from pathlib import Path

import pytest

from harness import TESTS, functions, nmt, note_codes, run
from languages import DEBIAN_PYTHON, GOS, JAVAS, PYTHONS, build_go, fetched, lines, written_in_go
from processes import eventually, needs_ptrace, started, tracked

WAITERS = TESTS / "programs/runtimes/waiters.py"
READ, PAUSE = "0", "34"

pytestmark = needs_ptrace


def threads_in(pid, system_call):
    return {int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()
            if (task / "syscall").read_text().split()[0] == system_call}


def threads_of(pid):
    report = json.loads(nmt("threads", pid, "--format", "json", "--show-hidden",
                            "--timeout", "60s").stdout)
    is_unknown = "freethreading" in Path(f"/proc/{pid}/cmdline").read_text()
    assert ("unknown_runtime" in note_codes(report)) == is_unknown
    return {thread["tid"]: thread for thread in report["threads"]}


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
    with started(build_go(go, flag), "wait") as process:
        _, expected = json.loads(process.stdout.readline())
        [tid] = eventually(lambda: threads_in(process.pid, READ))
        threads = threads_of(process.pid)
    waiter = threads.pop(tid)
    assert len(written_in_go(expected)) == 2
    assert written_in_go(lines(waiter, "go")) == written_in_go(expected)
    assert functions(waiter)[functions(waiter).index("runtime.cgocall") - 1].startswith(
        "runtime.asmcgocall")
    assert not any(lines(thread, "go") for thread in threads.values())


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
