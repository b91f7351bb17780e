"""Periodic reports, from `nmt run --every`, the bare library and `nmt watch`."""
import contextlib
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

import hosts
from glibc import on_oldest_glibc_too
from harness import LIBRARY, NMT, TESTS, build, detail, held_by, nmt, preloaded, run
from processes import (UNSHARE, both_ways, children_of, eventually, go_between_of, ledgers,
                       require_namespaces, started, state_of, states, tracked)

every_way = pytest.mark.parametrize("way", ["run", "bare", "watch"])
SUBREAPER = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(36, 1)
if sys.argv[1] == "with_child" and os.fork() == 0:
    os.closerange(0, 3)
    os.execvp("sleep", ["sleep", "100"])
os.execvp(sys.argv[2], sys.argv[2:])
"""


def service(*flags):
    return build("programs/processes/service.c", *flags)


def ask(host, commands):
    """Returns the answer to the last command that has one."""
    host.stdin.write(commands)
    host.stdin.flush()
    return [int(host.stdout.readline()) for _ in commands.replace("x", "")][-1]


def periodic(pid="*", extension="nmt", folder="out"):
    return sorted(Path(folder).glob(f"*-{pid}-*Z-at-*Z.{extension}"))


def await_reports(count, pid="*", folder="out"):
    """Waits for that many more, and returns the names of all that were seen meanwhile."""
    seen = set(periodic(pid, "txt", folder))
    wanted = len(seen) + count
    eventually(lambda: seen.update(periodic(pid, "txt", folder)) or len(seen) >= wanted)
    return seen


def watchers():
    """The processes of nmt that have this test's ledger folder open."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").readlink() == NMT and Path("ledgers").resolve() in [
                    link.readlink() for link in (process / "fd").iterdir()]:
                found.append(int(process.name))
    return found


def await_no_watcher():
    # A look can miss a process that closes a descriptor just then.
    eventually(lambda: not any(watchers() for _ in range(3)))


def periodically(way, *command, every="20ms", keep=""):
    if way == "run":
        return [NMT, "run", "--every", every, *(["--keep", keep] if keep else []), "-o", "out",
                "--", *command]
    return ["env", f"NMT_INTERVAL={every}", f"NMT_KEEP={keep}", *tracked("bare", *command)]


@contextlib.contextmanager
def watched(way, program=None, every="20ms", keep=""):
    """Yields the service, which holds 1000 bytes, with its `id` and the watcher's `messages`.
    Afterwards its input is closed, and every watcher must go away."""
    program = program or service()
    command = (tracked("bare", program, output="own") if way == "watch"
               else periodically(way, program, every=every, keep=keep))
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(started(*command))
        host.id, host.messages = ask(host, "g"), host.stderr
        if way == "watch":
            host.watcher = stack.enter_context(started(
                "env", f"NMT_KEEP={keep}", NMT, "watch", host.id, "--every", every, "-o", "out"))
            host.messages = host.watcher.stderr
            assert "until it ends" in host.messages.readline()
        yield host
        host.stdin.close()
        host.wait(60)
        await_no_watcher()


@every_way
def test_an_idle_host_is_reported_and_each_report_opens_alone(way):
    with watched(way, shutil.copy(service(), "./service")) as host:
        await_reports(3)
        ask(host, "g")
        eventually(lambda: held_by(detail("out"), "grow") == (2000, 2))
        assert states(detail("out")) == ["running"]
    assert states(detail("out")) == ["exited"]
    assert held_by(detail("out"), "grow") == (2000, 2)
    assert ledgers() == [] and list(Path("out").glob(".*")) == []
    assert len(periodic()) == len(periodic(extension="txt"))
    assert "grow" in periodic(extension="txt")[-1].read_text()

    periodic()[-1].rename("alone.nmt")
    shutil.rmtree("out")
    os.remove("service")
    assert held_by(detail("alone.nmt"), "grow") == (2000, 2)


