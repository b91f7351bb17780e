"""A choice of the other tests passes on aarch64, in the machine of scripts/arm64.

Emulation is slow, so the runs share out the ways of starting a host and of compiling it."""
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from emulated import in_machine, passed_inside
from harness import BUILD, ROOT, run

pytestmark = pytest.mark.full

PROTECTED = "-mbranch-protection=standard"
ARMV8_0 = ["--cpu=cortex-a72"]


def hosts(choice):
    return ["library/test_hosts.py", "-k", choice]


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
    "hosts_protected": ([], PROTECTED, hosts("bare_library")),
    "hosts": (ARMV8_0, "", hosts("not bare_library and not passes_untracked")),
    "systemd_and_yama": (["--systemd"], "",
                         ["machine/inside_systemd.py", "machine/inside_yama.py"]),
    "16k_pages_protected": (["--kernel=16k"], PROTECTED, PAGED_HOSTS + INSPECTIONS),
    "stacks_protected": ([], PROTECTED, stacks("gcc-O2-fno-omit")),
    "stacks": (ARMV8_0, "", stacks("gcc-O2-fomit")),
}


def boot(name):
    options, flags, arguments = RUNS[name]
    # The macro gives each machine programs of its own.
    return passed_inside("-m", "not full", *arguments,
                         options=[*options, f"--cflags=-DRUN_{name} {flags}"])


@pytest.fixture(scope="module")
def results(request):
    """The selected runs, two at a time."""
    names = [item.callspec.params["name"] for item in request.session.items
             if item.module is request.module]
    with ThreadPoolExecutor(2) as pool:
        yield {name: pool.submit(boot, name) for name in names}


@pytest.mark.parametrize("name", RUNS)
def test_in_the_machine(results, name):
    assert results[name].result() > 0


@pytest.mark.parametrize("name, sources", [
    ("library/cfi", [f"library/unwind/{name}" for name in ("cfi", "bytes", "expression")]),
    ("format/detour", ["format/detour_aarch64"]),
], ids=["cfi", "detour"])
def test_unit_test_of_the_processor(name, sources):
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:  # which the machine sees
        program = Path(folder, "test")
        run("aarch64-linux-gnu-gcc", f"--sysroot={BUILD}/arm64/root", "-D_GNU_SOURCE", "-Isrc",
            "-Isrc/library", "-Isrc/tool", "-Itests/unit", f"tests/unit/{name}_aarch64.c",
            *(f"src/{source}.c" for source in sources), "-lcmocka", "-o", program, cwd=ROOT)
        assert "PASSED" in in_machine(program).stderr
