"""nmt threads agrees with gdb, shows where fibers yielded, and leaves the process as it was."""
import contextlib
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from glibc import on_every_glibc
from harness import ON_ARM, ROOT, build, functions, nmt, run
from processes import (AS_NOBODY, UNSHARE, children_of, eventually, needs_root, public_folder,
                       require_namespaces, started, state_of, tracked)

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
# However busy the machine is, a thread that can stop does so in time.
PATIENT = ("--timeout", "60s")

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 and YAMA.exists() and int(YAMA.read_text()) > 0, reason="Yama forbids it")


def cases(*flags):
    return build("programs/threads/cases.c", *flags)


def fibers(*flags):
    return build("programs/threads/fibers.c", *flags)


def tasks(pid):
    return [int(path.name) for path in Path(f"/proc/{pid}/task").iterdir()]


def settle(pid, busy=0):
    eventually(lambda: sum(state_of(tid) not in "SDZ" for tid in tasks(pid)) <= busy)


@contextlib.contextmanager
def ready(*command, **options):
    with started(*command, **options) as process:
        assert process.stdout.readline() == "ready\n"
        settle(process.pid, busy=command.count("spin") + 3 * command.count("churn"))
        yield process


def tell(process, line):
    print(line, file=process.stdin, flush=True)


def assert_runs(process):
    for tid in tasks(process.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            assert "TracerPid:\t0\n" in Path(f"/proc/{tid}/status").read_text()
    tell(process, "echo")
    assert process.stdout.readline() == "echo\n"


def dump(pid, *flags):
    return json.loads(nmt("threads", pid, "--format", "json", *PATIENT, *flags).stdout)


def by_name(items):
    return {item["name"]: item for item in items}


def own_functions(task):
    return [frame["function"] for frame in task["frames"]
            if not re.search(r"/lib(c|pthread|nmt)(\.so|-2\.)", frame["module"] or "")
            and frame["function"] != "<signal handler called>"]


def text_stacks(text):
    """The addresses of each thread's frames."""
    stacks = {}
    for group in text.split("\n\n"):
        for tid in re.findall(r"^Thread (\d+)", group, re.M):
            stacks[int(tid)] = [int(pc, 16) for pc in re.findall(r"^\[(0x\w+)\]", group, re.M)]
    return stacks


def gdb_stacks(pid):
    """Each thread's (address, function, line). The frames are those of the backtrace, less the
    tail calls that gdb infers, which are on no stack."""
    Path("stacks.py").write_text("""
import json
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, stack = gdb.newest_frame(), stacks.setdefault(thread.ptid[1], [])
    while frame is not None:
        if frame.type() != gdb.TAILCALL_FRAME:
            stack.append((frame.pc(), frame.name(), frame.find_sal().line))
        frame = frame.older()
print("stacks", json.dumps(stacks))
""")
    output = run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex",
                 "set auto-load off", "-p", pid, "-ex", "set backtrace past-main on", "-ex",
                 "thread apply all bt", "-x", "stacks.py").stdout
    stacks = json.loads(re.search(r"^stacks (.*)", output, re.M)[1])
    assert set(re.findall(r"^Thread \d+ .*(?:LWP|process) (\d+)", output, re.M)) == set(stacks)
    return {int(tid): stack for tid, stack in stacks.items()}


def assert_agrees_with_gdb(pid):
    """The process is stopped first, so that both see one instant. It stays stopped."""
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: all(state_of(tid) == "T" for tid in tasks(pid)))
    report = dump(pid, "--show-hidden")
    addresses = text_stacks(nmt("threads", pid, "--show-hidden", *PATIENT).stdout)
    eventually(lambda: all(state_of(tid) == "T" for tid in tasks(pid)))
    expected = gdb_stacks(pid)
    assert addresses == {tid: [pc for pc, _, _ in stack] for tid, stack in expected.items()}
    for thread in report["threads"]:
        assert not thread["truncated"]
        for frame, (_, function, line) in zip(thread["frames"], expected[thread["tid"]]):
            # libc's functions have several names each.
            if "/libc.so" not in frame["module"]:
                assert (frame["function"], frame["line"] or 0) == (function, line)
    return report