@every_way
def test_workers_and_exec_are_followed_by_one_watcher(way):
    with watched(way, keep="2") as host:
        await_reports(2)
        workers = [ask(host, "f"), ask(host, "f")]
        ask(host, "xggg")
        for pid in (*workers, host.id):
            await_reports(3, pid)
        eventually(lambda: len(watchers()) == 1)
        report = detail("out")
        assert states(report) == ["replaced", "running", "running", "running"]
        assert (held_by(report, "grow"), held_by(report, "in_worker")) == ((3000, 3), (4000, 2))
    assert states(detail("out")) == ["ended", "ended", "exited", "replaced"]


@every_way
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_sigkill_gets_a_last_report(way, kill):
    with watched(way, every="1h") as host:
        if way == "watch":
            eventually(periodic)
        ask(host, "g")
        kill(host.id if kill is os.kill else host.pid, signal.SIGKILL)
    assert states(detail("out")) == ["ended"]
    assert held_by(detail("out"), "grow") == (2000, 2)


@every_way
def test_a_daemon_is_followed_after_its_starter_has_returned(way):
    with watched(way) as host:
        await_reports(1)
        daemon = ask(host, "dg")
        assert host.wait(60) == 0
        await_reports(3, daemon)
        os.kill(daemon, signal.SIGKILL)
    assert states(detail("out")) == ["ended", "exited"]


@both_ways
def test_raw_ledgers_take_the_place_of_last_reports(way, monkeypatch):
    monkeypatch.setenv("NMT_AT_EXIT", "raw")
    with watched(way, keep="1") as host:
        await_reports(2)
        ask(host, "xgg")
        await_reports(2)
    assert periodic() == [] and len(list(Path("out").glob("nmt-*.nmt"))) == 2
    assert held_by(detail("out"), "grow") == (2000, 2)


def test_an_interval_that_begins_below_nmt_run_leaves_the_sum_to_it():
    with started(*tracked("run", "env", "NMT_INTERVAL=20ms", service())) as host:
        ask(host, "gf")
        await_reports(4)
        assert "grow" in host.communicate(timeout=60)[1]
    await_no_watcher()
    assert held_by(detail("out"), "in_worker") == (2000, 1)


@every_way
def test_retention_by_count_spares_what_nmt_did_not_write(way):
    with watched(way, keep="3") as host:
        await_reports(1)
        contents = None
        while contents is None:
            with contextlib.suppress(FileNotFoundError):
                model = periodic()[-1]
                contents = model.read_bytes()
        stem = str(model).rpartition("-at-")[0] + "-at-"
        others = {"out/baseline.nmt": contents, "out/notes.txt": b"mine",
                  stem + "20010101T000000.000000000Z.nmt": contents,
                  stem + "20010101T000000.000000000Z.txt": b"mine",
                  stem + "20020101T000000.000000000Z.txt": b"mine"}
        for name, data in others.items():
            Path("draft").write_bytes(data)
            os.rename("draft", name)
        ask(host, "g")
        await_reports(8)
    assert {name: Path(name).read_bytes() for name in others} == others
    assert len(set(map(str, Path("out").iterdir())) - set(others)) == 2 * 3
    assert held_by(detail("out"), "grow") == (2000, 2)


def test_retention_by_size():
    with watched("run", keep="8K"):
        seen = await_reports(20)
    sizes = [path.stat().st_size for path in periodic() + periodic(extension="txt")]
    assert 2048 < sum(sizes) <= 8192 and min(seen) < periodic()[0]


def test_retention_by_age_takes_in_earlier_runs():
    with watched("run") as earlier:
        await_reports(2)
    with watched("run", keep="200ms") as host:
        first = min(await_reports(2, host.id))
        eventually(lambda: not first.exists() and not periodic(earlier.id))
        assert periodic(host.id)
    assert len(list(Path("out").glob(f"service-{earlier.id}-*"))) == 2


