"""Every process gets its report, or else the sum says how many are missing and no gate passes."""
import os
import shutil
from pathlib import Path

import pytest

from harness import LIBRARY, NMT, build, detail, held_by, nmt, note_codes, run
from processes import (AS_NOBODY, both_ways, eventually, family, leave_killed, ledgers, needs_root,
                       public_folder, require_namespaces, started, states, tracked)


def crowd():
    return build("programs/processes/crowd.c")


def missing(target="out"):
    return sum(int(note["text"].split()[-1]) for note in detail(target)["notes"]
               if note["code"] == "missing_reports")


def check_whole(count):
    report = detail("out")
    assert held_by(report, "leak_here") == (1000 * count, count)
    assert "missing_reports" not in note_codes(report)
    assert len(list(Path("out").glob("*.txt"))) == len(report["processes"]) == count + 1


def remove_reports(pids):
    for pid in pids:
        for file in Path("out").glob(f"*-{pid}-*"):
            file.unlink()


@both_ways
@pytest.mark.parametrize("kind", ["fork", "vfork", "spawn", "fork-exec", "kill"])
def test_a_child_with_no_report_is_counted(way, kind):
    run(*tracked(way, family(), kind))
    assert missing() == 0
    nmt("baseline", "out", "-o", "whole.nmt")
    remove_reports([detail("out")["processes"][-1]["pid"]])
    assert missing() == 1
    nmt("baseline", "out", "-o", "part.nmt")
    assert missing("part.nmt") == 1
    nmt("diff", "whole.nmt", "whole.nmt", "--fail-over", "1G")
    nmt("diff", "whole.nmt", "out", "--fail-over", "1G", status=2)


def test_grandchildren_do_not_stand_in_for_their_parent():
    run(*tracked("run", "sh", "-c", f"{crowd()} queue 5; true"))
    remove_reports([detail("out")["processes"][1]["pid"]])
    assert missing() == 1


def test_a_child_that_leaves_the_run_is_not_expected():
    run(*tracked("bare", "bash", "-c", f"NMT_OUTPUT=other {family()}; true"))
    assert "untracked_children" in note_codes(detail("out")) and missing() == 0


@both_ways
def test_what_a_child_hid_before_its_exec_is_kept(way):
    static = build("programs/processes/family.c", "-static")
    run(*tracked(way, build("programs/processes/prelude.c"), static, family()))
    assert "untracked_children" in note_codes(detail("out"))


def test_a_program_that_refuses_the_preload_starts_without_it():
    program = build("programs/processes/prelude.c", compiler="musl-gcc")
    result = nmt("run", "--", program, "/usr/bin/env", "/bin/true")
    assert f"PATH={os.environ['PATH']}" in result.stdout and "libnmt.so" not in result.stdout
    assert "runs untracked" in result.stderr


@pytest.mark.parametrize("kind, count", [
    ("herd", 1000), ("orphans", 200), ("programs", 200), ("queue", 200), ("killed", 200)])
def test_a_crowd_under_the_bare_library(kind, count):
    assert run(*tracked("bare", crowd(), kind, count)).stderr == ""
    check_whole(count)
    assert len(ledgers()) == (32 if kind == "killed" else 0)


@pytest.mark.parametrize("kind", ["checked", "reaped"])
def test_each_worker_has_its_report_once_it_has_been_waited_for(kind):
    run(*tracked("bare", crowd(), kind, 40))
    check_whole(40)


def test_a_parent_goes_only_after_its_childrens_reports():
    run(*tracked("bare", crowd(), "families", 40))
    assert states(detail("out")).count("ended") == 40 and missing() == 0


@pytest.mark.parametrize("kind, count", [("queue", 25), ("herd", 300)])
@pytest.mark.parametrize("end, status", [("kill", -9), ("exec", 0)])
def test_workers_do_not_depend_on_their_parent(kind, count, end, status):
    run(*tracked("bare", crowd(), kind, count, end), status=status)
    eventually(lambda: held_by(detail("out"), "leak_here") == (1000 * count, count))
    # A collector that lingers may have found the parent's ledger too.
    report = detail("out")
    assert ("missing_reports" in note_codes(report)) == (len(report["processes"]) == count)


