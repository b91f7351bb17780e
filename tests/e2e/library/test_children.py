"""A child that the library cannot follow runs as it would untracked, and then no gate passes."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from glibc import build_on_new_glibc, needs_new_glibc
from harness import LIBRARY, NMT, ROOT, build, detail, held_by, nmt, preloaded, run
from processes import AS_NOBODY, NOBODY, needs_root, public_folder

WAYS = ["execv", "execvp", "fexecve", "execveat", "vfork", "_Fork", "posix_spawn", "posix_spawnp",
        "system", "popen", "wordexp"]
MAIN_WAYS = ["execv", "vfork", "posix_spawn", "system"]
UNSEEN = {"untracked_children", "lost_at_exec", "missing_reports"}
NOT_IMPLEMENTED = 38


def starter():
    return build("programs/harm/starter.c")


def greeter(*flags, **options):
    return build("programs/harm/greeter.c", "-DLEAKS", *flags, **options)


def musl():
    return greeter(compiler="musl-gcc")


def notes(folder="out"):
    return {note["code"] for note in detail(folder)["notes"]}


def check_runs_unseen(*command, tool=NMT, **options):
    result = run(tool, "run", "--error-exitcode", 7, "-o", "out", "--", *command, status=125,
                 **options)
    assert result.stdout == "hello\n" and "cannot pass" in result.stderr
    assert "ld.so" not in result.stderr and notes() & UNSEEN - {"missing_reports"}


def check_diff_refuses(*command):
    nmt("run", "-o", "base", "--", starter(), "posix_spawn", greeter())
    gate = ROOT / "scripts/nmt-diff", "--fail-over", "1G", "base", "--"
    env = {"PATH": f"{NMT.parent}:{os.environ['PATH']}"}
    run(*gate, starter(), "posix_spawn", greeter(), env=env)
    assert "hello" in run(*gate, *command, env=env, status=2).stderr


@pytest.mark.parametrize("way", WAYS)
def test_ordinary_child_is_tracked(way):
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", starter(), way, greeter(), status=7)
    assert held_by(detail("out"), "allocate_here") == (1000, 10) and not notes() & UNSEEN


@pytest.mark.parametrize("way", WAYS)
def test_musl_child(way):
    check_runs_unseen(starter(), way, musl())


@pytest.mark.parametrize("way", ["execvp", "posix_spawnp"])
@pytest.mark.parametrize("flags, compiler", [((), "musl-gcc"), (("-static",), "cc")])
def test_child_that_is_found_in_path(way, flags, compiler):
    folder = greeter(*flags, compiler=compiler).parent
    check_runs_unseen(starter(), way, "greeter", f"PATH=/nowhere::{folder}")


@pytest.mark.parametrize("way", MAIN_WAYS)
def test_script_of_a_musl_interpreter(way):
    for name, interpreter in ("inner", musl()), ("outer", "./inner"):
        Path(name).write_text(f"#! {interpreter} -x\n")
        Path(name).chmod(0o755)
    check_runs_unseen(starter(), way, "./outer")


@pytest.mark.parametrize("env", [{}, {"NMT_LEVEL": "off"},
                                 {"LD_PRELOAD": f"{LIBRARY} {LIBRARY}:{LIBRARY}"}], ids=str)
def test_musl_child_hears_nothing_of_the_bare_library(env):
    result = preloaded(starter(), "posix_spawn", musl(), env=env)
    assert (result.stdout, result.stderr) == ("hello\n", "")


def test_musl_program_that_gets_the_preload_all_the_same():
    result = preloaded(musl())
    assert (result.stdout, result.stderr) == ("hello\n", "")
    assert nmt("run", "--", musl()).stdout == "hello\n"
    assert preloaded(build("programs/harm/starter.c", "-static"), "execv", musl()).stderr == ""


def test_child_of_another_elf_class_hears_nothing_and_keeps_other_preloads():
    source = """.globl _start
        _start: mov 12(%esp), %ecx; mov $4, %eax; mov $1, %ebx; mov $19, %edx; int $0x80
                mov $1, %eax; xor %ebx, %ebx; int $0x80"""
    run("cc", "-m32", "-nostdlib", "-static", "-xassembler", "-", "-o", "first_variable",
        input=source + "\n")
    if run("sh", "-c", "./first_variable", status=None).returncode != 0:
        pytest.skip("the kernel runs no 32-bit programs")
    result = preloaded("env", "-i", f"LD_PRELOAD={LIBRARY}:other.so", "./first_variable")
    assert (result.stdout, result.stderr) == ("LD_PRELOAD=other.so", "")


@needs_root
@pytest.mark.parametrize("way", MAIN_WAYS)
def test_library_is_out_of_reach_after_chroot(way):
    for path in ["/bin/sh", *re.findall(r"/\S+", run("ldd", "/bin/sh").stdout)]:
        Path(f"jail{path}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, f"jail{path}")
    shutil.copy(greeter(), "jail")
    check_runs_unseen(starter(), way, "/greeter", "chroot")


@needs_root
@pytest.mark.parametrize("way", MAIN_WAYS)
@pytest.mark.parametrize("private", ["libnmt.so", "ledgers"])
def test_child_of_another_user(way, private):
    with public_folder() as folder:
        (folder / private).chmod(0o700)
        check_runs_unseen(starter(), way, shutil.copy(greeter(), folder), "nobody",
                          tool=folder / "nmt", env={"NMT_LEDGER_DIR": folder / "ledgers"})


@needs_root
@pytest.mark.parametrize("mode", [0o4755, 0o2755], ids=["setuid", "setgid"])
def test_privileged_child(mode):
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("the file system ignores these bits")
    shutil.copy(greeter(), "privileged")
    os.chown("privileged", NOBODY, NOBODY)
    os.chmod("privileged", mode)
    check_runs_unseen(starter(), "posix_spawn", "./privileged")


@pytest.mark.parametrize("way", MAIN_WAYS)
@pytest.mark.parametrize("change", ["empty", "-LD_PRELOAD", "NMT_LEDGER_DIR=other",
                                    "NMT_LEVEL= OFF", "NMT_RUN=5"])
def test_setting_that_takes_a_child_out_of_the_run(way, change):
    check_runs_unseen(starter(), way, greeter(), change)
    if way == "posix_spawn":
        check_diff_refuses(starter(), way, greeter(), change)


@pytest.mark.parametrize("change, status", [
    ("NMT_AT_EXIT=report", 125), ("NMT_AT_EXIT=raw", 125), ("NMT_AT_EXIT=wrong", 125),
    ("-NMT_AT_EXIT", 125), ("NMT_SAMPLE=1M", 125), ("-NMT_RUN", 7), ("NMT_OUTPUT=other", 7),
    ("NMT_LEVEL=wrong", 7), ("NMT_LEVEL=summary", 7), ("NMT_LEDGER_DIR=ledgers/.", 7)])
def test_no_other_setting_lets_a_leak_pass(change, status):
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", starter(), "posix_spawn", greeter(),
        change, status=status)


def test_child_that_gets_no_ledger_tells_its_parent():
    script = f"""import os, resource
resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
os.waitpid(os.posix_spawn('{greeter()}', ['greeter'], os.environ), 0)"""
    nmt("run", "-o", "out", "--", "/usr/bin/python3", "-c", script)
    assert "untracked_children" in notes()


def holding(*flags):
    return f"LD_PRELOAD={LIBRARY} {build('programs/harm/holder.c', '-shared', '-fPIC', *flags)}"


def check_one_is_missing(*command, **options):
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", *command, status=125, **options)
    assert [note["text"].split()[-1] for note in detail("out")["notes"]
            if note["code"] == "missing_reports"] == ["1"]
    nmt("diff", "out", "out", "--fail-over", "1G", status=2)


@pytest.fixture
def endless_input():
    ends = os.pipe()
    yield ends[0]
    for end in ends:
        os.close(end)


@pytest.mark.parametrize("way", ["vfork", "posix_spawn", "posix_spawnp", "popen"])
def test_child_that_is_still_loading(way, endless_input):
    check_one_is_missing(starter(), way, greeter(), holding(), "leave", stdin=endless_input)


def test_forked_child_that_has_yet_to_run(endless_input):
    check_one_is_missing("env", holding("-DAT_FORK"), starter(), "execv", greeter(), "leave",
                         stdin=endless_input)


@pytest.mark.parametrize("way", ["vfork", "_Fork", "posix_spawn", "system", "popen"])
def test_child_that_ends_before_it_has_a_ledger(way):
    check_one_is_missing(starter(), way, greeter(), holding(), stdin=subprocess.DEVNULL)


def test_child_that_is_cancelled_before_it_has_a_ledger(endless_input):
    script = f"""import os
pid = os.posix_spawn('{greeter()}', ['greeter'],
                     os.environ | dict(['{holding()}'.split('=')]))
