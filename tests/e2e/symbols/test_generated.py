"""Names of generated code, from nmt_code_register and from perf maps."""
import contextlib
import json
import os
from collections import Counter
from pathlib import Path

import pytest

from harness import LIBRARY, TESTS, build, detail, functions, nmt, run
from processes import (NOBODY, UNSHARE, both_ways, children_of, needs_root, require_namespaces,
                       started, tracked)


def perf_map(pid):
    return Path(f"/tmp/perf-{pid}.map")


def line(slot, name, size=64):
    return f"{0x10000000 + 64 * slot:x} {size:x} {name}\n"


class Jit:
    """See jit.c."""

    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline())
        self.map = perf_map(self.pid)

    def do(self, *orders):
        for order in orders:
            print(order, file=self.process.stdin, flush=True)
            self.pid = int(self.process.stdout.readline())

    def end(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


@contextlib.contextmanager
def running(*orders, way="bare"):
    with started(*tracked(way, build("programs/api/jit.c"))) as process:
        jit = Jit(process)
        try:
            jit.do(*orders)
            yield jit
        finally:
            jit.map.unlink(missing_ok=True)


def leaks(target):
    """The generated frames and the bytes of each site that leaks."""
    sites = [site for site in detail(target)["sites"] if functions(site)[:1] == ["leak"]]
    assert not any(site["truncated"] for site in sites)
    return Counter((*functions(site)[1:functions(site).index("enter")], site["live_bytes"])
                   for site in sites)


def only(*sites):
    return Counter(sites)


def is_refused(target):
    return "perf_map_refused" in [note["code"] for note in detail(target)["notes"]]


def test_nameless_frames_are_one_marker_and_one_site():
    with running("call 0 1", "call 1 10", "nest 2 100") as jit:
        assert leaks(jit.pid) == only((None, 111))
        assert nmt("detail", jit.pid, "--scale=B").stdout.count("[generated code]\n") == 1
        assert not is_refused(jit.pid)


def test_recompiled_function_stays_in_its_site():
    with running("name 0 1 hot loop", "call 0 1") as jit:
        nmt("baseline", jit.pid, "-o", "before.nmt")
        jit.do("name 5 1 hot loop", "call 5 10")
        assert leaks(jit.pid) == only(("hot loop", 11))
        sites = json.loads(nmt("diff", "before.nmt", jit.pid, "--format=json").stdout)["sites"]
        assert [(site["live_bytes"], site["live_bytes_change"]) for site in sites
                if "hot loop" in functions(site)] == [(11, 10)]


def test_names_hold_in_the_order_of_registration():
    with running("call 3 1", "name 0 4 first", "call 3 2", "call 0 4",
                 "name 0 1 second", "call 0 10", "call 0 10", "call 2 100",
                 "name 0 1 first", "call 0 1000") as jit:
        expected = only(("first", 1007), ("second", 20), (None, 100))
        assert leaks(jit.pid) == expected
        jit.end()
    assert leaks("out") == expected


def test_replaced_code_costs_a_site_and_no_new_calls():
    def ledger_bytes(jit):
        report = json.loads(nmt("statistics", jit.pid, "--format=json").stdout)
        return report["memory"]["ledger_bytes"]

    turn = ["name 0 1 even", "call 0 1", "name 0 1 odd", "call 0 10"]
    with running(*turn) as jit:
        before = ledger_bytes(jit)
        jit.do(*turn * 100)
        assert leaks(jit.pid) == only(("even", 101), ("odd", 1010))
        assert ledger_bytes(jit) - before == 200 * (32 + 80)  # a name, and a site


def test_child_inherits_names_and_equal_addresses_stay_apart():
    with running("name 0 1 parent", "name 1 1 both", "call 0 1", "call 1 2", "fork",
                 "name 0 1 child", "call 0 10", "call 1 20", way="run") as jit:
        jit.end()
    assert leaks("out") == only(("parent", 1), ("child", 10), ("both", 22))


def test_name_is_text_and_is_cut():
    with running("name 0 1 \x1b[2Jx", "name 1 1 " + "n" * 5000, "call 0 1", "call 1 2") as jit:
        assert leaks(jit.pid) == only(("\x1b[2Jx", 1), ("n" * 4095, 2))
        assert "] \\x1b[2Jx in generated code\n" in nmt("detail", jit.pid, "--scale=B").stdout


@both_ways
def test_perf_map_is_read_as_it_grows_and_kept_in_the_report(way):
    with running("call 0 1", "nest 1 10", "name 3 1 registered", "call 3 100", way=way) as jit:
        jit.map.write_text(line(0, "int Shop.add(int, long)") + line(3, "loses"))
        assert leaks(jit.pid) == only(
            ("int Shop.add(int, long)", 1), (None, 10), ("registered", 100))
        with jit.map.open("a") as file:
            file.write(line(2, "outer") + line(1, "inner"))
        jit.end()
    assert leaks("out") == only(
        ("int Shop.add(int, long)", 1), ("inner", "outer", 10), ("registered", 100))


def test_perf_map_with_odd_and_bad_lines():
    with running(*(f"call {slot} {1 << slot}" for slot in range(6))) as jit:
        jit.map.write_bytes("".join([
            "0x0000000010000000 0x0000000000000040\tas the JVM writes \r\n", "\n", "junk\n",
            line(1, "ends with its call", size=6), line(2, "ends before it", size=5),
            "100000c0 40\n", "100000c0 40 \n", "100000c0 -1 negative\n", "100000c0 0 empty\n",
            "100000c0 ffffffffffffffff wraps\n", "100000c0 40x typo\n", "100000c0 40 a\0b\n",
            line(4, "half writ").rstrip()]).encode())
        assert leaks(jit.pid) == only(("as the JVM writes", 1), ("ends with its call", 2),
                                      (None, 60))


def test_reused_address_shows_every_name_that_it_had():
    with running("call 0 1", "call 1 2", "call 2 4", "call 3 8") as jit:
        jit.map.write_text("".join([
            line(0, "old"), line(0, "new"), *(line(1, name) for name in "abcd"),
            line(2, "JS:^f a.js:1"), line(2, "JS:*f a.js:1"), line(3, "JS:~f a.js:1")]))
        assert leaks(jit.pid) == only(("new or old", 1), (None, 2), ("JS:f a.js:1", 12))


def make_link(path):
    Path("real").write_text(line(0, "name"))
    path.unlink()
    path.symlink_to(Path("real").resolve())


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("spoil", [
    make_link, make_fifo,
    pytest.param(lambda path: os.utime(path, (0, path.stat().st_mtime - 3600)), id="old"),
    pytest.param(lambda path: os.truncate(path, (512 << 20) + 1), id="large"),
    pytest.param(lambda path: os.chown(path, NOBODY, NOBODY), id="foreign", marks=needs_root),
])
def test_perf_map_that_may_not_be_the_process_own_is_refused(spoil):
    with running("call 0 1") as jit:
        jit.map.write_text(line(0, "name"))
        assert leaks(jit.pid) == only(("name", 1))
        spoil(jit.map)
        assert leaks(jit.pid) == only((None, 1)) and is_refused(jit.pid)


def test_perf_map_is_that_of_the_process_own_namespaces():
    require_namespaces()
    script = ('cd /; mount -t tmpfs none /tmp && printf %s "$0" >/tmp/perf-1.map && '
              'NMT_LEDGER_DIR=/tmp LD_PRELOAD=/proc/self/fd/3 exec /proc/self/fd/4')
    # The build may lie under the /tmp that is covered.
    opened = 'exec 3<"$1" 4<"$2"; '
    with started(*UNSHARE, "sh", "-c", opened + script, line(0, "inside"), LIBRARY,
                 build("programs/api/jit.c")) as process:
        Jit(process).do("call 0 1")
        [pid] = children_of(process.pid)
        os.utime(f"/proc/{pid}/root/tmp/perf-1.map")
        assert leaks(pid) == only(("inside", 1))


def held_under(report, name):
    return sum(site["live_bytes"] for site in report["sites"] if any(
        frame["module"] is None and name in (frame["function"] or "") for frame in site["frames"]))


@pytest.mark.full
def test_leak_in_node_shows_the_javascript_function():
    with started(*tracked("run", "node", "--perf-basic-prof", "--no-turbo-inlining",
                          TESTS / "jobs/buffer_leak.js")) as process:
        pid = int(process.stdout.readline())
        try:
            # Compiled code that meets a new branch finishes that call in the interpreter.
            assert 19_000_000 <= held_under(detail(pid), "leakyBuffers") < 21_000_000
        finally:
            perf_map(pid).unlink()


@pytest.mark.full
def test_leak_in_a_jvm_shows_the_java_method():
    run("javac", "-d", ".", TESTS / "jobs/ZipLeak.java")
    with started(*tracked("bare", "java", "-XX:+PreserveFramePointer", "-Xcomp",
                          "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,ZipLeak::*",
                          "-XX:TieredStopAtLevel=1", "-XX:-Inline", "ZipLeak", 600)) as process:
        assert process.stdout.readline() == "ready\n"
        try:
            run("jcmd", process.pid, "Compiler.perfmap")
            report = detail(process.pid)
        finally:
            perf_map(process.pid).unlink(missing_ok=True)
    assert 53_619_200 <= held_under(report, "ZipLeak.leakyCompress") < 54_000_000
    assert held_under(report, "ZipLeak.tidyCompress") < 100_000
