"""The leak scan and nmt rss are right however glibc and the kernel lay memory out, or say so."""
import contextlib
import json
import os

import pytest

from glibc import build_on_new_glibc, needs_new_glibc
from harness import NMT, build, nmt, run
from processes import UNSHARE, require_namespaces, started, tracked
from scans import leaks, lost

SCENES = "programs/layout/scenes.c"
UNSUPPORTED = 77

both_glibcs = pytest.mark.parametrize(
    "builder", [build, pytest.param(build_on_new_glibc, marks=needs_new_glibc)], ids=["own", "new"])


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
