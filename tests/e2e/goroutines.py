"""Checks of programs/runtimes/cgo, against Go's own account of its goroutines."""
import collections
import json

from harness import detail, functions, nmt
from languages import DEBIAN_PYTHON, READ, lines, threads_in, threads_of, written_in_go
from processes import eventually, started


def tracked(*command):
    output = nmt("run", "--quiet", "--python", "off", "-o", "out", "--", *command).stdout
    return output, detail("out", "--show-hidden", "--top", 1000)


def check_stacks(program, is_library=False):
    loader = [DEBIAN_PYTHON, "-c", f"import ctypes; ctypes.CDLL('{program}').run()"]
    command = loader if is_library else [program]
    output, report = tracked(*command)
    expected, found = collections.Counter({"[]": 99999}), collections.Counter()
    for size, stack in map(json.loads, output.splitlines()):
        expected[json.dumps(written_in_go(stack))] += size
    for site in report["sites"]:
        stack = lines(site, "go")
        if site["live_bytes"] >= 99999 * site["live_blocks"] > 0 and (
                stack or site["live_bytes"] == 99999):
            found[json.dumps(written_in_go(stack))] += site["live_bytes"]
            assert stack == [] or stack[-1][0].startswith(("runtime.goexit", "runtime.cgocallback"))
    assert len(expected) > 15 and found == expected


def check_waiter(program):
    with started(program, "wait") as process:
        _, expected = json.loads(process.stdout.readline())
        [tid] = eventually(lambda: threads_in(process.pid, READ))
        threads = threads_of(process.pid)
    waiter = threads.pop(tid)
    assert len(written_in_go(expected)) == 2
    assert written_in_go(lines(waiter, "go")) == written_in_go(expected)
    assert functions(waiter)[functions(waiter).index("runtime.cgocall") - 1].startswith(
        "runtime.asmcgocall")
    assert not any(lines(thread, "go") for thread in threads.values())
