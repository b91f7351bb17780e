"""What a leak scan calls lost, in a running process and at exit."""
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest

from allocators import MIMALLOC
from glibc import OLDEST, on_glibcs
from harness import TESTS, build, functions, nmt, run
from processes import both_ways, eventually, started, state_of, tracked
from scans import LOSSES, at_exit, leaks, lost, program, waiting

JEMALLOC = "-ljemalloc"
ALLOCATORS = {"glibc": "libc.so.6", "jemalloc": "libjemalloc.so.2",
              "tcmalloc": "libtcmalloc_minimal.so.4", "mimalloc": MIMALLOC}

ROOTS = ["general_register", "vector_register", "wide_register", "red_zone", "odd_pointers",
         "thread_storage", "ended_threads", "mappings", "own_break", "unseen_blocks", "usable_tail",
         "epoll", "kernel", "fiber", "signal_stack", "fiber_within_stack",
         "signal_stack_within_stack", "arena", "main_exited"]


@pytest.mark.parametrize("scene", ROOTS)
def test_nothing_reachable_is_called_lost(scene):
    if scene == "wide_register" and not re.search(" (avx|sve) ", Path("/proc/cpuinfo").read_text()):
        pytest.skip("needs AVX or SVE")
    with waiting(program("roots"), scene, env={**os.environ, "NMT_AT_EXIT": "leaks"}) as process:
        running = leaks(process.pid)
        process.communicate()
        assert process.returncode == 0
    for report in (running, leaks("out")):
        assert lost(report["total"]) == (1111, 1, 0, 0)
        assert report["total"]["reachable_blocks"] > 0 and not report["scan"]["unsure"]


@pytest.mark.parametrize("scene", ["odd_pointers", "thread_storage", "usable_tail", "fiber"])
def test_nor_under_jemalloc(scene):
    with waiting(program("roots", JEMALLOC), scene) as process:
        assert lost(leaks(process.pid)["total"]) == (1111, 1, 0, 0)


def test_a_quiet_run_still_shows_its_leaks():
    printed = nmt("run", "--quiet", "--error-exitcode", 7, "-o", "out", "--", program("roots"),
                  "odd_pointers", input="", status=7).stderr
    assert "Lost: " in printed and "reports are in" not in printed


@pytest.mark.parametrize("flags", [(), (JEMALLOC,)], ids=["glibc", "jemalloc"])
@pytest.mark.parametrize("scene", LOSSES)
def test_stale_memory_hides_no_leak(scene, flags):
    with waiting(program("losses", *flags), scene) as process:
        assert lost(leaks(process.pid)["total"]) == LOSSES[scene]
    assert lost(at_exit(program("losses", *flags), scene)["total"]) == LOSSES[scene]