os.kill(pid, 15)
os.waitpid(pid, 0)"""
    nmt("run", "-o", "out", "--", "/usr/bin/python3", "-c", script, stdin=endless_input)
    nmt("diff", "out", "out", "--fail-over", "1G")


def test_child_that_is_started_between_fork_and_exec():
    check_one_is_missing(build("programs/harm/spawning_prelude.c"), greeter(), holding(),
                         stdin=subprocess.DEVNULL)


def test_other_children_do_not_stand_in_for_a_missing_one():
    clean = build("programs/harm/greeter.c")
    others = "".join(f"{starter()} {way} {clean}; " for way in WAYS if way != "wordexp")
    check_one_is_missing("sh", "-c", f"{others} {starter()} vfork {clean} '{holding()}'",
                         stdin=subprocess.DEVNULL)


@needs_root
def test_child_that_could_not_be_started_is_not_missed():
    with public_folder() as folder:
        program = shutil.copy(build("programs/harm/failed_starts.c"), folder)
        run(folder / "nmt", "run", "-o", folder / "out", "--", program,
            env={"NMT_LEDGER_DIR": folder / "own"}, **AS_NOBODY)
        assert not notes(folder / "out") & UNSEEN


ORDINARY = {
    "sh": ["sh", "-c", "true | cat; (env true; :) & wait; x=`env true`; ./none; none; env none; :"],
    "make": ["make", "-j2", "-f/dev/null", "--eval=all: a b", "--eval=a:; true",
             "--eval=b:; -none $(shell true; true)"],
    "python": ["/usr/bin/python3", "-c", """import contextlib, os, subprocess
for options in {}, {"cwd": "/"}, {"close_fds": False}, {"preexec_fn": os.getpid}:
    for program in "true", "/bin/true", "none", "/none":
        with contextlib.suppress(FileNotFoundError):
            subprocess.run([program], **options)"""],
    "subreaper": ["/usr/bin/python3", "-c", """import ctypes, os
ctypes.CDLL(None).prctl(36, 1)
if os.fork() == 0:
    os.posix_spawn("/bin/true", ["true"], os.environ)
    os._exit(0)
os.wait(), os.wait()"""],
}


@pytest.mark.parametrize("name", ORDINARY)
def test_no_child_of_an_ordinary_program_is_missed(name):
    nmt("run", "-o", "out", "--", *ORDINARY[name])
    assert not notes() & UNSEEN


@pytest.mark.parametrize("way, program, changes", [
    ("posix_spawn", "./tool", ["chdir:sub/in"]),
    ("posix_spawn", "tool", ["fchdir:sub", "chdir:in"]),
    ("posix_spawn", "tool", ["chdir:sub", "open:in"]),
    ("posix_spawnp", "in/tool", ["chdir:sub"]),
    ("posix_spawnp", "tool", ["chdir:sub", "PATH=/nowhere:in"]),
])
def test_program_is_examined_in_the_childs_folder(way, program, changes):
    Path("sub/in").mkdir(parents=True)
    shutil.copy(greeter("-static"), "sub/in/tool")
    check_runs_unseen(starter(), way, program, *changes)
    assert notes() & UNSEEN == {"untracked_children"}

    shutil.move("sub/in/tool", "tool")
    shutil.copy(greeter(), "sub/in/tool")
    nmt("run", "-o", "tracked", "--", starter(), way, program, *changes)
    assert held_by(detail("tracked"), "allocate_here") == (1000, 10)
    assert not notes("tracked") & UNSEEN


@needs_new_glibc
def test_file_actions_of_a_new_glibc():
    Path("sub/in").mkdir(parents=True)
    shutil.copy(greeter("-static"), "sub/in/tool")
    check_runs_unseen(build_on_new_glibc("programs/harm/starter.c"), "pidfd_spawn", "tool",
                      "chdir:sub", "open:in")
    assert notes() & UNSEEN == {"untracked_children"}


def test_diff_refuses_a_musl_child():
    check_diff_refuses(starter(), "posix_spawn", musl())


@needs_new_glibc
@pytest.mark.parametrize("way", ["pidfd_spawn", "pidfd_spawnp"])
def test_pidfd_spawn(way):
    program = build_on_new_glibc("programs/harm/starter.c")
    check_runs_unseen(program, way, greeter(), "empty")
    check_diff_refuses(program, way, greeter(), "empty")
    assert preloaded(program, way, musl()).stdout == "hello\n"
    nmt("run", "-o", "tracked", "--", program, way, greeter())
    assert held_by(detail("tracked"), "allocate_here") == (1000, 10)
    assert not notes("tracked") & UNSEEN


def test_pidfd_spawn_is_no_more_implemented_than_without_us():
    command = starter(), "pidfd_spawn", greeter()
    status = run(*command, status=None).returncode
    assert status in (0, NOT_IMPLEMENTED)
    preloaded(*command, status=status)
    assert not notes() & UNSEEN
