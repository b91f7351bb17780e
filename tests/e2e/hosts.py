"""Installs and runs the programs in tests/hosts."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LIBRARY, TESTS, build, detail, held_by

HOSTS = {path.stem: path for path in sorted((TESTS / "hosts").glob("*.c*"))}
NOT_PERMITTED = 77
PATIENCE = 600  # seconds; enough for a host that forks often, under emulation
LINKED_WITH_PLUGIN = {"deleted_library", "late_frees"}

# Under the bare library, these cannot run or write an exit report, and leave a ledger instead.
MAY_LEAVE_LEDGER = {"chroot", "drop_privs", "quick_exit", "seccomp_prctl", "seccomp_syscall",
                    "signal_exit"}
# These have a child that cannot, and the library may say so.
MAY_COMPLAIN = MAY_LEAVE_LEDGER | {"rlimit_as", "rlimit_fsize", "rlimit_nofile"}

every_host = pytest.mark.parametrize("name", HOSTS)


def build_plugin(source):
    return build(source.relative_to(TESTS), "-shared", "-fPIC", f"-Wl,-soname,{source.stem}.so")


def install(name):
    """Puts a copy of the host and its plugins in the current folder: some hosts delete theirs."""
    flags = []
    for source in (TESTS / "hosts/plugins").glob(f"{name}.plugin*"):
        plugin = build_plugin(source)
        shutil.copy(plugin, f"{source.stem}.so")
        if name in LINKED_WITH_PLUGIN:
            flags += [plugin, "-Wl,-rpath,$ORIGIN"]
    return Path(shutil.copy(build(HOSTS[name].relative_to(TESTS), *flags), name)).resolve()


def check_unharmed(result):
    if result.returncode == NOT_PERMITTED:
        pytest.skip("needs root")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert ": failed: " not in result.stderr  # a daemon's status reaches nobody


def check_leak(name, target):
    function, size, count = re.match(r"// expect: (\w+) (\d+) (\d+)\n",
                                     HOSTS[name].read_text()).groups()
    assert held_by(detail(target), function) == (int(size), int(count))


def run_bare(program):
    """Returns the result and the process id."""
    env = {**os.environ, "LD_PRELOAD": str(LIBRARY), "NMT_OUTPUT": "out"}
    with subprocess.Popen([program], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as host:
        try:
            streams = host.communicate(timeout=PATIENCE)
        finally:
            host.kill()
    return subprocess.CompletedProcess(program, host.returncode, *streams), host.pid
