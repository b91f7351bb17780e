"""`nmt run` behaves as the program does, and refuses what it cannot use."""
import fcntl
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from harness import LIBRARY, NMT, ROOT, build, detail, held_by, nmt, run
from processes import (AS_NOBODY, NOBODY, UNSHARE, children_of, eventually, family, ledgers,
                       needs_root, public_folder, require_namespaces, started, state_of, states,
                       tracked)


def signals():
    return tracked("run", build("programs/processes/signals.c"))


def script(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)
    return f"./{name}"


def test_leaves_a_report_and_a_snapshot_and_prints_the_top_sites():
    result = nmt("run", family())
    snapshot, text = sorted(Path("nmt-reports").iterdir())
    assert re.fullmatch(r"family-\d+-\d{8}T\d{6}\.\d{9}Z\.nmt", snapshot.name)
    assert text == snapshot.with_suffix(".txt")
    assert text.read_text() == nmt("detail", snapshot).stdout
    assert held_by(detail(snapshot), "in_leaf") == (4000, 1)
    assert result.stdout == ""
    assert "in_leaf" in result.stderr and "`nmt detail nmt-reports`" in result.stderr
    assert list(Path("ledgers").iterdir()) == []


def test_neither_run_nor_its_supervisor_maps_the_servers_libraries():
    with started(*tracked("run", "sh", "-c", "echo ready; read line")) as process:
        process.stdout.readline()
        [supervisor] = [pid for pid in children_of(process.pid)
                        if Path(f"/proc/{pid}/exe").samefile(NMT)]
        for pid in process.pid, supervisor:
            maps = Path(f"/proc/{pid}/maps").read_text()
            assert "libc.so" in maps and not re.search("microhttpd|gnutls", maps)


@pytest.mark.parametrize("command, status", [
    ("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -TERM $$", 143), ("kill -9 $$", 137)])
def test_status_is_the_programs(command, status):
    run(*tracked("run", "sh", "-c", command), status=status)
    [process] = detail("out")["processes"]
    assert (process["exit_status"], process["signal"]) == (
        (None, status - 128) if "kill" in command else (status, None))


def test_programs_that_cannot_start():
    Path("plain").write_text("")
    for program, status in [("no-such-program", 127), ("./plain", 126), ("./ledgers", 126)]:
        [line] = nmt("run", "--", program, status=status).stderr.splitlines()
        assert program in line
    assert list(Path("ledgers").iterdir()) == []


def test_streams_and_other_descriptors_are_the_programs():
    assert nmt("run", "cat", input="some input").stdout == "some input"
    listing = "ls /proc/self/fd"
    for redirections in ["", "<&- 2>&- 7</dev/null"]:
        assert (run("sh", "-c", f"exec {NMT} run -- {listing} {redirections}").stdout ==
                run("sh", "-c", f"exec {listing} {redirections}").stdout)


def test_output_ends_when_the_program_closes_it():
    with started(*tracked("run", "sh", "-c", "echo only; exec >&-; read line")) as process:
        assert process.stdout.read() == "only\n"
        assert process.poll() is None


