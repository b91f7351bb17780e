"""A running process whose ledger was deleted, as logind's RemoveIPC does at logout."""
import contextlib
import json
import shutil

import pytest

from harness import build, functions, held_by, run
from processes import AS_NOBODY, eventually, ledgers, needs_root, public_folder, started, tracked
from puppet import Puppet

pytestmark = needs_root
both_users = pytest.mark.parametrize("user", [{}, AS_NOBODY], ids=["root", "owner"])


class Session:
    """One user's tracked program and commands."""

    def __init__(self, folder, user):
        self.folder, self.options = folder, {"cwd": folder, **user}

    def start(self, source, *arguments):
        program = shutil.copy(build(source), self.folder)
        return started(*tracked("bare", program, *arguments, tools=self.folder), **self.options)

    def delete_ledger(self):
        ledger, = ledgers(self.folder / "ledgers")
        ledger.unlink()

    def nmt(self, *arguments, status=0):
        return run(self.folder / "nmt", *arguments, status=status, **self.options)

    def json(self, *arguments, status=0):
        return json.loads(self.nmt(*arguments, "--format", "json", status=status).stdout)


@contextlib.contextmanager
def session_of(user, monkeypatch):
    with public_folder() as folder:
        monkeypatch.setenv("NMT_LEDGER_DIR", str(folder / "ledgers"))
        yield Session(folder, user)


@both_users
def test_each_command_reads_the_process(user, monkeypatch):
    with session_of(user, monkeypatch) as session, \
            session.start("programs/live/puppet.c") as process:
        host = Puppet(process)
        host.do(leak=10)
        session.delete_ledger()
        host.do(leak=30)
        report = session.json("detail", host.pid)
        assert [process["state"] for process in report["processes"]] == ["running"]
        assert held_by(report, "leak") == (30 * 1024, 30)
        assert "still running" in session.nmt("summary", host.pid).stdout
        assert "Stack depth:" in session.nmt("statistics", host.pid).stdout
        assert "main" in session.nmt("threads", host.pid).stdout
        assert session.json("rss", host.pid)["command"].endswith("puppet")
        assert "Lost: nothing" in session.nmt("leaks", host.pid).stdout
        session.nmt("baseline", host.pid)
        host.do(leak=130)
        session.nmt("diff", host.pid, "--fail-over", "101K")
        assert "leak" in session.nmt("diff", host.pid, "--fail-over", "99K", status=1).stdout


def test_a_busy_process_is_read_as_closely_as_through_the_file(monkeypatch):
    with session_of(AS_NOBODY, monkeypatch) as session, \
            session.start("programs/live/exchange.c") as process:
        assert process.stdout.readline() == "ready\n"
        session.delete_ledger()
        eventually(lambda: held_by(session.json("detail", process.pid), "exchange_blocks")[1] > 0)
        counts = []
        for _ in range(20):
            site, = [site for site in session.json("detail", process.pid)["sites"]
                     if functions(site)[0] == "exchange_blocks"]
            # It holds at most 72. Blocks that are freed meanwhile may still show as live.
            assert site["live_blocks"] <= 72 + 1000
            counts.append(site["allocated_blocks"])
        assert counts == sorted(counts) and counts[0] < counts[-1]


def test_a_ledger_of_many_mappings_is_copied_whole(monkeypatch):
    with session_of(AS_NOBODY, monkeypatch) as session, \
            session.start("programs/live/awkward.c", "large") as process:
        assert process.stdout.readline() == "ready\n"
        before = session.json("detail", process.pid, "--top", "1")
        assert ledgers(session.folder / "ledgers")[0].stat().st_blocks * 512 > 2 << 20
        session.delete_ledger()
        assert session.json("detail", process.pid, "--top", "1")["total"] == before["total"]


def test_memory_that_cannot_be_read_is_not_called_untracked(monkeypatch):
    with session_of(AS_NOBODY, monkeypatch) as session, \
            session.start("programs/live/awkward.c", "undumpable") as process:
        assert process.stdout.readline() == "ready\n"
        session.delete_ledger()
        assert "as root" in session.nmt("detail", process.pid, status=2).stderr
