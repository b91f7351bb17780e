"""A process's state, on overlayfs and in a time namespace."""
import contextlib
from pathlib import Path

import pytest

from harness import NMT, build, detail, held_by, run
from processes import (UNSHARE, both_ways, eventually, ledgers, listed,
                       require_namespaces, started, states, tracked)
from puppet import Puppet, puppet

KEPT_LEDGERS = 32
OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]


@contextlib.contextmanager
def on_overlay():
    """Yields the prefix of a command for which ./ledgers is on overlayfs."""
    require_namespaces()
    Path("layers").mkdir()
    setup = ("mount -t tmpfs layers layers && cd layers && mkdir lower upper work && mount -t "
             "overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work ../ledgers && "
             "echo mounted && read line")
    with started("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", setup) as holder:
        if holder.stdout.readline() != "mounted\n":
            pytest.skip("overlayfs cannot be mounted here")
        yield (["nsenter", "--target", holder.pid, "--user", "--mount", "--preserve-credentials",
                f"--wdns={Path.cwd()}"], Path(f"/proc/{holder.pid}/root{Path.cwd()}/ledgers"))


@both_ways
def test_a_process_on_overlayfs_runs_and_then_exits(way):
    with on_overlay() as (inside, folder), \
            started(*inside, "env", "NMT_INTERVAL=20ms",
                    *tracked(way, build("programs/live/puppet.c"))) as process:
        host = Puppet(process)
        host.do(cache=5)
        assert states(detail(host.pid)) == ["running"]
        assert [row["state"] for row in listed("--ledger-dir", folder)] == ["running"]
        assert " running " in run(*inside, *OWN_PIDS, NMT, "ps").stdout
        eventually(lambda: len(list(Path("out").glob("*.txt"))) >= 3)
        host.end()
        eventually(lambda: states(detail("out")) == ["exited"])
        assert held_by(detail("out"), "cache") == (5 * 1024, 5)


def test_on_overlayfs_a_copy_and_a_killed_process_have_ended():
    with on_overlay() as (inside, folder), \
            started(*inside, *tracked("bare", build("programs/live/puppet.c"))) as process:
        Puppet(process)
        ledger, = ledgers(folder)
        run("cp", "--sparse=always", ledger, folder / "copy")
        assert states(detail(folder / "copy")) == ["ended"]
        assert states(detail(ledger)) == ["running"]
        process.kill()
        process.wait()
        assert states(detail(ledger)) == ["ended"]
        assert " running " not in run(*inside, *OWN_PIDS, NMT, "ps").stdout


@pytest.mark.parametrize("way, where", [("run", []), ("bare", []), ("run", OWN_PIDS),
                                        ("bare", OWN_PIDS)])
def test_pruning_on_overlayfs_spares_a_running_process(way, where):
    killed = f"for i in $(seq {KEPT_LEDGERS + 8}); do sh -c 'kill -9 $$'; done; true"
    with on_overlay() as (inside, folder), \
            started(*inside, *tracked("bare", build("programs/live/puppet.c"))) as process:
        Puppet(process)
        ledger, = ledgers(folder)
        run(*inside, *where, *tracked("run", "sh", "-c", killed, output="others"))
        run(*inside, *where, *tracked(way, "true", output="others"))
        assert ledger.exists() and len(ledgers(folder)) == KEPT_LEDGERS + 1


def shifted(seconds):
    command = [*UNSHARE[:3], "--fork", "--time", "--boottime", str(seconds)]
    if run(*command, "true", status=None).returncode != 0:
        pytest.skip("time namespaces are not allowed here")
    return command


def state_in(rows, pid):
    return [row["state"] for row in rows if row["pid"] == pid][-1]


@both_ways
@pytest.mark.parametrize("offsets", [[1000], [-1], [1000, 5000]], ids=str)
def test_a_process_in_a_time_namespace_runs_and_then_exits(way, offsets):
    prefix = [word for seconds in offsets for word in shifted(seconds)]
    with started(*tracked(way, *prefix, build("programs/live/puppet.c"))) as process:
        host = Puppet(process)
        rows = listed()
        assert state_in(rows, host.pid) == "running"
        assert {row["state"] for row in rows} <= {"running", "replaced"}
        assert detail(host.pid)["processes"][0]["rss_bytes"] > 0
        host.do(cache=300)
        host.end()
    report = detail("out")
    assert set(states(report)) <= {"exited", "replaced"}
    assert held_by(report, "cache") == (300 * 1024, 300)


@both_ways
@pytest.mark.parametrize("seconds", [1000, -1])
def test_a_process_that_enters_a_time_namespace_by_exec_stays_one_process(way, seconds):
    prefix = [word for word in shifted(seconds) if word != "--fork"]
    with started(*tracked(way, *prefix, build("programs/live/puppet.c"))) as process:
        host = Puppet(process)
        assert state_in(listed(), host.pid) == "running"
        host.end()
    assert sorted(states(detail("out"))) == ["exited", "replaced"]


def test_a_reader_in_a_time_namespace_sees_a_process_outside_run():
    with puppet() as host:
        assert " running " in run(*shifted(1000), NMT, "ps").stdout
        host.end()
