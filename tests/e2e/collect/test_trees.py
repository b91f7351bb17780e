"""Each process of a tree gets its own report, and the folder reads as their sum."""
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import build, detail, held_by, nmt, run
from processes import (AS_NOBODY, both_ways, children_of, eventually, family, ledgers, needs_root,
                       public_folder, started, states, tracked)

PARENT, CHILD, LEAF, NONE = (1000, 1), (2000, 1), (4000, 1), (0, 0)


def held(report):
    return [held_by(report, function) for function in ["in_parent", "in_child", "in_leaf"]]


def snapshots(folder="out"):
    return sorted(Path(folder).glob("*.nmt"))


def assert_sum_of_members(folder):
    """Every snapshot has its text, and their totals add up to the folder's."""
    totals = [detail(file)["total"] for file in snapshots(folder)]
    total = detail(folder)["total"]
    assert all(file.with_suffix(".txt").stat().st_size > 0 for file in snapshots(folder))
    for key in ["allocated_bytes", "allocated_blocks"]:
        assert total[key] == sum(member[key] for member in totals)
    # The images of one process follow each other; separate processes have no common peak.
    pids = {process["pid"] for process in detail(folder)["processes"]}
    peak = max(member["peak_bytes"] for member in totals) if len(pids) == 1 else None
    assert total["peak_bytes"] == peak


@both_ways
@pytest.mark.parametrize("kind, expected, expected_states", [
    ("fork", [PARENT, CHILD, NONE], ["exited", "exited"]),
    ("vfork", [PARENT, NONE, LEAF], ["exited", "exited"]),
    ("spawn", [PARENT, NONE, LEAF], ["exited", "exited"]),
    ("exec", [NONE, NONE, LEAF], ["exited", "replaced"]),
    ("fork-exec", [PARENT, NONE, LEAF], ["exited", "exited", "replaced"]),
    ("kill", [PARENT, CHILD, NONE], ["ended", "exited"]),
    pytest.param("drop", [PARENT, CHILD, NONE], ["exited", "exited"], marks=needs_root)])
def test_tree(way, kind, expected, expected_states):
    result = run(*tracked(way, family(), kind))
    report = detail("out")
    assert held(report) == expected
    assert states(report) == expected_states
    assert_sum_of_members("out")
    assert len(ledgers()) == expected_states.count("ended")
    if way == "bare" and kind != "drop":
        assert result.stderr == ""


@both_ways
def test_raw_leaves_unnamed_ledgers_that_sum_alike(way):
    run(*tracked(way, family(), "fork"), env={"NMT_AT_EXIT": "raw"})
    assert [file.read_bytes()[:8] for file in Path("out").iterdir()] == [b"\x89NMTLDGR"] * 2
    assert held(detail("out")) == [PARENT, CHILD, NONE]
    assert ledgers() == []


@both_ways
def test_folder_means_its_newest_run(way):
    run(*tracked(way, family(), "fork"))
    run(*tracked(way, family(), "leaf"))
    assert len(snapshots()) == 3
    assert held(detail("out")) == [NONE, NONE, LEAF]


@both_ways
def test_daemon_reports_for_itself(way):
    with started(*tracked(way, family(), "daemon")) as process:
        daemon = int(process.stdout.readline())
        assert process.wait() == 0
        assert held(detail(daemon)) == [NONE, CHILD, NONE]
        if way == "run":
            assert "still running" in process.stderr.read()
            assert states(detail("out")) == ["exited", "running"]
        process.stdin.close()
        assert process.stdout.read() == ""
    report = detail("out")
    assert states(report) == ["exited", "exited"]
    assert held(report) == [PARENT, CHILD, LEAF]
    assert ledgers() == []


def test_tracking_lost_at_exec_is_said():
    static = build("programs/processes/family.c", "-static")
    result = run(*tracked("run", family(), "exec", static))
    [process] = detail("out")["processes"]
    assert (process["state"], process["exec_program"]) == ("lost_at_exec", str(static))
    assert "lost at exec" in result.stderr


