"""Where a program that the host starts cannot be tracked, it runs, and the report says so."""
import pytest

from harness import build, detail, nmt, preloaded


def notes(folder="out"):
    return [note["code"] for note in detail(folder)["notes"]]


def test_exec_under_a_seccomp_filter_is_not_killed():
    result = nmt("run", "-o", "out", "--", build("programs/confined_exec.c"), "exec")
    assert result.stdout == "hello\n" and "lost_at_exec" in notes()


def test_system_under_a_seccomp_filter_is_not_killed():
    result = nmt("run", "-o", "out", "--", build("programs/confined_exec.c"), "system")
    assert result.stdout == "hello\n" and "seccomp" in notes()


@pytest.mark.parametrize("start, is_lost", [
    ("subprocess.run([static])", True),
    ("subprocess.run(['true'], env={})", True),
    ("os.waitpid(os.posix_spawn(static, ['x'], os.environ), 0)", True),
    ("os.waitpid(os.posix_spawnp('true', ['true'], {}), 0)", True),
    ("subprocess.run(['true'])", False),
    ("subprocess.run(['/no/such/program'], env={})", False),
])
def test_child_that_cannot_be_tracked_is_called_out(start, is_lost):
    static = build("programs/confined_exec.c", "-static")
    script = f"import os, subprocess\nstatic = '{static}'\ntry: {start}\nexcept OSError: pass"
    nmt("run", "-o", "out", "--", "/usr/bin/python3", "-c", script)
    assert ("untracked_children" in notes()) == is_lost


def test_misspelt_variable_is_called_out():
    result = preloaded("true", env={"NMT_DEPHT": 3, "NMT_INTERVALL": "1s", "NMT_MODEL": "big"})
    assert result.stderr.splitlines() == [
        "nmt: ignoring NMT_DEPHT=3; did you mean NMT_DEPTH?",
        "nmt: ignoring NMT_INTERVALL=1s; did you mean NMT_INTERVAL?"]
