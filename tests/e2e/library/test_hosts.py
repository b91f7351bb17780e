"""Every program in tests/hosts runs unharmed, and its leak is reported exactly."""
import os
import re

import pytest

from glibc import NEWEST, OLDEST, OWN, on_every_glibc, on_glibcs
from harness import LIBRARY, NMT, TESTS, build, detail, held_by, nmt, preloaded, run
from hosts import (MAY_COMPLAIN, MAY_LEAVE_LEDGER, PATIENCE, build_plugin, check_leak,
                   check_unharmed, every_host, install, run_bare)


@every_host
def test_host_passes_untracked(name):
    check_unharmed(run(install(name), status=None))


@every_host
@on_every_glibc
def test_host_under_nmt_run(name):
    check_unharmed(nmt("run", "-o", "out", "--", install(name), status=None, timeout=PATIENCE))
    check_leak(name, "out")


@every_host
@on_glibcs(OWN, OLDEST, NEWEST)
def test_host_under_bare_library(name):
    result, pid = run_bare(install(name))
    check_unharmed(result)
    assert name in MAY_COMPLAIN or result.stderr == ""
    left_ledger = name in MAY_LEAVE_LEDGER and nmt("summary", pid, status=None).returncode == 0
    check_leak(name, pid if left_ledger else "out")


@pytest.mark.parametrize("tracker", [("env", f"LD_PRELOAD={LIBRARY}", "NMT_OUTPUT=out"),
                                     (NMT, "run", "-o", "out", "--")], ids=["bare", "nmt_run"])
def test_pid_1_sees_no_stray_child(tracker):
    unshare = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    if run(*unshare, "true", status=None).returncode != 0:
        pytest.skip("may not create a PID namespace")
    check_unharmed(run(*unshare, *tracker, install("subreaper"), status=None))
    check_leak("subreaper", "out")


def test_only_our_own_variables_are_added():
    def others(result):
        return sorted(entry for entry in result.stdout.split("\0")
                      if not entry.startswith(("LD_PRELOAD=", "NMT_")))

    untracked = others(run("env", "-0"))
    assert others(preloaded("env", "-0")) == untracked
    assert others(nmt("run", "--", "env", "-0")) == untracked


@pytest.mark.parametrize("depth", [32, 256])
def test_allocation_takes_at_most_2_kib_more_stack(depth):
    def stack_use(result):
        return {case: int(size) for case, size in map(str.split, result.stdout.splitlines())}

    command = (build("programs/stack_use.c", "-Wl,-z,now"),
               build_plugin(TESTS / "hosts/plugins/dlopen_origin.plugin.c"))
    untracked = stack_use(run(*command))
    tracked = stack_use(preloaded(*command, env={"NMT_DEPTH": depth, "NMT_AT_EXIT": "raw"}))
    extra = {case: tracked[case] - untracked[case] for case in untracked}
    assert len(extra) == 5 and max(extra.values()) <= 2048, extra
    assert held_by(detail("out"), "leak_here") == (1027, 1)


def test_start_takes_at_most_32_mib_more_address_space():
    def kilobytes(result):
        return int(re.search(r"VmPeak:\s*(\d+) kB", result.stdout)[1])

    command = ("cat", "/proc/self/status")
    assert 0 < kilobytes(preloaded(*command)) - kilobytes(run(*command)) <= 32 * 1024


@pytest.mark.parametrize("env", [{}, {"NMT_LEVEL": "off"}, {"NMT_SAMPLE": "512k"}], ids=str)
def test_block_goes_back_to_the_plugin_that_gave_it(env):
    plugin = build("programs/offset_new.cc", "-shared", "-fPIC")
    script = f"""from ctypes import *
plugin = CDLL('{plugin}')
plugin.make.restype, plugin.drop.argtypes = c_void_p, [c_void_p]
print(len([plugin.drop(block) for block in [plugin.make() for _ in range(1000)]]))"""
    result = preloaded("/usr/bin/python3", "-c", script, env={"NMT_AT_EXIT": "raw", **env})
    assert result.stdout == "1000\n"
