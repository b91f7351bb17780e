"""For tests of whole processes: both ways of starting them, other users, and namespaces."""
import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import LIBRARY, NMT, build, nmt, run

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
UNSHARE = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes user")
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
needs_ptrace = pytest.mark.skipif(
    os.geteuid() != 0 and YAMA.exists() and int(YAMA.read_text()) > 0, reason="Yama forbids it")
both_ways = pytest.mark.parametrize("way", ["run", "bare"])


def require_namespaces():
    if run(*UNSHARE, "true", status=None).returncode != 0:
        pytest.skip("namespaces are not allowed here")


def family():
    return build("programs/processes/family.c")


def tracked(way, *command, output="out", tools=NMT.parent):
    """The command line that tracks `command` under `nmt run` or under the bare library."""
    if way == "run":
        return [tools / "nmt", "run", "-o", output, "--", *command]
    return ["env", f"LD_PRELOAD={tools / LIBRARY.name}", f"NMT_OUTPUT={output}", *command]


@contextlib.contextmanager
def started(*command, **options):
    """Starts a command on pipes, in a session of its own, which is killed afterwards."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "start_new_session": True, **options}
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def public_folder():
    """A folder like /tmp, with copies of nmt and the library that any user can run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ledgers").mkdir()
        for shared in (folder, folder / "ledgers"):
            shared.chmod(0o1777)
        for program in (NMT, LIBRARY, family()):
            Path(shutil.copy(program, folder)).chmod(0o755)
        yield folder


def eventually(probe):
    """Returns the first true result of `probe`."""
    deadline = time.monotonic() + 60
    while not (result := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def state_of(pid):
    """The kernel's letter for the process; X if there is none."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def go_between_of(host):
    """The /proc folder of the host's hidden child, which is named once it has shed its memory."""
    (go_between,) = eventually(lambda: [
        Path(f"/proc/{pid}") for pid in children_of(host)
        if Path(f"/proc/{pid}/comm").read_text() == "nmt go-between\n"])
    return go_between


def ledgers(folder="ledgers"):
    return sorted(Path(folder).glob("*.ledger"))


def listed(*flags, **options):
    return json.loads(nmt("ps", "--format", "json", *flags, **options).stdout)["processes"]


def states(report):
    return sorted(process["state"] for process in report["processes"])


def leave_killed(*prefix, **options):
    """Leaves the ledger of a killed process that held 1000 bytes, and returns the process's id."""
    with started(*tracked("bare", *prefix, family(), "wait"), **options) as process:
        return int(process.stdout.readline())