def test_signal_mask_and_dispositions_are_inherited():
    probe = ["grep", "^Sig[BI]", "/proc/self/status"]
    for setup in [["env"], ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1"]]:
        assert run(*setup, *tracked("run", *probe)).stdout == run(*setup, *probe).stdout


def test_signals_are_passed_on():
    with started(*signals()) as process:
        process.stdout.readline()
        for number in [signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGRTMIN + 3,
                       signal.SIGTERM]:
            process.send_signal(number)
            assert int(process.stdout.readline()) == number
        assert process.wait() == 7


def test_ctrl_c_arrives_once():
    keyboard, terminal = pty.openpty()
    with started(*signals(), stdin=terminal,
                 preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
        process.stdout.readline()
        # Held back, so that a second SIGINT could not merge with the first.
        process.send_signal(signal.SIGSTOP)
        eventually(lambda: state_of(process.pid) == "T")
        os.write(keyboard, b"\x03")
        assert int(process.stdout.readline()) == signal.SIGINT
        process.send_signal(signal.SIGCONT)
        assert int(process.stdout.readline()) == signal.SIGCONT
        process.terminate()
        assert process.stdout.read().split() == [str(int(signal.SIGTERM))]
        assert process.wait() == 7
    os.close(keyboard)
    os.close(terminal)


def test_stops_and_continues_with_the_program():
    with started(*signals(), start_new_session=False, preexec_fn=os.setpgrp) as process:
        program = int(process.stdout.readline())
        process.send_signal(signal.SIGTSTP)
        eventually(lambda: state_of(process.pid) == state_of(program) == "T")
        process.send_signal(signal.SIGCONT)
        assert int(process.stdout.readline()) == signal.SIGCONT
        process.terminate()
        assert process.wait() == 7


def test_as_pid_1_it_reaps_orphans_and_passes_signals_on():
    require_namespaces()
    body = ("orphan=$(sh -c 'true & echo $!'); while [ -e /proc/$orphan ]; do sleep 0.01; done;"
            "echo $PPID; exec cat")
    with started(*UNSHARE, *tracked("run", "sh", "-c", body)) as process:
        assert process.stdout.readline() == "1\n"
        os.kill(children_of(process.pid)[0], signal.SIGTERM)
        assert process.wait() == 143


@pytest.mark.parametrize("victim", ["nmt run", "supervisor"])
def test_program_outlives_nmt_and_reports_for_itself(victim):
    with started(*tracked("run", family(), "wait")) as process:
        program = int(process.stdout.readline())
        [supervisor] = set(children_of(process.pid)) - {program}
        os.kill(supervisor if victim == "supervisor" else process.pid, signal.SIGKILL)
        eventually(lambda: state_of(supervisor) in "XZ")
        process.stdin.close()
        assert process.stdout.read() == ""
        assert process.wait() == (125 if victim == "supervisor" else -signal.SIGKILL)
    assert states(detail("out")) == ["exited"]
    assert list(Path("ledgers").iterdir()) == []


@pytest.mark.parametrize("flags, env, words", [
    (["--depth", "0"], {}, ["--depth", "'0'", "1 to 256"]),
    (["--at-exit", "never"], {}, ["--at-exit", "report, leaks or raw"]),
    (["-o", ""], {}, ["--output", "folder"]),
    (["--deep"], {}, ["--deep", "--depth"]),
    ([], {"NMT_DEPTH": "many"}, ["NMT_DEPTH", "'many'", "1 to 256"]),
    (["-o", "file"], {}, ["output folder file", "Not a directory"]),
    (["-o", "file/out"], {}, ["output folder file/out", "Not a directory"]),
    (["--ledger-dir", "file"], {}, ["ledger folder file", "Not a directory"])])
def test_wrong_settings_are_refused_before_the_program_starts(flags, env, words):
    Path("file").write_text("")
    result = nmt("run", *flags, "--", "echo", "started", env=env, status=125)
    assert result.stdout == ""
    assert [word for word in words if word not in result.stderr] == []


def test_needs_a_program():
    assert "PROGRAM" in nmt("run", status=125).stderr


def test_every_setting_has_a_flag():
    table = re.findall(r'\{"(NMT_\w+)", "([\w-]+)"', (ROOT / "src/format/settings.c").read_text())
    usage = nmt("run", "--help").stdout
    assert len(table) >= 4
    for variable, flag in table:
        assert re.search(f"--{flag} .*{variable}", usage)


def test_flags_override_variables_and_folders_become_absolute():
    result = nmt("run", "--depth", "2", "-o", "a/b", "--ledger-dir", "c/d", "--", "sh", "-c",
                 'echo "$LD_PRELOAD $NMT_OUTPUT $NMT_LEDGER_DIR"; cd /; exec "$0"', family(),
                 env={"NMT_DEPTH": "wrong", "LD_PRELOAD": "libm.so.6"})
    assert result.stdout.split() == [
        f"{LIBRARY}:libm.so.6", str(Path("a/b").resolve()), str(Path("c/d").resolve())]
    report = detail("a/b")
    assert {process["depth"] for process in report["processes"]} == {2}
    assert held_by(report, "in_leaf") == (4000, 1)


def test_output_folder_that_the_program_removes_is_made_again():
    run(*tracked("run", "rm", "-r", "out"))
    assert states(detail("out")) == ["exited"]


def test_report_that_cannot_be_written_keeps_its_ledger():
    Path("file").write_text("")
    block = "import os; os.rmdir('out'); os.rename('file', 'out')"
    result = run(*tracked("run", sys.executable, "-S", "-c", block), status=125)
    assert "cannot write to the output folder" in result.stderr
    [kept] = ledgers()
    assert str(kept) in result.stderr and states(detail(kept)) == ["exited"]


def install(prefix):
    for file, folder in [(NMT, "bin"), (LIBRARY, "lib")]:
        Path(prefix, folder).mkdir(parents=True)
        shutil.copy(file, Path(prefix, folder))
    return Path(prefix, "bin", "nmt")


@pytest.mark.parametrize("prefix", ["plain", "with space"])
def test_finds_the_library_in_a_moved_prefix(prefix):
    run(install(prefix), "run", "-o", "out", family())
    assert held_by(detail("out"), "in_leaf") == (4000, 1)


def test_library_that_cannot_be_preloaded_is_named():
    tool = install("with:colon")
    assert "':' in its path" in run(tool, "run", "true", status=125).stderr
    Path("with:colon/lib/libnmt.so").unlink()
    assert "cannot find libnmt.so" in run(tool, "run", "true", status=125).stderr


@pytest.mark.parametrize("linking", ["-static", "-static-pie"])
def test_static_program_is_called_out_and_runs(linking):
    program = build("programs/processes/family.c", linking)
    result = nmt("run", program, "wait")
    assert int(result.stdout) > 0
    assert "statically linked" in result.stderr and "nothing was tracked" in result.stderr
    result = nmt("run", script("script", f"#! {program} wait\n"))
    assert f"interpreter {program} is statically linked" in result.stderr


def test_loader_is_not_taken_for_a_static_program():
    assert "static" not in nmt("run", "/lib64/ld-linux-x86-64.so.2", "/bin/true").stderr


def test_other_architecture_is_called_out():
    image = bytearray(family().read_bytes())
    image[18] = 183  # e_machine: aarch64
    Path("foreign").write_bytes(image)
    Path("foreign").chmod(0o755)
    assert "another architecture" in nmt("run", "./foreign", status=None).stderr


@needs_root
@pytest.mark.parametrize("mode, words", [
    (0o4755, "is setuid"), (0o2755, "is setgid"), (None, "has file capabilities")])
def test_privileged_program_is_called_out_and_runs(mode, words):
    with public_folder() as folder:
        if os.statvfs(folder).f_flag & os.ST_NOSUID:
            pytest.skip("the temporary folder is mounted nosuid")
        program = Path(shutil.copy("/bin/echo", folder))
        os.chown(program, NOBODY - 1, NOBODY - 1)
        if mode is None:  # revision 2, permitting CAP_NET_BIND_SERVICE
            os.setxattr(program, "security.capability", bytes([0, 0, 0, 2, 0, 4]) + bytes(14))
        else:
            program.chmod(mode)
        result = run(*tracked("run", program, "ran", tools=folder), cwd=folder,
                     env={"NMT_LEDGER_DIR": folder / "ledgers"}, **AS_NOBODY)
    assert result.stdout == "ran\n"
    assert words in result.stderr and "nothing was tracked" in result.stderr


@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:len(data) // 2], lambda data: b"text\n" * 100,
    lambda data: data[:-20] + bytes(20)], ids=["empty", "cut", "foreign", "overwritten"])