def test_retention_leaves_a_living_neighbour_alone():
    with started(*periodically("bare", service(), keep="1000")) as neighbour:
        pid = ask(neighbour, "g")
        kept = await_reports(3, pid)
        with started(*periodically("run", service(), keep="1")) as host:
            await_reports(3, ask(host, "g"))
            host.communicate(timeout=60)
        assert all(path.exists() for path in kept)
    await_no_watcher()


def test_the_sum_holds_while_reports_are_retired():
    with watched("bare", every="10ms", keep="1") as host:
        await_reports(2, ask(host, "ffff"))
        eventually(lambda: len(detail("out")["processes"]) == 5)
        for _ in range(100):
            report = detail("out")
            assert (held_by(report, "grow"), held_by(report, "in_worker")) == ((1000, 1), (8000, 4))


@every_way
def test_a_full_disk_costs_only_those_reports(way):
    os.mkdir("out")
    if run("mount", "-t", "tmpfs", "-o", "size=512k", "nmt-test", "out", status=None).returncode:
        pytest.skip("may not mount")
    try:
        Path("out/filler").write_bytes(bytes(512 * 1024 - 4096))  # room for half a report
        with watched(way, keep="3") as host:
            assert re.match("nmt: cannot write .*: No space left on device; this periodic report",
                            host.messages.readline())
            os.remove("out/filler")
            assert "written again" in host.messages.readline()
        assert list(Path("out").glob(".*")) == []
        assert all(held_by(detail(path), "grow")[0] <= 1000 for path in periodic())
        assert states(detail("out")) == ["exited"]
        assert way != "watch" or host.watcher.returncode == 2
    finally:
        run("umount", "--lazy", "out")


@every_way
def test_frames_are_named_once_and_memory_stays_flat(way):
    def memory():
        return int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{watcher}/status").read_text())[1])

    with watched(way, shutil.copy(service(), "./service"), every="10ms", keep="5") as host:
        await_reports(20)
        (watcher,) = eventually(watchers)
        before = memory()
        await_reports(100)
        assert memory() <= before + 132  # one step of the heap
        os.remove("service")
        os.kill(host.id, signal.SIGKILL)
    assert held_by(detail("out"), "grow") == (1000, 1)


def test_watch_of_a_worker_leaves_out_its_relatives_and_stops_at_ctrl_c():
    with started(*tracked("bare", service(), output="own")) as host:
        worker = ask(host, "gff")
        with started(NMT, "watch", worker, "--every", "20ms", "-o", "out") as watcher:
            await_reports(3)
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait(60) == 0
    assert [process["pid"] for process in detail("out")["processes"]] == [worker]


def test_watch_reaches_into_a_container():
    require_namespaces()
    os.mkdir("inside")
    script = 'mount -t tmpfs none inside && cp "$0" inside && NMT_LEDGER_DIR=inside exec "$@"'
    with started(*UNSHARE, "sh", "-c", script, service(),
                 *tracked("bare", "inside/service", output="inside/own")) as host:
        assert ask(host, "g") == 1
        (pid,) = children_of(host.pid)
        with started(NMT, "watch", pid, "--every", "20ms", "-o", "out") as watcher:
            await_reports(2, ask(host, "f"))
            ask(host, "g")
            os.kill(pid, signal.SIGKILL)
            assert watcher.wait(60) == 0
    report = detail("out")
    assert states(report) == ["ended", "ended"]
    assert (held_by(report, "grow"), held_by(report, "in_worker")) == ((2000, 2), (2000, 1))