@pytest.mark.parametrize("images", ["*", "crowd"])
def test_a_parent_with_no_report_is_counted(images):
    run(*tracked("run", "env", crowd(), "queue", 3))
    for file in Path("out").glob(f"{images}-{detail('out')['processes'][0]['pid']}-*"):
        file.unlink()
    assert missing() == 1


def test_a_watched_child_does_not_miss_its_parent():
    with started(*tracked("bare", crowd(), "waiting", 1, output="own")) as process:
        pid = int(process.stdout.readline())
        with started(NMT, "watch", pid, "--every", "20ms", "-o", "out") as watcher:
            eventually(lambda: list(Path("out").glob("*.nmt")))
            process.communicate()
            assert watcher.wait() == 0
    assert missing() == 0


def test_a_watch_does_not_miss_the_children_from_before_it():
    script = "/bin/true; /bin/true; echo ready; read line; exit 0"
    with started(*tracked("bare", "sh", "-c", script, output="own")) as process:
        assert process.stdout.readline() == "ready\n"
        with started(NMT, "watch", process.pid, "--every", "20ms", "-o", "out") as watcher:
            eventually(lambda: list(Path("out").glob("*.nmt")))
            process.communicate()
            assert watcher.wait() == 0
    nmt("diff", "out", "out", "--fail-over", "1G")


@needs_root
def test_root_does_not_wait_for_another_users_collector():
    with public_folder() as folder:
        program = shutil.copy(build("programs/processes/other_user.c"), folder)
        result = run(*tracked("bare", program, tools=folder, output=folder / "out"),
                     env={"NMT_LEDGER_DIR": folder / "ledgers"})
    assert result.stdout == "while they went on\n"


def test_other_runs_prune_nothing_away_from_a_herd():
    with started(*tracked("bare", crowd(), "herd", 300)) as process:
        while process.poll() is None:
            run(*tracked("bare", "true", output="other"))
    check_whole(300)


def counting_tools():
    """Each start of nmt adds a line to ./calls."""
    Path("tools").mkdir()
    shutil.copy(LIBRARY, "tools")
    counter = Path("tools/nmt")
    counter.write_text(f'#!/bin/sh\necho >>{Path("calls").resolve()}\nexec {NMT} "$@"\n')
    counter.chmod(0o755)
    return Path("tools").resolve()


@pytest.mark.parametrize("kind", ["herd", "queue"])
def test_workers_share_their_collectors(kind):
    run(*tracked("bare", crowd(), kind, 200, tools=counting_tools()))
    check_whole(200)
    assert len(Path("calls").read_text()) < 100


def test_the_middle_of_a_double_fork_waits_for_no_collector():
    command = build("programs/harm/launcher.c"), "double_waiting"
    with started(*tracked("bare", *command, tools=counting_tools())) as process:
        assert process.wait() == 0
        assert Path("calls").read_text() == "\n" and states(detail("out")) == ["exited"] * 2
        process.communicate()
    assert states(detail("out")) == ["exited"] * 3


def test_a_lone_worker_has_its_report_when_it_has_exited():
    script = "(exit 0); set -- out/*.txt; echo $#; test -f $1"
    assert run(*tracked("bare", "sh", "-c", script)).stdout == "1\n"


@both_ways
@pytest.mark.parametrize("kind", ["herd", "killed"])
def test_few_descriptors(way, kind):
    run("prlimit", "--nofile=64", *tracked(way, crowd(), kind, 100))
    check_whole(100)


