"""The manual's example for systemd, under systemd as PID 1.

It installs nmt and a unit, so only test_arm64.py runs it, inside its machine."""
import contextlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import LIBRARY, NMT, ROOT, build, detail, held_by, run
from processes import eventually

assert Path("/job/settings").exists(), "for scripts/arm64/machine.py alone"

SECTION = (ROOT / "docs/services.md").read_text().split("\n## systemd\n")[1]
OVERRIDE, COMMANDS = re.findall(r"```\w+\n(.*?)```", SECTION, re.DOTALL)[:2]
TREND, PS, DETAIL = COMMANDS.splitlines()
UNITS = Path("/etc/systemd/system")
REPORTS = Path("/var/log/server-nmt")
HARDENED = ["DynamicUser=yes", "SystemCallFilter=@system-service", "MemoryDenyWriteExecute=yes",
            "PrivateDevices=yes", "ProtectProc=invisible", "CapabilityBoundingSet=",
            "SystemCallFilter=~@privileged @resources"]


@pytest.fixture(scope="module", autouse=True)
def installed():
    shutil.copy(NMT, "/usr/bin")
    shutil.copy(LIBRARY, "/usr/lib")
    Path("/srv").mkdir(exist_ok=True)
    shutil.copy(build("programs/harm/launcher.c"), "/srv/server")
    os.mkfifo("/run/input")
    with open("/run/input", "r+b", buffering=0):  # the server runs while its input is open
        yield


def systemctl(*arguments):
    return run("systemctl", *arguments, "server", timeout=600).stdout.strip()


def state(name):
    return systemctl("show", "--value", "--property", name)


def announced(count):
    """The id that the server printed at its `count`th start."""
    return eventually(lambda: Path("/run/output").read_text().split()[count - 1:])[0]


@contextlib.contextmanager
def service(way, *settings, interval="5m"):
    """Starts the example. `way` takes the place of its server's arguments."""
    Path("/run/output").write_text("")
    (UNITS / "server.service").write_text("\n".join([
        "[Service]", "ExecStart=/srv/server", "ExecReload=/bin/true",
        "StandardInput=file:/run/input", "StandardOutput=append:/run/output",
        "StandardError=append:/run/errors", *settings, ""]))
    (UNITS / "server.service.d").mkdir(exist_ok=True)
    (UNITS / "server.service.d/override.conf").write_text(
        OVERRIDE.replace("--port 80", way).replace("=5m", f"={interval}"))
    run("systemctl", "daemon-reload")
    systemctl("start")
    try:
        yield announced(1)
    finally:
        systemctl("stop")
        run("rm", "-rf", REPORTS, "/run/server-nmt", "/var/log/private", "/run/private")
    assert Path("/run/errors").read_text() == ""


def as_the_manual_says(command):
    """Runs one of its commands, with none of the tests' variables."""
    return json.loads(run("env", "-i", "sh", "-c",
                          command.partition("#")[0] + " --format json").stdout)


@pytest.mark.parametrize("way, settings", [
    ("foreground", HARDENED),
    ("double_waiting", ["Type=forking", "User=nobody"]),
], ids=["hardened", "forking"])
def test_the_service_is_the_main_process_and_its_end_is_reported(way, settings):
    with service(way, *settings) as pid:
        assert state("MainPID") == pid
        systemctl("reload")
        systemctl("stop")
        assert state("Result") == "success"
        report = detail(REPORTS)
        assert int(pid) in [process["pid"] for process in report["processes"]]
        assert held_by(report, "leak_here") == (1000, 1)


def test_the_commands_read_a_unit_that_was_killed_whole_and_restarted():
    with service("foreground", "User=nobody", "Restart=always", interval="1s") as killed:
        systemctl("kill", "--signal=KILL")
        running = announced(2)
        eventually(lambda: len(list(REPORTS.glob(f"*-{running}-*-at-*.nmt"))) >= 4)
        assert {str(process["pid"]): process["state"]
                for process in as_the_manual_says(PS)["processes"]} == {
            killed: "ended", running: "running"}
        assert held_by(as_the_manual_says(DETAIL.replace("4158", killed)), "leak_here") == (1000, 1)
        assert as_the_manual_says(TREND)["total"]["series_bytes"][-1] == 1000