@on_glibcs(OLDEST)
def test_a_newer_jemalloc_is_read_to_its_own_usable_size():
    """That root has 5.3.1, in which a slab follows the page that ends libstdc++'s large block."""
    with waiting(program("roots", JEMALLOC), "usable_tail") as process:
        assert lost(leaks(process.pid)["total"]) == (1111, 1, 0, 0)
    shutil.rmtree("out", ignore_errors=True)
    assert lost(at_exit(program("losses", JEMALLOC), "freed")["total"]) == LOSSES["freed"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_frames_of_exit_hide_no_leak(level):
    assert lost(at_exit(program("losses", level), "unscrubbed")["total"]) == (48, 1, 0, 0)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("way", ["return", "exit", "_exit", "quick_exit", "constructor"])
def test_nor_do_their_gaps_though_the_registers_that_they_saved_count(way, level):
    assert lost(at_exit(program("exits", level), way)["total"]) == (256 * 24, 256, 0, 0)


def test_a_function_of_libc_that_calls_exit_keeps_its_blocks():
    assert at_exit(program("exits"), "--usage", status=0)["total"]["reachable_blocks"] > 1


def linked(name, allocator, *flags):
    return build(f"programs/leaks/{name}.cc", *flags, "-Wl,--no-as-needed",
                 f"-l:{ALLOCATORS[allocator]}")


@pytest.mark.parametrize("allocator", ["glibc", "mimalloc"])
def test_no_call_leaves_an_address_in_a_register_or_the_dead_stack(allocator):
    assert run(*tracked("run", linked("traces", allocator)),
               env={"NMT_AT_EXIT": "leaks"}).stdout == ""


def test_so_a_variadic_function_that_exits_hides_no_leak():
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", program("losses"), "error", status=7)
    assert lost(leaks("out")["total"]) == (48, 1, 0, 0)


def test_the_frames_of_an_ended_first_thread_hide_no_leak():
    with waiting(program("first_thread"), env={**os.environ, "NMT_AT_EXIT": "leaks"}) as process:
        eventually(lambda: state_of(process.pid) == "Z")
        running = leaks(process.pid)
        process.communicate()
    for report in (running, leaks("out")):
        assert lost(report["total"]) == (4096 * 24, 4096, 0, 0)


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("size", [8, 16, 128])
def test_an_empty_array_is_reached_by_its_end(allocator, size):
    arrays = linked("empty_arrays", allocator, f"-DALIGNMENT={size}")
    assert at_exit(arrays, status=0)["total"]["reachable_blocks"] >= 100
    total = at_exit(arrays, "lose")["total"]
    assert total["lost_bytes"] + total["indirect_bytes"] == 100 * size


def test_the_byte_added_for_that_misleads_no_sized_delete():
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", linked("sized_delete", "jemalloc"))


def test_an_empty_array_is_reached_in_a_process_that_expected_no_scan():
    with waiting(linked("empty_arrays", "glibc")) as process:
        assert leaks(process.pid, status=0)["total"]["reachable_blocks"] >= 100


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_no_block_is_kept_by_the_start_of_the_next(allocator):
    zeroed = linked("end_pointers", allocator)
    for way, size in [("calloc", 8), ("new", 8), ("array", 8), ("array", 16)]:
        blocks = lost(at_exit(zeroed, way, size)["total"])[1::2]
        assert blocks == (99, 0), (way, size)


def test_nor_is_any_other_block_kept_by_its_end():
    zeroed = linked("end_pointers", "glibc")
    for way, size in [("end", 8), ("end", 32), ("array_end", 32)]:
        assert lost(at_exit(zeroed, way, size)["total"]) == (size, 1, 0, 0)


@pytest.mark.parametrize("depth", [1, 32])
def test_what_tcmalloc_drops_itself_is_no_leak(depth):
    losses = program("losses", "-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4")
    gate = ["run", "--depth", depth, "--error-exitcode", 7, "-o", "out", "--", losses]
    nmt(*gate, "nothing")
    nmt(*gate, "last", status=7)
    assert lost(leaks("out")["total"]) == LOSSES["last"]


def test_direct_leaks_come_first():
    sites = at_exit(program("owners"))["sites"]
    assert [(functions(site)[0], lost(site)) for site in sites[:3]] == [
        ("add_log", (300, 1, 3000, 10)), ("open_session", (400, 10, 0, 0)),
        ("add_line", (0, 0, 55000, 11))]
    assert nmt("leaks", "out", "--top", 2, "--scale", "B", status=1).stdout.endswith(
        "(1 more site lost 55000B in 11 blocks)\n")


@both_ways
def test_a_forked_child_answers_for_its_own_blocks(way):
    report = at_exit(program("losses"), "child", way=way)
    assert lost(report["total"]) == (5000 + 333, 2, 0, 0)
    assert report["scan"]["scanned_processes"] == 2 and not report["scan"]["unsure"]


def test_text_leads_with_the_verdict():
    report = at_exit(program("losses"), "shapes")
    lines = nmt("leaks", "out", "--scale", "B", "--top", "2", status=1).stdout.splitlines()
    assert lines[:2] == [
        "Lost: 1050176B in 13 blocks, of which only lost blocks point to 1200B in 10 blocks",
        "Still reachable: 4000B in 1 block"]
    assert re.fullmatch(r"The scan paused the process for \d+\.\d ms\.", lines[2])
    assert [line.strip() for line in lines if "type=" in line] == [
        "(lost=1048576B #1 type=losses)", "(lost=100B #1 indirect=900B #9 type=losses)"]
    assert lines[-1] == "(2 smaller sites lost 600B in 2 blocks)"
    assert functions(report["sites"][1])[0] == "lose_list"
    assert lost(report["sites"][1]) == (100, 1, 900, 9)
    text, = Path("out").glob("*.txt")
    assert text.read_text().startswith("Lost: 1026KB") and "Details:" in text.read_text()
    assert lost(leaks("out", "--group", "library")["sites"][0]) == LOSSES["shapes"]


def by_valgrind(*command, **options):
    """Definitely and indirectly lost together, as bytes and blocks."""
    log = run("valgrind", "--leak-check=summary", "--undef-value-errors=no",
              "--run-libc-freeres=no", *command, **options).stderr.replace(",", "")
    found = re.findall(r"(?:definitely|indirectly) lost: (\d+) bytes in (\d+) blocks", log)
    assert found or "All heap blocks were freed" in log
    return sum(int(size) for size, _ in found), sum(int(count) for _, count in found)


def by_nmt(*command, **options):
    total = at_exit(*command, status=None, **options)["total"]
    return (total["lost_bytes"] + total["indirect_bytes"],
            total["lost_blocks"] + total["indirect_blocks"])


def least_hidden(scanner, *command):
    """In one run of twenty, a random address or a time makes some word point into a lost block."""
    return max(scanner(*command) for _ in range(3))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_graphs_agree_with_valgrind(seed):
    expected = least_hidden(by_valgrind, program("random_graph"), seed)
    assert expected[1] > 500
    assert by_nmt(program("random_graph"), seed) == expected


@pytest.mark.parametrize("command", [
    ["sort", "/etc/passwd"],
    ["sqlite3", ":memory:", "create table t(a); insert into t values (1); select * from t"],
    ["perl", "-e", "my %h = map { $_ => [$_] } 1 .. 100; print scalar keys %h"],
], ids=lambda command: command[0])
def test_real_programs_agree_with_valgrind(command):
    expected, _ = least_hidden(by_valgrind, *command)
    found, _ = least_hidden(by_nmt, *command)
    assert 0.9 * expected <= found <= expected


def test_python_loses_its_ctypes_memory_and_keeps_that_of_zlib():
    # Started by the loader, its heap lies too high for small numbers to look like pointers.
    loader = re.search(r"/\S*/ld-linux\S*", Path("/proc/self/maps").read_text())[0]
    with waiting(loader, sys.executable, TESTS / "jobs/python_growth.py", 600) as process:
        sites = leaks(process.pid)["sites"]
    by_ctypes = [site for site in sites if site["live_bytes"] == 200 * 65536]
    by_zlib = [site for site in sites if "deflateInit2_" in functions(site)]
    assert sum(site["lost_bytes"] for site in by_ctypes) >= 0.98 * 200 * 65536
    assert sum(site["reachable_bytes"] for site in by_zlib) == 13_404_800


def ask_redis(command):
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex("redis.sock") != 0:
            return None
        connection.sendall(command + b"\r\n")
        return connection.recv(100)


def test_an_idle_redis_has_no_leak_and_answers_afterwards():
    with started(*tracked("bare", "redis-server", "--port", 0, "--unixsocket", "redis.sock",
                          "--save", "")) as server:
        assert eventually(lambda: ask_redis(b"SET kept value")) == b"+OK\r\n"
        report = leaks(server.pid, status=0)
        assert lost(report["total"]) == (0, 0, 0, 0) and report["total"]["reachable_blocks"] > 1000
        assert ask_redis(b"GET kept") == b"$5\r\nvalue\r\n"


@pytest.mark.parametrize("flags", [(), (JEMALLOC,)], ids=["glibc", "jemalloc"])
def test_realloc_new_threads_and_signals_cause_no_leak_and_come_to_no_harm(flags):
    with waiting(program("busy", *flags)) as process:
        for _ in range(40):
            assert nmt("leaks", process.pid).stdout.startswith("Lost: nothing\n")
        process.communicate()
        assert process.returncode == 0
