"""One built library serves every glibc from 2.28. Other modules run their tests on those too."""
import json
import re

import pytest

from attached import attach, busy, host, last_report, tell
from glibc import NEWEST, OLDEST, OTHERS, on_every_glibc, on_glibcs, root_of
from harness import LIBRARY, ROOT, build, detail, held_by, nmt, note_codes, preloaded, run
from processes import needs_ptrace

LEAST_VERSIONS = {OLDEST: (2, 28), "2.34": (2, 34), "trixie": (2, 41), NEWEST: (2, 43)}


def plugin(name, *flags):
    return build("programs/older/plugin.c", "-shared", "-fPIC", f"-DNAME={name}", *flags)


def test_the_library_needs_no_version_and_only_libc():
    headers = run("readelf", "--dynamic", "--version-info", LIBRARY).stdout
    assert re.findall(r"NEEDED.*\[(.*)\]", headers) == ["libc.so.6"]
    assert "GLIBC_" not in headers


@pytest.mark.full
def test_the_library_can_be_built_on_the_oldest_glibc(tmp_path):
    run("make", "-s", "-C", ROOT, f"BUILD={tmp_path}", f"CC=cc --sysroot={root_of(OLDEST)}",
        f"LDFLAGS=-B{root_of(OLDEST)}/usr/lib64 -L{root_of(OLDEST)}/usr/lib64", "CFLAGS=",
        "WERROR=-Werror", tmp_path / "libnmt.so", env={"MAKEFLAGS": ""}, timeout=600)
    program = build("programs/libc_version.c")
    run(program, env={"LD_PRELOAD": tmp_path / "libnmt.so", "NMT_AT_EXIT": "raw",
                      "NMT_OUTPUT": "out"})
    assert held_by(detail("out"), "leak_here") == (1000, 1)


@on_glibcs(*OTHERS)
def test_totals_are_exact(glibc_release):
    result = nmt("run", "-o", "out", "--", build("programs/libc_version.c"))
    version = tuple(map(int, result.stdout.split(".")[:2]))
    assert version == LEAST_VERSIONS[glibc_release] or (
        glibc_release == NEWEST and version > LEAST_VERSIONS[NEWEST])
    report = detail("out")
    assert held_by(report, "leak_here") == (1000, 1)
    # The other block is stdout's buffer, for a pipe.
    assert [report["total"][key] for key in ("live_bytes", "allocated_bytes", "allocated_blocks")
            ] == [1000 + 4096, 1000 + 4096, 2]


@on_every_glibc
def test_frames_are_right_while_other_threads_unload():
    names = [f"plugin_{number}" for number in range(4)]
    preloaded(build("programs/older/unloading.c"), 1000,
              *(word for name in names for word in (plugin(name), name)))
    report = detail("out")
    assert [held_by(report, name) for name in names] == [(100_000, 1000)] * 4


@on_glibcs(OLDEST)
def test_libpthread_may_come_later():
    command = build("programs/older/late_threads.c"), plugin("in_thread", "-DTHREADS")
    run(*command)
    preloaded(*command)
    report = detail("out")
    assert held_by(report, "in_thread") == (100, 1)
    assert report["usage"]["stack"]["mappings"] == 1


@on_every_glibc
def test_a_newer_function_that_a_program_finds_in_the_library_works():
    assert preloaded(build("programs/older/probing.c")).stdout == "done\n"


@on_every_glibc
def test_another_namespace_is_noted():
    loader = build("programs/unseen/loader.c")
    for way, notes in ("dlmopen", ["blind_namespace"]), ("deep", []):
        preloaded(loader, way, plugin("work"), output=way)
        assert [code for code in note_codes(detail(way)) if code.startswith("blind")] == notes


@on_glibcs(OLDEST)
def test_a_complaint_names_its_cause():
    result = preloaded(build("programs/libc_version.c"), env={"NMT_LEDGER_DIR": "/dev/null/none"})
    assert "Not a directory" in result.stderr


@needs_ptrace
def test_a_stack_is_whole_though_the_programs_entry_has_no_unwind_data(tmp_path):
    """As on aarch64 under 2.28."""
    start = run("cc", "-print-file-name=Scrt1.o").stdout.strip()
    run("objcopy", "--remove-section=.eh_frame", start, "Scrt1.o")
    with host(busy("-fPIE", "-pie", f"-B{tmp_path}")) as process:
        (thread,) = json.loads(nmt("threads", process.pid, "--format", "json").stdout)["threads"]
        attach(process.pid)
        tell(process, "keep")
        sites = last_report(process.pid)["sites"]
    assert {stack["truncated"] for stack in [thread, *sites]} == {False} and sites