@pytest.mark.parametrize("way", ["untracked", "tracked"])
def test_agrees_with_gdb(way):
    command = [cases(), "spin", "lock", "read", "signal"]
    with ready(*(tracked("bare", *command) if way == "tracked" else command)) as process:
        report = assert_agrees_with_gdb(process.pid)
    threads = by_name(report["threads"])
    assert report["tracked"] == (way == "tracked") and report["pause_ns"] > 0
    assert own_functions(threads["spin"]) == ["spin", "begin"]
    assert own_functions(threads["lock"]) == ["take_lock", "lock", "begin"]
    assert own_functions(threads["read"]) == ["read_pipe", "begin"]
    assert own_functions(threads["signal"]) == ["wait_here", "handler", "interrupted", "begin"]


def test_agrees_with_gdb_on_redis():
    def redis(*command):
        return run("redis-cli", "-s", "redis.sock", *command, status=None).stdout

    server = ["redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
              "--logfile", "redis.log"]
    with started(*tracked("bare", *server)) as process:
        eventually(lambda: "PONG" in redis("ping"))
        eventually(lambda: "epoll_wait" in functions(dump(process.pid)["threads"][0]))
        threads = assert_agrees_with_gdb(process.pid)["threads"]
        os.kill(process.pid, signal.SIGCONT)
        assert "PONG" in redis("ping")
    assert len(threads) > 3 and "aeMain" in functions(threads[0])


@pytest.mark.parametrize("flags", [
    ("-static", "-Wl,--build-id=none"), ("-no-pie", "-O0"), ("-fno-asynchronous-unwind-tables",)],
    ids=["static", "fixed", "debug_frame"])
def test_other_builds(flags):
    with ready(cases(*flags), "read") as process:
        thread = dump(process.pid)["threads"][1]
    assert "read_pipe begin start_thread" in " ".join(functions(thread))
    assert not thread["truncated"]


@on_every_glibc
def test_unusual_frames():
    with ready(cases(), "vdso", "null", "deep", "generated", "frameless") as process:
        threads = by_name(dump(process.pid)["threads"])
        text = nmt("threads", process.pid, *PATIENT).stdout
    in_vdso = "__kernel_gettimeofday" if ON_ARM else "gettimeofday"
    assert own_functions(threads["vdso"]) == ["wait_here", "handler", in_vdso, "in_vdso", "begin"]
    assert own_functions(threads["null"]) == ["wait_here", "handler", None, "call_null", "begin"]
    assert own_functions(threads["generated"]) == ["wait_here", None, "run_code", "begin"]
    assert own_functions(threads["frameless"]) == ["wait_here", None]
    assert {name: thread["truncated_by"] for name, thread in threads.items()
            if thread["truncated"]} == {"deep": "depth", "frameless": "generated_code"}
    assert "gettimeofday+0x" in text and " in linux-vdso.so.1\n" in text
    assert "[generated code]\n" in text
    module = "linux-vdso.so.1" if ON_ARM else "libc.so.6|libc-2.28.so"
    assert re.search(f"] <signal handler called> in ({module})\n", text)
    assert "[stack truncated: deeper than 1024 frames]" in text


@pytest.mark.parametrize("way", ["untracked", "tracked"])
def test_names_of_generated_code(way):
    command = [cases(), "named", "generated"]
    with ready(*(tracked("bare", *command) if way == "tracked" else command)) as process:
        named = by_name(dump(process.pid)["threads"])["named"]
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        perf_map = Path(f"/tmp/perf-{process.pid}.map")
        try:
            perf_map.write_text("".join(
                f"{start} {int(end, 16) - int(start, 16):x} from the map\n"
                for start, end in re.findall(r"^(\w+)-(\w+) rwxp", maps, re.M)))
            mapped = by_name(dump(process.pid)["threads"])["generated"]
            os.utime(perf_map, (0, 0))
            stale = dump(process.pid)
        finally:
            perf_map.unlink()
    assert own_functions(named)[1] == ("compiled query" if way == "tracked" else None)
    assert own_functions(mapped) == ["wait_here", "from the map", "run_code", "begin"]
    assert own_functions(by_name(stale["threads"])["generated"])[1] is None
    assert [note["code"] for note in stale["notes"]] == ["perf_map_refused"]


