"""Whatever a host is doing, and whatever becomes of nmt, the host goes on as it would have."""
import os
import random
import re
import resource
import signal
import time
from pathlib import Path

import pytest

from attached import KEPT, attach, busy, code_of, descriptors, host, last_report, mappings, tell
from glibc import OLDEST, on_glibcs
from harness import LIBRARY, NMT, build, detail, held_by, nmt, run
from processes import (AS_NOBODY, eventually, ledgers, needs_ptrace, needs_root, public_folder,
                       started, state_of, states)

pytestmark = needs_ptrace


def awkward(*arguments):
    return build("programs/attach/awkward.c", "-rdynamic"), *arguments


def plugin():
    return build("programs/attach/plugin.c", "-shared", "-fPIC")


def cycle(process, count=1):
    for _ in range(count):
        attach(process.pid)
        nmt("detach", process.pid)


def await_sleep(pid):
    eventually(lambda: state_of(pid) == "S")


def is_untouched(pid):
    return not [fields for fields in mappings(pid) if "libnmt" in fields[-1]]


@pytest.mark.parametrize("call", ["epoll_wait", "epoll_pwait", "read", "poll", "select",
                                  "sigtimedwait", "recv"])
def test_a_blocking_call_goes_on_until_its_event(call):
    with host(*awkward("wait", call)) as process:
        await_sleep(process.pid)
        cycle(process, 2)
        assert state_of(process.pid) != "Z"
        if call == "sigtimedwait":
            process.send_signal(signal.SIGUSR1)


@pytest.mark.parametrize("call", ["nanosleep", "epoll_wait", "sigtimedwait", "poll"])
def test_a_blocking_call_goes_on_until_its_time_is_up(call):
    with host(*awkward("time", call)) as process:
        cycle(process)
        assert process.stdout.readline() == "not early\n"


@pytest.mark.skipif(not Path("/proc/self/sched").exists(), reason="the scheduler does not tell")
def test_a_timeout_does_not_start_over():
    began = time.monotonic()
    with host(*awkward("wait", "epoll_wait")) as process:
        await_sleep(process.pid)
        time.sleep(1)
        attach(process.pid)
        await_sleep(process.pid)
        left = int(Path(f"/proc/{process.pid}/syscall").read_text().split()[4], 16)
        assert 0 < 1_000_000 - left <= (time.monotonic() - began) * 1000
        nmt("detach", process.pid)


@pytest.mark.parametrize("place", ["constructor", "handler", "fork", "iteration", "write"])
def test_an_attach_waits_until_the_host_has_left(place):
    with host(*awkward("stay", place, plugin())) as process:
        with started(NMT, "attach", process.pid, "-o", "out") as attaching:
            time.sleep(0.7)
            assert attaching.poll() is None and not ledgers()
            assert is_untouched(process.pid) or place == "write"
            tell(process, "leave")
            assert attaching.wait(60) == 0
        nmt("detach", process.pid)


def test_no_safe_point_is_refused_by_name():
    with host(*awkward("stay", "handler", plugin())) as process:
        message = attach(process.pid, status=2).stderr
        assert "no thread came to a safe point" in message and "in a signal handler" in message
        assert is_untouched(process.pid) and not Path("out").exists()
        tell(process, "leave")


@pytest.mark.parametrize("work", ["dlopen", "signals", "fork", "threads", "registers"])
def test_hosts_that_never_rest(work):
    with host(*awkward("loop", work, plugin())) as process:
        cycle(process, 4)


@on_glibcs(OLDEST)
def test_nor_is_a_host_harmed_whose_threads_are_libpthreads():
    test_an_attach_waits_until_the_host_has_left("constructor")
    test_hosts_that_never_rest("dlopen")
    test_hosts_that_never_rest("threads")


def test_a_host_that_ends_during_an_attach_is_said_to_have():
    with started(*awkward("stay", "handler")) as process:
        assert process.stdout.readline() == "ready\n"
        with started(NMT, "attach", process.pid, "-o", "out") as attaching:
            eventually(Path("out").exists)
            process.kill()
            assert "has ended" in attaching.communicate()[1]
    assert not Path("out").exists() and not ledgers()