def test_damaged_member_is_an_error_and_not_a_smaller_sum(damage):
    run(*tracked("run", family(), "fork"))
    member = sorted(Path("out").glob("*.nmt"))[1]
    member.write_bytes(damage(member.read_bytes()))
    for target in ["out", member]:
        result = nmt("summary", target, status=2)
        assert result.stdout == "" and member.name in result.stderr


@pytest.mark.parametrize("target, words", [
    ("missing", "No such file"), ("ledgers", "holds no snapshot"), ("0", "not a process id"),
    ("9" * 30, "not a process id"), ("4194305", "no process 4194305"), ("77777777", "./77777777"),
    (os.getpid(), "is not tracked")], ids=lambda value: value if isinstance(value, str) else "pid")
def test_unusable_targets(target, words):
    Path("77777777").mkdir()
    result = nmt("detail", target, status=2)
    assert result.stdout == "" and words in result.stderr


def test_collect_can_be_repeated_after_a_failure_and_twice_at_once():
    Path("out").write_text("")
    result = run(*tracked("bare", family()))
    [ledger] = ledgers()
    assert str(ledger) in result.stderr.splitlines()[-1]
    assert len(nmt("collect", ledger, status=2).stderr.splitlines()) == 1
    Path("out").unlink()
    collectors = [subprocess.Popen([NMT, "collect", ledger]) for _ in range(4)]
    assert 0 in [collector.wait() for collector in collectors]
    assert sorted(file.suffix for file in Path("out").iterdir()) == [".nmt", ".txt"]
    assert held_by(detail("out"), "in_leaf") == (4000, 1)
    assert ledgers() == []