def test_equal_stacks_are_grouped():
    with ready(cases(), "lock", "read", "lock", "lock") as process:
        text = nmt("threads", process.pid, *PATIENT).stdout
        numbers = [thread["stack_id"] for thread in dump(process.pid)["threads"]]
    assert re.match(r'Process \d+ "cases": 5 threads; paused for [\d.]+ ms; not tracked', text)
    assert re.search(r'^3 threads with the same stack:\n(Thread \d+ "lock"\n){3}\[0x', text, re.M)
    assert text.count("take_lock in cases") == 1
    assert sorted(map(numbers.count, numbers)) == [1, 1, 3, 3, 3]


def test_choosing_threads_and_frames():
    with ready(cases(), "lock", "read", "fifteen letters", "\033[2J\n") as process:
        def names(*wanted):
            flags = [word for name in wanted for word in ("--thread", name)]
            return sorted(thread["name"] for thread in dump(process.pid, *flags)["threads"])

        def lock(*flags):
            return dump(process.pid, "--thread", "lock", *flags)["threads"][0]

        assert names("READ", process.pid) == ["cases", "read"]
        assert names("fifteen letters and more") == ["fifteen letters"]
        assert names("\033[2J\n") == ["\033[2J\n"]
        assert "\033" not in nmt("threads", process.pid).stdout
        assert "no thread with the name or id 'loc'" in nmt(
            "threads", process.pid, "--thread", "lock", "--thread", "loc", status=2).stderr
        hidden = lock("--hide", "libc.so")
        assert functions(hidden)[0] == "take_lock"
        assert hidden["hidden_frames"] + len(hidden["frames"]) == len(lock()["frames"])
        assert lock("--hide", "libc.so", "--show-hidden") == lock()
        assert lock("--no-inlined")["frames"] == [
            frame for frame in lock()["frames"] if not frame["inlined"]]
        assert_runs(process)


def test_thread_that_does_not_stop():
    with ready(cases(), "vfork") as process:
        eventually(lambda: by_name(json.loads(nmt(
            "threads", process.pid, "--format", "json").stdout)["threads"])["cases"]["frames"])
        report = json.loads(nmt("threads", process.pid, "--format=json", "--timeout=5ms").stdout)
        assert '"vfork": did not stop within 200 ms' in nmt("threads", process.pid).stdout
        assert_runs(process)
        tell(process, "release")
        assert process.stdout.readline() == "returned\n"
    late = by_name(report["threads"])["vfork"]
    assert (late["state"], late["stack_id"], late["frames"]) == ("timed_out", None, [])


def test_first_thread_has_exited():
    with ready(cases(), "read") as process:
        tell(process, "leave")
        eventually(lambda: state_of(process.pid) == "Z")
        threads = by_name(dump(process.pid)["threads"])
        assert '"cases": exited\n' in nmt("threads", process.pid).stdout
    assert threads["cases"]["state"] == "exited"
    assert own_functions(threads["read"]) == ["read_pipe", "begin"]


def test_threads_that_come_and_go():
    with ready(cases(), "churn", "churn") as process:
        for _ in range(10):
            for thread in dump(process.pid)["threads"]:
                assert thread["state"] == ("stopped" if thread["frames"] else "exited")
                assert not thread["truncated"]
        assert_runs(process)


@needs_root
@pytest.mark.parametrize("user", [{}, AS_NOBODY], ids=["root", "nobody"])
def test_deleted_files(user):
    """Only root can open a deleted library, so others unwind it from memory and get no names."""
    with public_folder() as folder:
        shutil.copy(cases(), folder)
        shutil.copy(build("programs/threads/plugin.c", "-shared", "-fPIC"), folder / "plugin.so")
        with ready(folder / "cases", "plugin", cwd=folder, **user) as process:
            for name in ("cases", "plugin.so"):
                (folder / name).unlink()
                shutil.copy(fibers(), folder / name)
            report = json.loads(run(folder / "nmt", "threads", process.pid, "--format", "json",
                                    *PATIENT, **user).stdout)
    first, plugin, *rest = own_functions(by_name(report["threads"])["plugin"])
    assert (first, rest) == ("wait_here", ["in_plugin", "begin"])
    assert plugin == "plugin_call" or "plugin.so has changed" in report["notes"][0]["text"]