def test_the_watcher_holds_nothing_of_the_host():
    read_end, write_end = os.pipe()
    with started(*periodically("bare", service()), pass_fds=[write_end]) as host:
        os.close(write_end)
        os.close(read_end)
        assert ask(host, "W") == 0
        await_reports(1)
        (watcher,) = eventually(watchers)
        assert os.getsid(watcher) != host.pid and os.readlink(f"/proc/{watcher}/cwd") == "/"
        assert sorted(map(int, os.listdir(f"/proc/{host.pid}/fd"))) == [0, 1, 2, write_end]
        ask(host, "c")
        assert host.stderr.read() == ""
        for link in Path(f"/proc/{watcher}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                assert not os.readlink(link).startswith("pipe:")
        await_reports(2)
        os.killpg(host.pid, signal.SIGINT)
        assert host.wait(60) == -signal.SIGINT
    await_no_watcher()
    assert states(detail("out")) == ["ended"]


def test_a_subreaper_does_not_adopt_the_watcher():
    with started(sys.executable, "-c", SUBREAPER, "alone",
                 *periodically("bare", service())) as host:
        await_reports(2)
        assert (ask(host, "s"), ask(host, "W")) == (1, 0)
    await_no_watcher()


@on_oldest_glibc_too
@pytest.mark.parametrize("allocator", [[], [TESTS / "workloads/floor.c"]], ids=["libc", "own"])
def test_a_go_between_that_stays_lets_go_of_the_ledger_and_ends_with_the_host(allocator):
    with started(sys.executable, "-c", SUBREAPER, "with_child",
                 *periodically("bare", service(*allocator))) as host:
        await_reports(2)
        go_between = go_between_of(host.pid)
        maps = (go_between / "maps").read_text()
        assert ".ledger" not in maps
        assert "/ld-" in maps, "on aarch64 the loader has the stack protector's word"
        assert {os.readlink(link) for link in (go_between / "fd").iterdir()} == {"/dev/null"}
    await_no_watcher()
    eventually(lambda: state_of(go_between.name) in "XZ")
    assert states(detail("out")) == ["ended"]


def test_pid_1_sees_no_child_even_when_the_watcher_dies():
    require_namespaces()
    with started(*UNSHARE, *periodically("bare", service())) as host:
        assert ask(host, "xg") == 1
        await_reports(3)
        assert ask(host, "w") == 0
        (watcher,) = eventually(watchers)
        os.kill(watcher, signal.SIGKILL)
        eventually(lambda: state_of(watcher) == "X")
        assert ask(host, "w") == 0
        assert host.communicate(timeout=60) == ("", "")
    assert held_by(detail("out"), "grow") == (1000, 1)


def awaits_report(ledger):
    with contextlib.suppress(FileNotFoundError):
        return ledger.stat().st_mode & 0o200 != 0
    return False


@pytest.mark.full
@hosts.every_host
def test_host_with_an_interval(name, monkeypatch):
    monkeypatch.setenv("NMT_INTERVAL", "10ms")
    result, _ = hosts.run_bare(hosts.install(name))
    hosts.check_unharmed(result)
    assert name in hosts.MAY_COMPLAIN or result.stderr == ""
    eventually(lambda: not any(map(awaits_report, ledgers())))
    hosts.check_leak(name, "out")


@pytest.mark.parametrize("flags, message", [
    (["--every", "9ms"], "from 10ms"), (["--every", "30"], "with its unit"),
    (["--every", "1s", "--keep", "30m"], "could be either"),
    (["--every", "1s", "--keep", "0"], "above 0"), (["--keep", "3"], "--every")])
def test_bad_flags_are_refused(flags, message):
    assert message in nmt("run", *flags, "--", "true", status=125).stderr
    assert message in nmt("watch", os.getpid(), *flags, status=2).stderr


def test_what_cannot_be_watched_is_named():
    assert "is not tracked" in nmt("watch", os.getpid(), "--every", "1s", status=2).stderr
    assert "no running process" in nmt("watch", 2**30, "--every", "1s", status=2).stderr
    assert "not a process id" in nmt("watch", "out", "--every", "1s", status=2).stderr
    assert not Path("nmt-reports").exists()


def test_the_host_runs_without_its_watcher():
    assert "NMT_INTERVAL is 'often'" in preloaded("true", env={"NMT_INTERVAL": "often"}).stderr
    alone = Path(shutil.copy(LIBRARY, ".")).resolve()
    result = preloaded("echo", "fine", env={"NMT_INTERVAL": "1s", "LD_PRELOAD": alone})
    assert result.stdout == "fine\n" and "no periodic reports: cannot start" in result.stderr
