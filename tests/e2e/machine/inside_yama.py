"""Under Yama, a command of an ordinary user works, or names a remedy that does.

It changes the kernel's settings, so only test_arm64.py runs it, inside its machine."""
import functools
import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import attached
from harness import detail, held_by, run
from processes import AS_NOBODY, YAMA, public_folder, started, tracked
from scans import LOSSES, lost, program

assert Path("/job/settings").exists(), "for scripts/arm64/machine.py alone"


@pytest.fixture(autouse=True)
def folder(monkeypatch, private_folders):
    with public_folder() as folder:
        for each in program("losses"), attached.busy():
            shutil.copy(each, folder)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("NMT_LEDGER_DIR", str(folder / "ledgers"))
        yield folder


def check_leaks(result):
    assert lost(json.loads(result.stdout)["total"]) == LOSSES["shapes"], result.stderr


def live_scan(**user):
    with started(*tracked("bare", "./losses", "shapes", tools=Path.cwd()), **AS_NOBODY) as process:
        assert process.stdout.readline() == "ready\n"
        result = run("./nmt", "leaks", process.pid, "--format", "json", status=None, **user)
        process.communicate()
    return result.stderr if result.returncode == 2 else check_leaks(result)


def scan_at_exit(way, **user):
    output = Path(tempfile.mkdtemp(dir="."))
    output.chmod(0o777)
    run(*tracked(way, "./losses", "shapes", output=output, tools=Path.cwd()),
        env={"NMT_AT_EXIT": "leaks"}, **user)
    result = run("./nmt", "leaks", output, "--format", "json", status=None, **user)
    return result.stderr if result.returncode == 2 else check_leaks(result)


def threads(**user):
    with attached.host("./busy", **AS_NOBODY) as process:
        result = run("./nmt", "threads", process.pid, status=None, **user)
    assert (result.returncode == 0) == (" main+" in result.stdout)
    return result.stderr if result.returncode != 0 else None


def attach(**user):
    output = Path(tempfile.mkdtemp(dir="."))
    output.chmod(0o777)
    with attached.host("./busy", **AS_NOBODY) as process:
        result = run("./nmt", "attach", process.pid, "-o", output, status=None, **user)
        if result.returncode != 0:
            return result.stderr
        attached.tell(process, "keep")
        run("./nmt", "detach", process.pid, **user)
    assert held_by(detail(output), "keep") == attached.KEPT


# Each checks its figures and returns None, or returns the refusal.
LIVE = {"leaks": live_scan, "threads": threads, "attach": attach}
AT_EXIT = {way: functools.partial(scan_at_exit, way) for way in ("run", "bare")}
ALL = {**LIVE, **AT_EXIT}


@pytest.mark.parametrize("name", AT_EXIT)
def test_scope_1_allows_a_scan_at_exit(name):
    YAMA.write_text("1")
    assert ALL[name](**AS_NOBODY) is None


@pytest.mark.parametrize("scope, name", [*((1, name) for name in LIVE),
                                         *((2, name) for name in ALL)])
def test_both_remedies_work(scope, name):
    YAMA.write_text(str(scope))
    refusal = ALL[name](**AS_NOBODY)
    assert f"ptrace_scope is {scope}" in refusal and "run nmt as root" in refusal
    assert ALL[name]() is None
    run(*re.search(r"`(sysctl .*?)`", refusal)[1].split())
    assert ALL[name](**AS_NOBODY) is None


# Last, since nothing lowers it.
@pytest.mark.parametrize("name", ALL)
def test_scope_3_refuses_root_too_and_names_the_reboot(name):
    YAMA.write_text("3")
    assert run("sysctl", "kernel.yama.ptrace_scope=0", status=None).stderr != ""
    for user in AS_NOBODY, {}:
        assert re.search(r"ptrace_scope is 3.*/etc/sysctl.d.*reboot", ALL[name](**user))