def test_ledger_outlasts_an_untracked_image_between_two_tracked_ones():
    static = build("programs/processes/family.c", "-static")
    run(*tracked("run", family(), "exec", static, "exec", family()))
    assert states(detail("out")) == ["exited", "replaced"]


def test_finished_ledgers_are_drained_while_the_program_runs():
    body = "for i in 1 2 3 4 5; do /bin/true; done; echo; read line"
    with started(*tracked("run", "sh", "-c", body)) as process:
        process.stdout.readline()
        eventually(lambda: len(ledgers()) == 1)
        assert len(list(Path("out").glob("true-*.txt"))) == 5


@both_ways
def test_killed_child_is_reported_once(way):
    body = f"{family()} kill; echo; read line; /bin/true"
    with started(*tracked(way, "sh", "-c", body)) as process:
        process.stdout.readline()
        eventually(lambda: len(list(Path("out").glob("family-*.txt"))) == 2)
        for file in list(Path("out").glob("family-*")):
            file.unlink()
        process.communicate("\n")
    assert list(Path("out").glob("family-*")) == []
    assert len(ledgers()) == 1


@needs_root
def test_root_is_not_steered_by_another_users_ledger():
    with public_folder() as folder:
        env = {"NMT_LEDGER_DIR": folder / "ledgers", "NMT_RUN": 1}
        forbidden = Path("forbidden").resolve()
        run(*tracked("bare", folder / "family", output=forbidden, tools=folder), env=env,
            cwd=folder, **AS_NOBODY)
        [ledger] = ledgers(folder / "ledgers")
        assert "belongs to user" in nmt("collect", ledger, status=2).stderr
        run(*tracked("bare", "true"), env=env)
        assert held(detail("out")) == [NONE, NONE, LEAF]
        assert not forbidden.exists() and not ledger.exists()


@pytest.mark.parametrize("way, count", [("run", 300), ("bare", 20)])
def test_make(way, count):
    targets = " ".join(f"t{index}" for index in range(count))
    Path("Makefile").write_text(f"all: {targets}\n{targets}:\n\t@{family()}\n")
    result = run(*tracked(way, "make", "-j2"), env={"MAKEFLAGS": ""})
    report = detail("out")
    assert held_by(report, "in_leaf") == (4000 * count, count)
    assert states(report) == ["exited"] * (count + 1)
    assert len(list(Path("out").glob("*.txt"))) == count + 1
    assert result.stderr.count("Total:") == (way == "run")
    assert list(Path("ledgers").iterdir()) == []


NGINX_CONFIGURATION = """
daemon off;
worker_processes 2;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen unix:{folder}/socket; return 200 "served"; }}
}}
"""


def fetch(path):
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(str(path)) != 0:
            return b""
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return connection.makefile("rb").read()


@both_ways
def test_nginx_with_two_workers(way):
    """Under root the workers become nobody, and can write to neither folder."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    with public_folder() as folder:
        (folder / "nginx.conf").write_text(NGINX_CONFIGURATION.format(folder=folder))
        with started(*tracked(way, nginx, "-e", "stderr", "-p", folder, "-c",
                              "nginx.conf")) as process:
            eventually(lambda: fetch(folder / "socket"))
            assert all(fetch(folder / "socket").endswith(b"served") for _ in range(20))
            master = int((folder / "nginx.pid").read_text())
            eventually(lambda: len(children_of(master)) == 2)
            workers = children_of(master)
            for worker in workers:
                eventually(lambda: b"worker" in Path(f"/proc/{worker}/cmdline").read_bytes())
                assert states(detail(worker)) == ["running"]
            process.send_signal(signal.SIGQUIT)
            process.communicate()
            assert process.returncode == 0
    report = detail("out")
    assert {process["pid"] for process in report["processes"]} == {master, *workers}
    assert states(report) == ["exited"] * 3
    assert all(detail(file)["total"]["allocated_blocks"] > 0 for file in snapshots())
    assert_sum_of_members("out")
    assert ledgers() == []
