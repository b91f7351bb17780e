"""With NMT_INTERVAL, systemd still finds the main process of a Type=forking unit."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import build, detail, held_by
from processes import (UNSHARE, children_of, eventually, go_between_of, require_namespaces, started,
                       tracked)


def launcher():
    return build("programs/harm/launcher.c")


def managed(*command):
    return started(build("programs/harm/manager.c"), "env", "NMT_INTERVAL=20ms",
                   *tracked("bare", *command))


def await_reports(pid):
    def reports():
        return set(Path("out").glob(f"*-{pid}-*Z-at-*Z.nmt"))

    earlier = reports()
    eventually(lambda: len(reports() - earlier) >= 2)


@pytest.mark.parametrize("script", [
    *(f'exec "$0" {way}' for way in ["fork", "double", "double_waiting", "daemon", "spawn",
                                     "workers"]),
    'ls >/dev/null; "$0" fork; ls >/dev/null', 'exec 3<&0; env "$0" foreground <&3 &'])
def test_the_service_is_the_managers_only_child(script):
    with managed("sh", "-c", script, launcher()) as manager:
        (service,), (_, *children) = sorted(manager.stdout.readline().split() for _ in range(2))
        await_reports(service)
        eventually(lambda: children_of(manager.pid) == [int(service)])
        # Whether the middle process of a double fork is gone by then is the program's own race.
        assert children == [service] or script.endswith("double")
        assert manager.communicate(timeout=60) == ("", "")
    assert held_by(detail("out"), "leak_here") == (1000, 1)


def test_a_killed_service_still_gets_its_report():
    with managed(launcher(), "fork") as manager:
        (service,), _ = sorted(manager.stdout.readline().split() for _ in range(2))
        await_reports(service)
        os.kill(int(service), signal.SIGKILL)
        assert manager.wait(60) == 0
    assert held_by(detail("out"), "leak_here") == (1000, 1)


@pytest.mark.parametrize("place", ["service", "init"])
def test_a_go_between_keeps_none_of_the_hosts_memory(place):
    host = "env", "NMT_INTERVAL=20ms", *tracked("bare", build("programs/harm/large.c"), place)
    if place == "init":
        require_namespaces()
    above = UNSHARE if place == "init" else [build("programs/harm/manager.c")]
    with started(*above, *host) as top:
        # The launcher has a go-between too, until the manager's line says that it has exited.
        assert "ready\n" in [top.stdout.readline() for _ in range(1 if place == "init" else 2)]
        await_reports("*")
        (pid,) = children_of(top.pid)
        go_between = go_between_of(pid)
        assert int(re.search(r"VmSize:\s+(\d+)", (go_between / "status").read_text())[1]) < 8192
        assert "large" not in (go_between / "maps").read_text()
        assert top.communicate(timeout=60)[1] == "" and top.returncode == 0