def test_in_a_container():
    require_namespaces()
    os.mkdir("inside")
    script = f"mount -t tmpfs none inside && cp {fibers()} inside && exec inside/fibers 1"
    with started(*UNSHARE, *tracked("bare", "sh", "-c", script)) as process:
        assert process.stdout.readline() == "ready\n"
        (pid,) = children_of(process.pid)
        thread = by_name(dump(pid)["threads"])["fibers"]
    assert thread["tid"] == pid
    assert own_functions(by_name(thread["fibers"])["mail 0"]) == ["yield", "wait_for_mail"]


@pytest.mark.parametrize("flags", [(), ("-O0", "-fno-omit-frame-pointer")], ids=["O2", "O0"])
def test_fibers(flags):
    with ready(*tracked("bare", fibers(*flags), 3)) as process:
        report = dump(process.pid)
        text = nmt("threads", process.pid, *PATIENT).stdout
        chosen = dump(process.pid, "--thread", "adopter")

    def states(items):
        assert not any(fiber["truncated"] for fiber in items)
        return {fiber["name"]: (fiber["state"], *own_functions(fiber)) for fiber in items}

    threads = by_name(report["threads"])
    waiting = ("parked", "yield", "wait_for_mail")
    assert states(threads["fibers"]["fibers"]) == {
        "mail 0": waiting, "mail 1": waiting, "mail 2": waiting,
        "by hand": ("parked", "yield_by_hand", "wait_by_hand"),
        "new\033[2J": ("parked", "wait_for_mail"),
        "never saved": ("unknown",), "server": ("running",)}
    assert own_functions(threads["fibers"])[-1] == "serve" and not threads["fibers"]["truncated"]
    assert states(threads["adopter"]["fibers"]) == {"moved": waiting, "stolen": ("running",)}
    assert states(report["fibers_without_thread"]) == {"abandoned": waiting}
    assert [states(thread["fibers"]) for thread in chosen["threads"]] == [
        states(threads["adopter"]["fibers"])]
    assert chosen["fibers_without_thread"] == []
    assert "    3 fibers with the same stack:\n" in text and "\033" not in text
    assert f'Fiber "server" of thread {process.pid}: running' in text


@pytest.mark.parametrize("way", ["exit", "fork"])
def test_a_thread_on_a_reused_stack_inherits_no_fiber(way):
    with ready(*tracked("bare", build("programs/threads/heir.c"), way)) as process:
        report = dump(process.stdout.readline().strip())
    assert {thread["name"]: list(by_name(thread["fibers"])) for thread in report["threads"]} == {
        "first": ["of first"], "later": ["of later"]}
    assert list(by_name(report["fibers_without_thread"])) == ["of earlier"]


def test_example_in_the_docs():
    (source,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/threads.md").read_text(), re.S)
    Path("example.c").write_text(source)
    run("cc", "-g", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}", "-o", "example",
        "example.c")
    run("./example")
    with ready(*tracked("bare", "./example")) as process:
        listed = by_name(dump(process.pid)["threads"][0]["fibers"])
        process.stdin.close()
        assert process.wait() == 0
    assert own_functions(listed["mail"]) == ["wait_for_mail"]
    assert listed["by hand"]["state"] == "unknown"


@pytest.mark.parametrize("arguments, message", [
    (["out"], "out is not a process id"),
    (["2147483647"], "there is no running process 2147483647"),
    (["2147483647", "--timeout", "5"], "from 1ms to 60s"),
    (["2147483647", "--timeout", "2h"], "from 1ms to 60s")])
def test_bad_usage(arguments, message):
    assert message in nmt("threads", *arguments, status=2).stderr


def test_process_with_a_debugger():
    with ready(cases(), "read") as process, started("strace", "-p", process.pid) as tracer:
        assert "attached" in tracer.stderr.readline()
        assert f"strace ({tracer.pid}) is tracing it" in nmt(
            "threads", process.pid, status=2).stderr


@needs_root
def test_another_users_process():
    with public_folder() as folder, ready(cases(), "read") as process:
        result = run(folder / "nmt", "threads", process.pid, status=2, **AS_NOBODY)
        assert "run nmt as that user" in result.stderr
        assert_runs(process)