def test_a_host_that_is_killed_as_it_creates_its_ledger_leaves_no_file():
    with started(*awkward("fatal")) as process:
        assert process.stdout.readline() == "ready\n"
        assert "has ended" in attach(process.pid, "--allow-seccomp", status=2).stderr
        assert process.wait() == -signal.SIGSYS
    assert not os.listdir("ledgers")


def test_a_child_that_is_forked_during_a_step_can_use_the_loader():
    with host(*awkward("loop", "fork")) as process:
        cycle(process)
        process.send_signal(signal.SIGUSR2)
        for _ in range(10):
            attach(process.pid)
            assert nmt("detach", process.pid).stderr == ""


def test_the_handler_of_a_signal_that_was_let_in_is_a_safe_point():
    with host(*awkward("stay", "awaited")) as process:
        cycle(process, 2)
        tell(process, "leave")


def test_the_tables_stay_out_of_an_earlier_mlockall():
    def locked():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmLck:\s*(\d+)", status)[1])

    with host(*awkward("locked")) as process:
        tell(process, "allocate")
        before = locked()
        attach(process.pid)
        tell(process, "allocate")
        assert locked() - before < 256
        assert last_report(process.pid)["total"]["allocated_bytes"] == 100


def test_a_host_without_its_first_thread_is_detached_but_then_refused():
    with host(*awkward("headless")) as process:
        attach(process.pid)
        tell(process, "go")
        eventually(lambda: state_of(process.pid) == "Z")
        assert nmt("detach", process.pid).stderr == ""
        assert states(detail("out")) == ["detached"] and not ledgers()
        assert "its first thread has ended" in attach(process.pid, status=2).stderr


@pytest.mark.parametrize("command", ["attach", "detach"])
def test_an_id_that_is_no_running_process_is_refused(command):
    with host(busy(), 1) as process, started("true") as zombie:
        attach(process.pid)
        [thread] = set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)}
        assert f"of its process, {process.pid}" in nmt(command, thread, status=2).stderr
        assert states(last_report(process.pid)) == ["detached"]
        eventually(lambda: state_of(zombie.pid) == "Z")
        assert "it has ended" in nmt(command, zombie.pid, status=2).stderr
    assert "no such process" in nmt(command, 2**31 - 1, status=2).stderr
    assert "nmt itself" in run("sh", "-c", f'exec "$0" {command} $$', NMT, status=2).stderr


