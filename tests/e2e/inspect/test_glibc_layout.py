"""The leak scan and nmt rss are right however glibc and the kernel lay memory out, or say so."""
import contextlib
import json
import os
import shutil
from pathlib import Path

import pytest

from glibc import OLDEST, OTHERS, build_on_new_glibc, needs_new_glibc, on_glibcs
from harness import NMT, build, nmt, note_codes, run
from processes import UNSHARE, require_namespaces, started, tracked
from scans import LOSSES, at_exit, leaks, lost

SCENES = "programs/layout/scenes.c"
MIB = 1 << 20
UNSUPPORTED = 77

both_glibcs = pytest.mark.parametrize(
    "builder", [build, pytest.param(build_on_new_glibc, marks=needs_new_glibc)], ids=["own", "new"])
every_kind_of_heap = pytest.mark.parametrize("env", [
    {}, {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}, {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=2"},
    {"BLOCK_BREAK": "1"}], ids=["usual", "transparent_huge_pages", "huge_pages", "no_brk"])


@contextlib.contextmanager
def holding(*command, env=None):
    with started(*tracked("bare", *command), env={**os.environ, **(env or {})}) as process:
        if process.stdout.readline() != "ready\n":
            assert process.wait() == UNSUPPORTED
            pytest.skip("the kernel is too old")
        yield process.pid


def rss(pid):
    return json.loads(nmt("rss", pid, "--format", "json").stdout)


def gate(*command, status, env=None):
    return nmt("run", "--error-exitcode", 7, "-o", "out", "--", *command, status=status, env=env)


def assert_all_is_known(pid, losses):
    scan, report = leaks(pid, status=int(losses[0] > 0)), rss(pid)
    assert lost(scan["total"]) == losses and not scan["scan"]["unsure"]
    assert "unknown_layout" not in note_codes(scan) + note_codes(report)
    return report


@both_glibcs
@every_kind_of_heap
@pytest.mark.parametrize("scene, losses", [("arenas", (3 * 2632 + 4 * MIB, 13, 0, 0)),
                                           ("wide", (400 * 300, 400, 0, 0)),
                                           ("large", (0, 0, 0, 0))])
def test_all_of_the_heap_is_found(builder, env, scene, losses):
    with holding(builder(SCENES), scene, env=env) as pid:
        assert assert_all_is_known(pid, losses)["parts"]["unexplained"] < 100_000
    gate(builder(SCENES), scene, env=env, status=7 if losses[0] else 0)
    assert lost(leaks("out", status=None)["total"]) == losses


@both_glibcs
@every_kind_of_heap
def test_memory_that_only_begins_like_a_heap_is_a_root(builder, env):
    with holding(builder(SCENES), "raw", env=env) as pid:
        assert assert_all_is_known(pid, (0, 0, 0, 0))["parts"]["unexplained"] >= 4 * 4096
    with holding(builder(SCENES), "mimic", env=env) as pid:
        assert lost(leaks(pid, status=None)["total"]) == (0, 0, 0, 0)


@both_glibcs
@every_kind_of_heap
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_mix_of_calls_and_settings_makes_the_layout_unknown(builder, env, seed):
    with holding(builder("programs/layout/random_calls.c"), seed, env=env) as pid:
        assert_all_is_known(pid, (0, 0, 0, 0))


@both_glibcs
def test_a_cache_of_large_chunks_hides_no_leak(builder):
    env = {"GLIBC_TUNABLES": "glibc.malloc.tcache_max=4000000"}
    with holding(builder(SCENES), "cached", env=env) as pid:
        assert_all_is_known(pid, (6 * 300, 6, 0, 0))


@on_glibcs(*OTHERS)
@pytest.mark.parametrize("scene", LOSSES)
def test_stale_memory_hides_no_leak_on_another_glibc(scene):
    with holding(build("programs/leaks/losses.c"), scene) as pid:
        assert_all_is_known(pid, LOSSES[scene])
    assert lost(at_exit(build("programs/leaks/losses.c"), scene)["total"]) == LOSSES[scene]


@on_glibcs(OLDEST, "2.34")
def test_an_older_heap_is_known_too():
    test_all_of_the_heap_is_found(build, {}, "arenas", (3 * 2632 + 4 * MIB, 13, 0, 0))
    test_a_cache_of_large_chunks_hides_no_leak(build)


@both_glibcs
@every_kind_of_heap
def test_a_busy_heap_is_not_taken_for_an_unknown_one(builder, env):
    with holding(builder(SCENES), "churn", env=env) as pid:
        for _ in range(5):
            assert "unknown_layout" not in note_codes(rss(pid))


def assert_unsure(*command, why, env=None):
    with holding(*command, env=env) as pid:
        for report in (rss(pid), leaks(pid, status=2)):
            (note,) = [note for note in report["notes"] if note["code"] == "unknown_layout"]
            assert why in note["text"]
    gate(*command, env=env, status=125)


@both_glibcs
def test_an_overwritten_header_makes_both_unsure(builder):
    assert_unsure(builder(SCENES), "overrun", why="a chunk has a wrong header")


def test_a_libc_that_is_not_recognized_makes_both_unsure():
    Path("lib").mkdir()
    shutil.copy(run("cc", "-print-file-name=libc.so.6").stdout.strip(), "lib/runtime")
    Path("lib/libc.so.6").symlink_to("runtime")
    assert_unsure(build(SCENES, "-Wl,-rpath=lib"), "joined", why="the main arena was not found")


def test_the_arena_of_the_debugging_malloc_hides_no_leak():
    program = build(SCENES, "-Wl,--no-as-needed", "-l:libc_malloc_debug.so.0")
    with holding(program, "arenas", env={"GLIBC_TUNABLES": "glibc.malloc.check=3"}) as pid:
        assert_all_is_known(pid, (3 * 2632 + 4 * MIB, 13, 0, 0))


@both_glibcs
@pytest.mark.parametrize("scene", ["joined", "guard", "poison"])
def test_guard_pages_are_neither_unreadable_nor_swapped(builder, scene):
    with holding(builder(SCENES), scene) as pid:
        assert lost(leaks(pid, status=0)["total"]) == (0, 0, 0, 0)
        assert rss(pid)["swapped_bytes"] == 0
    gate(builder(SCENES), scene, status=0)


def test_a_missing_pagemap_is_named():
    env = {"LD_PRELOAD": build("programs/layout/no_pagemap.c", "-shared", "-fPIC")}
    with holding(build(SCENES), "joined") as pid:
        for command in ("leaks", "rss"):
            message = nmt(command, pid, env=env, status=2).stderr
            assert f"/proc/{pid}/pagemap: No such file" in message and "gVisor" in message
        assert "await_scan" in nmt("threads", pid, env=env).stdout


def test_no_gate_passes_on_an_empty_pagemap():
    require_namespaces()
    hide = 'mount --bind /dev/null /proc/$$/task/$$/pagemap && exec "$0" joined'
    result = run(*UNSHARE, NMT, "run", "--error-exitcode", 7, "-o", "out", "--", "sh", "-c", hide,
                 build(SCENES), status=125)
    assert "/pagemap: No data available" in result.stderr