@both_ways
def test_periodic_reports_with_few_descriptors(way):
    with started("prlimit", "--nofile=64", "env", "NMT_INTERVAL=200ms",
                 *tracked(way, crowd(), "waiting", 100)) as process:
        for pid in [int(process.stdout.readline()) for _ in range(100)]:
            eventually(lambda: list(Path("out").glob(f"*-{pid}-*-at-*.txt")))
        assert "cannot" not in process.communicate()[1]
    assert states(detail("out")) == ["exited"] * 101


@both_ways
def test_a_report_over_the_file_size_limit_is_missed_aloud(way):
    program = build("programs/processes/long_report.c")
    result = run("prlimit", "--fsize=65536", *tracked(way, program),
                 status=125 if way == "run" else 0)
    assert "File too large" in result.stderr and str(ledgers()[0]) in result.stderr


def test_a_soft_file_size_limit_is_the_programs_alone():
    program = build("programs/processes/long_report.c")
    run("prlimit", "--fsize=65536:", *tracked("run", program))
    assert max(file.stat().st_size for file in Path("out").glob("*.txt")) > 65536


def test_pruning_says_so_if_it_cannot_report():
    Path("out").write_text("")
    for _ in range(33):
        leave_killed()
    assert "without their reports" in run(*tracked("bare", "true", output="other")).stderr
    assert len(ledgers()) == 32


def test_pruning_without_the_tool_says_so_and_is_counted():
    Path("tools").mkdir()
    shutil.copy(LIBRARY, "tools")
    result = run(*tracked("bare", crowd(), "killed", 200, tools=Path("tools").resolve()))
    assert "without their reports" in result.stderr
    left = len(ledgers())
    nmt("collect", ledgers()[0])
    assert missing() == 201 - left > 0


def test_pruning_makes_no_folder_where_all_was_cleared_away():
    for _ in range(33):
        leave_killed("env", "NMT_OUTPUT=gone/out")
    nmt("collect", "ledgers")
    assert len(ledgers()) == 32 and not Path("gone").exists()


def test_the_tool_keeps_a_sixteenth_of_a_small_default_folder():
    require_namespaces()
    for _ in range(4):
        leave_killed()
    script = """mount -t tmpfs -o size=16m none /dev/shm && cp ledgers/* /dev/shm
        for file in /dev/shm/*; do fallocate -l 400k $file; done
        "$0" collect /dev/shm; ls /dev/shm"""
    result = run("unshare", "-rm", "sh", "-c", script, NMT)
    assert len(result.stdout.split()) == 2


@needs_root
def test_a_child_that_changes_user_before_its_exec_is_not_missed():
    with public_folder() as folder:
        script = f"setpriv --reuid={AS_NOBODY['user']} {folder / 'family'}; true"
        run(*tracked("run", "bash", "-c", script, tools=folder),
            env={"NMT_LEDGER_DIR": folder / "ledgers"})
    assert held_by(detail("out"), "in_leaf") == (4000, 1) and missing() == 0


@needs_root
@pytest.mark.parametrize("held, is_written", [("site.conf", False), ("earlier.nmt", True)])
def test_roots_pruning_writes_only_among_reports(held, is_written):
    Path("out").mkdir()
    Path("out", held).write_text("")
    for _ in range(33):
        leave_killed()
    result = nmt("collect", "ledgers")
    assert ("without their reports" not in result.stderr) == is_written
    assert bool(list(Path("out").glob("*.txt"))) == is_written


@needs_root
def test_roots_pruning_writes_no_report_for_another_user():
    with public_folder() as folder:
        env = {"NMT_LEDGER_DIR": str(folder / "ledgers")}
        for _ in range(34):
            leave_killed(env=os.environ | env | {"NMT_RUN": "1"})
            for ledger in ledgers(folder / "ledgers"):
                if ledger.stat().st_uid == 0:
                    os.chown(ledger, AS_NOBODY["user"], -1)
        nmt("collect", folder / "ledgers")
        run(*tracked("bare", "true", output="other"), env=env)
        assert len(ledgers(folder / "ledgers")) == 34 and not Path("out").exists()