def test_a_stopped_host_is_refused_but_can_be_detached():
    with host(busy()) as process:
        def stop():
            process.send_signal(signal.SIGSTOP)
            eventually(lambda: state_of(process.pid) == "T")

        stop()
        assert "kill -CONT" in attach(process.pid, status=2).stderr
        assert is_untouched(process.pid)
        eventually(lambda: state_of(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        attach(process.pid)
        tell(process, "keep")
        stop()
        assert held_by(last_report(process.pid), "keep") == KEPT
        eventually(lambda: state_of(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        attach(process.pid)
        tell(process, "keep")
        assert held_by(last_report(process.pid), "keep") == KEPT


@pytest.mark.parametrize("count", [12, pytest.param(100, marks=pytest.mark.full)])
def test_nmt_is_killed_at_seeded_instants(count):
    def dying(step, *arguments):
        shim = build("programs/attach/dying.c", "-shared", "-fPIC")
        return nmt(*arguments, env={"LD_PRELOAD": shim, "LAST_STEP": step}, status=None)

    def steps_of(*arguments):
        return int(dying(0, *arguments).stderr.split()[-1])

    generator = random.Random(count)
    hosts = [(busy(), 1), awkward("loop", "registers"), awkward("wait", "read")]
    with host(busy()) as process:
        attaching = steps_of("attach", process.pid, "-o", "out")
        detaching = steps_of("detach", process.pid)
    for number in range(count):
        with host(*hosts[number % 3]) as process:
            if number % 4 == 3:
                attach(process.pid)
                dying(generator.randint(1, detaching), "detach", process.pid)
            else:
                dying(generator.randint(1, attaching), "attach", process.pid, "-o", "out")
            nmt("detach", process.pid, status=None)
            attach(process.pid)
            if number % 3 == 0:
                tell(process, "keep")
                assert held_by(last_report(process.pid), "keep") == KEPT
            else:
                nmt("detach", process.pid)
            assert code_of(process.pid, "libc.so.6") == code_of(os.getpid(), "libc.so.6")
            assert descriptors(process.pid) == ["0", "1", "2"]


@pytest.mark.full
def test_nmt_is_held_up_at_each_step_of_its_first_stop():
    """On aarch64 the thread then comes late to the stops that reveal its system call."""
    shim = build("programs/attach/dying.c", "-shared", "-fPIC")
    with host(*awkward("wait", "select")) as process:
        for step in range(2, 15, 3):
            nmt("attach", process.pid, "-o", "out",
                env={"LD_PRELOAD": shim, "LAST_STEP": step, "PAUSE_MS": 1100})
            nmt("detach", process.pid)


@pytest.mark.parametrize("call", ["epoll_wait", "pause", "nanosleep"])
def test_a_signal_still_ends_a_blocking_call(call):
    with host(*awkward("interrupt", call)) as process:
        await_sleep(process.pid)
        cycle(process)
        await_sleep(process.pid)
        process.send_signal(signal.SIGUSR2)


@pytest.mark.parametrize("flags, compiler, cause", [
    (("-static",), "cc", "a static"), ((), "musl-gcc", "linked with musl"),
    (("-fsanitize=address",), "cc", "sanitizer"), (("-DODD_MALLOC",), "cc", "unknown prologue")])
def test_programs_that_are_refused(flags, compiler, cause):
    with host(build("programs/attach/grower.c", *flags, compiler=compiler), "idle") as process:
        assert cause in attach(process.pid, status=2).stderr
        assert is_untouched(process.pid)


def test_a_seccomp_filter_is_refused_unless_the_user_insists():
    with host(*awkward("filtered")) as process:
        assert "--allow-seccomp" in attach(process.pid, status=2).stderr
        assert is_untouched(process.pid)
        attach(process.pid, "--allow-seccomp")
        assert nmt("detach", process.pid).stderr == ""


def test_a_filter_that_comes_during_the_attach_kills_nothing():
    with host(*awkward("confine")) as process:
        attach(process.pid)
        tell(process, "now")
        assert "seccomp filter" in nmt("detach", process.pid).stderr


def test_a_host_without_a_free_descriptor_is_refused_until_it_has_some():
    with host(busy()) as process:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        assert "prlimit" in attach(process.pid, status=2).stderr
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, limits)
        cycle(process)


def test_another_tracer_is_refused():
    with host(busy()) as process:
        with started("strace", "-o", "/dev/null", "-p", process.pid) as tracer:
            assert "attached" in tracer.stderr.readline()
            assert "strace" in attach(process.pid, status=2).stderr
            tracer.terminate()
            tracer.wait()


@needs_root
def test_no_rights_are_refused():
    with public_folder() as folder, host(busy()) as process:
        with started(folder / "nmt", "attach", process.pid, cwd=folder, **AS_NOBODY) as attaching:
            assert "belongs to user 0" in attaching.communicate()[1]


@pytest.mark.parametrize("level, attaching, detaching", [
    ("detail", "tracked already", "started under nmt"), ("off", "NMT_LEVEL=off", "not attached")])
def test_a_preloaded_process_is_left_alone(level, attaching, detaching):
    with host("env", f"LD_PRELOAD={LIBRARY}", f"NMT_LEVEL={level}", busy()) as process:
        assert attaching in attach(process.pid, status=2).stderr
        assert detaching in nmt("detach", process.pid, status=2).stderr


def test_a_ledger_that_cannot_be_made_undoes_the_attach():
    with host(busy()) as process:
        message = attach(process.pid, "--ledger-dir", "/proc/none", status=2).stderr
        assert "cannot create a ledger in /proc/none" in message
        assert code_of(process.pid, "libc.so.6") == code_of(os.getpid(), "libc.so.6")
        cycle(process)
