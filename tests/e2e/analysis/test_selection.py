"""--only and --running, and what is said of workers that have ended."""
import contextlib
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, build, detail, held_by, nmt, note_codes, run
from processes import eventually, listed, started, tracked

MB = 1 << 20


def install(name, kilobytes, *flags):
    shutil.copy(build("programs/gates/unit.c", f"-DKILOBYTES={kilobytes}", *flags), name)


def programs(report):
    return sorted({Path(process["executable"]).name for process in report["processes"]})


@pytest.fixture
def suite():
    install("test_a", 100)
    install("test_b-0123456789abcdef", 2800)
    Path("suite").write_text("./test_a; ./test_a 300; ./test_a 200; ./test_b-*; perl -e 1\n")
    return ["bash", "suite"]


@pytest.mark.parametrize("target", ["out", "sum.nmt"])
def test_only_takes_whole_names_from_a_folder_or_its_baseline(suite, target):
    nmt("run", "-o", "out", "--", *suite)
    nmt("baseline", "out", "-o", "sum.nmt")

    assert detail(target, "--only", "test_a")["total"]["live_bytes"] == 300
    assert programs(detail(target, "--only", "test_b")) == ["test_b-0123456789abcdef"]
    assert programs(detail(target, "--only", "./test_a", "--only", "p*l")) == ["perl", "test_a"]
    peaks = detail(target, "--only", "test_*", "--at-peak")
    assert held_by(peaks, "use_scratch") == ((300 + 2800) << 10, 2)
    assert peaks["total"]["peak_bytes"] == peaks["total"]["live_bytes"] == (3100 << 10) + 200
    assert detail(target, "--only", "test_a")["total"]["peak_bytes"] is None
    for command in ("summary", "detail", "statistics", "leaks", "baseline"):
        said = nmt(command, target, "--only", "test_a", "--only", "test", status=2).stderr
        assert "--only 'test' matches no process" in said and "test_a" in said
    assert "has ended" in nmt("summary", target, "--running", status=2).stderr


def test_a_program_need_be_in_only_one_of_several_targets(suite):
    nmt("run", "-o", "one", "--", *suite)
    nmt("run", "-o", "two", "--", "./test_a", 500)

    assert detail("one", "two", "--only", "test_b")["total"]["live_bytes"] == 100
    assert held_by(detail("one", "two", "--only", "test_a", "--at-peak"), "use_scratch")[0] == \
        500 << 10


@pytest.mark.parametrize("recorded_with", [[], ["--only", "test_*"]])
def test_nmt_diff_judges_each_programs_peak(suite, recorded_with):
    def gate(*flags, status):
        return run(BUILD / "nmt-diff", "--fail-over", "5%", *flags, "base.nmt", "--", *suite,
                   status=status).stderr

    gate(*recorded_with, status=0)
    assert gate("--at-peak", "--only", "test_*", status=0) == ""
    install("test_a", 2800)
    assert "use_scratch in test_a grew by 2500KB" in gate("--at-peak", "--only=test_*", status=1)
    assert "the gate passes, but the peak of test_a grew" in gate("--only", "test_*", status=0)
    gate("--at-peak", "--only", "test_b", status=0)
    assert "matches no process" in gate("--only", "test_c", status=2)


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_only_passes_no_gate_without_a_program_that_could_not_be_tracked(shell):
    install("test_a", 100)
    install("test_static", 100, "-static")
    nmt("run", "-o", "out", "--", shell, "-c", "./test_a; ./test_static; true")

    assert "incomplete" in nmt("diff", "out", "out", "--only", "test_*", "--fail-over", "1M",
                               status=2).stderr


def test_a_leak_names_its_process():
    install("test_a", 100)
    install("test_leaky", 100, "-DLEAK")
    said = nmt("run", "--error-exitcode", 7, "-o", "out", "--", "dash", "-c",
               "./test_a; ./test_leaky 5; ./test_leaky 9; ./test_a", status=7).stderr
    nmt("baseline", "out", "-o", "sum.nmt")

    assert "name your own programs with --only" in said
    assert "--only" not in nmt("run", "--error-exitcode", 7, "--", "./test_leaky", status=7).stderr
    pid = re.search(r"^Lost by use_scratch\(\) at unit.c:\d+ in process (\d+) and 1 more: "
                    r"./test_leaky 9$", said, re.M)[1]
    for target in ("out", "sum.nmt"):
        site = json.loads(nmt("leaks", target, "--format", "json", status=1).stdout)["sites"][0]
        assert (site["pid"], site["command"]) == (int(pid), "./test_leaky 9")
        nmt("leaks", target, "--only", "test_a")


@contextlib.contextmanager
def serving():
    """Yields the id of the worker that lasts, and a function that has a request served."""
    program = build("programs/gates/forking.c")
    with started(BUILD / "nmt", "run", "--every", "100ms", "-o", "out", "--", program) as server:
        def is_reported(count):
            result = nmt("detail", "out", "--format", "json", status=None)
            return result.returncode == 0 and \
                [held_by(report := json.loads(result.stdout), "remember")[1],
                 held_by(report, "serve_once")[1],
                 sum(process["state"] == "running" for process in report["processes"])] == \
                [count + 1, 5 * count, 2]

        def request(count):
            print(file=server.stdin, flush=True)
            server.stdout.readline()
            eventually(lambda: is_reported(count))

        lasting = int(server.stdout.readline())
        eventually(lambda: is_reported(0))
        yield lasting, request
        server.stdin.close()
        server.wait()


