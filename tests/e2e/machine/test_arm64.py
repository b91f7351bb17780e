"""A choice of the other tests passes on aarch64, in the machine of scripts/arm64.

Emulation is slow, so the runs share out the ways of starting a host and of compiling it."""
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT, TESTS, run

pytestmark = pytest.mark.full

PROTECTED = "-mbranch-protection=standard"


def stacks(*variants):
    return ["library/test_stacks.py", "-k", " or ".join(["not frame-pointer", *variants])]


def chosen(module, *names):
    return [f"{module}.py::test_{name}" for name in names]


INSPECTIONS = [
    *chosen("inspect/test_leaks", "nothing_reachable_is_called_lost[general_register]",
            "nothing_reachable_is_called_lost[vector_register]",
            "nothing_reachable_is_called_lost[thread_storage]",
            "stale_memory_hides_no_leak[freed-glibc]",
            "stale_memory_hides_no_leak[shapes-jemalloc]",
            "the_frames_of_exit_hide_no_leak[-O2]"),
    *chosen("inspect/test_threads", "unusual_frames"),
    *chosen("inspect/test_rss", "threads_have_stacks_and_heaps_of_their_own"),
    *chosen("attach/test_attach", "a_detach_gives_everything_back",
            "children_are_tracked_and_detached_with_their_parent"),
]
PAGED_HOSTS = chosen("library/test_hosts", *(
    f"host_under_nmt_run[own-{name}]" for name in
    ["dlclose_reuse", "fibers", "raw_fork", "rlimit_fsize", "small_stack"]))

# The machine's options, the programs' flags, and pytest's arguments. The longest come first.
RUNS = {
    "systemd_and_yama": (["--systemd"], "",
                         ["machine/inside_systemd.py", "machine/inside_yama.py"]),
    "16k_pages_protected": (["--kernel=16k"], PROTECTED, PAGED_HOSTS + INSPECTIONS),
    "stacks_protected": ([], PROTECTED, stacks("gcc-O2-fno-omit")),
}


def boot(name):
    options, flags, arguments = RUNS[name]
    # The macro gives each machine programs of its own. Without random addresses, qemu reuses its
    # translations, which halves the cost of a short process.
    return run(ROOT / "scripts/arm64/machine.py", *options, f"--cflags=-DRUN_{name} {flags}",
               "setarch", "-R", "python3", "-m", "pytest", "--tb=short", "-p", "no:cacheprovider",
               "-m", "not full", *arguments, cwd=TESTS / "e2e", status=None, timeout=None)


@pytest.fixture(scope="module")
def results(request):
    """The selected runs, two at a time."""
    names = [item.callspec.params["name"] for item in request.session.items
             if item.module is request.module]
    with ThreadPoolExecutor(2) as pool:
        yield {name: pool.submit(boot, name) for name in names}


@pytest.mark.parametrize("name", RUNS)
def test_in_the_machine(results, name):
    result = results[name].result()
    print(result.stdout, result.stderr)
    assert result.returncode == 0 and re.search(r"^\d+ passed(?!.*skipped)", result.stdout, re.M)
