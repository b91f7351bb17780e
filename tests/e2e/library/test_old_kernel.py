"""nmt does without what Linux 4.18 lacks. A seccomp filter gives that kernel's answers."""
import fcntl
import json
import os
import resource
import select
from contextlib import ExitStack, contextmanager
from pathlib import Path

from attached import KEPT, busy, host, tell
from harness import NMT, build, detail, held_by, run
from processes import both_ways, eventually, needs_ptrace, started, tracked
from scans import LOSSES, leaks, lost, program


def old(*command):
    return build("programs/older/linux_4_18.c"), *command


def old_nmt(*arguments, **options):
    return run(*old(NMT, *arguments), **options)


@contextmanager
def pipe_that_must_close():
    """Yields a pipe's end, under a number above 1024. On leaving, nobody else may have it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    reading, low = os.pipe()
    high = fcntl.fcntl(low, fcntl.F_DUPFD, 2000)
    os.close(low)
    yield high
    os.close(high)
    assert select.select([reading], [], [], 30)[0] and os.read(reading, 1) == b""
    os.close(reading)


@both_ways
def test_a_program_is_tracked(way):
    run(*old(*tracked(way, build("programs/peak_phases.c"), 0)))
    assert detail("out")["total"]["peak_bytes"] == 4_500_000


@needs_ptrace
def test_a_process_is_read_from_outside():
    with started(*old(*tracked("bare", program("losses"), "shapes")),
                 env={**os.environ, "NMT_AT_EXIT": "leaks"}) as process:
        assert process.stdout.readline() == "ready\n"
        scan, rss, threads = (
            json.loads(old_nmt(command, process.pid, "--format", "json", status=status).stdout)
            for command, status in [("leaks", 1), ("rss", 0), ("threads", 0)])
        with started(*old(NMT, "watch", process.pid, "--every", "1h", "-o", "watched")) as watch:
            eventually(lambda: list(Path().glob("watched/*.nmt")))
            process.communicate()
            assert watch.wait(60) == 0
    assert lost(scan["total"]) == lost(leaks("out")["total"]) == LOSSES["shapes"]
    assert rss["parts"]["unexplained"] < 100_000
    assert "main" in [frame["function"] for frame in threads["threads"][0]["frames"]]


@needs_ptrace
def test_the_watcher_of_an_attach_keeps_no_descriptor():
    with host(*old(busy())) as process:
        with pipe_that_must_close() as end:
            old_nmt("attach", process.pid, "-o", "out", "--allow-seccomp", pass_fds=[end])
        tell(process, "keep")
        old_nmt("detach", process.pid)
    assert held_by(detail("out"), "keep") == KEPT


def test_nor_does_that_of_the_bare_library():
    with ExitStack() as running, pipe_that_must_close() as end:
        script = f"import os; os.close({end}); print('ready', flush=True); input()"
        process = running.enter_context(started(
            *old(*tracked("bare", "/usr/bin/python3", "-c", script)), pass_fds=[end],
            env={**os.environ, "NMT_INTERVAL": "1h"}))
        assert process.stdout.readline() == "ready\n"