def test_ended_workers_are_told_of_and_can_be_left_out():
    with serving() as (lasting, request):
        request(1)
        nmt("baseline", "out", "-o", "base.nmt")
        request(2)
        text = nmt("diff", "base.nmt", "out").stdout
        running = json.loads(nmt("diff", "base.nmt", "out", "--running", "--format", "json").stdout)
        nmt("diff", "base.nmt", "out", "--fail-over", "2M", status=1)
        nmt("diff", "base.nmt", "out", "--fail-over", "2M", "--running")

    assert re.search(r"Note: 20(\.0)? MB of the heap is what 10 ended processes .*--running", text)
    assert re.search(r"Note: in the baseline, 10(\.0)? MB of the heap is what 5 ended", text)
    assert f"process {lasting} grew most, by 1024KB" in text
    assert running["total"]["live_bytes_change"] == MB
    assert len(running["processes"]) == len(running["baseline_processes"]) == 2
    assert set(note_codes(running)) <= {"forked", "unnamed_frames"}
    assert "ended_processes" in note_codes(detail("out"))


def test_ps_shows_the_present_title_and_the_name_at_the_start():
    command = ["redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
               "--proc-title-template", "serving {unixsocket}", "--logfile", "redis.log"]
    with started(*tracked("bare", *command)) as server:
        eventually(lambda: [row for row in listed() if row["title"] == "serving redis.sock"])
        [_, row] = nmt("ps", "--scale", "MB", "--only", "redis-server").stdout.splitlines()
        assert re.search(r"\dMB  serving redis.sock  \(started as redis-server\)$", row)
        nmt("summary", server.pid, "--only", "redis-server", "--running")
        for reader in ("summary", "leaks", "rss", "threads"):
            assert "matches no" in nmt(reader, server.pid, "--only", "nginx", status=2).stderr

    assert [row["title"] for row in listed()] == [None]
    assert listed("--running") == []


@pytest.mark.parametrize("launcher", [
    ["bash", "-c", 'f() { ./test_a; }; for i in a b; do f $i | cat; done; x=$(/bin/echo hi)'],
    ["perl", "-e", "system './test_a'"],
    ["/usr/bin/python3", "-c", "import ssl, subprocess; subprocess.run('./test_a')"],
    ["make", "-s", "--eval", "all:; ./test_a"],
], ids=lambda launcher: Path(launcher[0]).name)
def test_the_leak_gate_passes_over_launchers(launcher):
    def gate(program, status):
        return nmt("run", "--error-exitcode", 7, "--only", program, "-o", "out", "--", *launcher,
                   status=status).stderr

    install("test_a", 100)
    assert "Lost: nothing\n" in gate("test_a", 0)
    assert Path(launcher[0]).name in " ".join(programs(detail("out")))
    assert "--only 'test_b' matches no process of the run" in gate("test_b", 125)
    install("test_a", 100, "-DLEAK")
    assert "use_scratch" in gate("test_a", 7)


@pytest.mark.parametrize("launcher", [
    ["bash", "-c", 'f() { ./test_a; }; for i in a b; do f $i | cat; done; x=$(/bin/echo hi)'],
    ["perl", "-e", "system './test_a'"],
], ids=lambda launcher: launcher[0])
def test_what_a_launcher_loses_itself_fails_no_gate(launcher):
    def gate(*command, status):
        return nmt("run", "--error-exitcode", 7, "-o", "out", *command, status=status).stderr

    install("test_a", 100)
    assert "lost these itself" in gate("--", *launcher, status=0)
    gate("--only", launcher[0], "--", *launcher, status=7)
    gate("--", shutil.copy(shutil.which(launcher[0]), "./own_build"), *launcher[1:], status=7)
    install("test_a", 100, "-DLEAK")
    assert "lost these itself" not in gate("--", *launcher, status=7)


def test_why_and_trend_select_too():
    install("test_a", 9000, "-DLEAK")
    program = build("programs/gates/forking.c")
    with started(BUILD / "nmt", "run", "--every", "100ms", "-o", "out", "--", "dash", "-c",
                 f"./test_a; {program}; true") as server:
        def pids(command, target, *flags):
            report = json.loads(nmt(command, target, *flags, "--format", "json").stdout)
            return {process["pid"] for process in report["processes"]}, report

        lasting = int(server.stdout.readline())
        eventually(lambda: len(list(Path("out").glob(f"forking-{lasting}-*.nmt"))) > 5)
        [shell] = pids("summary", "out", "--only", "dash", "--running")[0]
        for question in (["why", shell, "--for", 0], ["why", "out"]):
            chosen, report = pids(*question, "--only", "forking")
            assert len(chosen) == 2 and lasting in chosen and "use_scratch" not in str(report)
            assert pids(*question, "--running")[0] == chosen | {shell}
            assert "matches no process" in nmt(*question, "--only", "fork", status=2).stderr
        for name, holds_much in {"dash": False, "forking": True}.items():
            trend = json.loads(
                nmt("trend", "out", "--only", name, "--running", "--format", "json").stdout)
            assert (max(trend["total"]["series_bytes"]) >= MB) == holds_much
        server.stdin.close()
        server.wait()
