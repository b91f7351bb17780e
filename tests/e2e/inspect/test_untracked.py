"""nmt rss and nmt why read a process that is not tracked, and leave it as it was."""
import contextlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from glibc import OLDEST, build_on_new_glibc, needs_new_glibc, on_glibcs
from harness import build, nmt, note_codes, run
from processes import (AS_NOBODY, eventually, needs_ptrace, needs_root, public_folder, started,
                       state_of)

MIB = 1 << 20
SOURCE = "programs/untracked.c"

pytestmark = needs_ptrace


@contextlib.contextmanager
def holding(scene, *flags, builder=build, **options):
    with started(builder(SOURCE, *flags), scene, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def mallinfo(process):
    """The bytes in use and free."""
    print(file=process.stdin, flush=True)
    return [int(word) for word in process.stdout.readline().split()]


def kernel_rss(pid):
    return 1024 * int(re.search(r"^Rss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(),
                                re.M)[1])


def rss(pid):
    report = json.loads(nmt("rss", pid, "--format", "json").stdout)
    parts, heap = report["parts"], report["untracked_heap"]
    assert report["tracked"] is False
    assert sum(parts.values()) == report["rss_bytes"]
    assert parts["mapped"] == sum(item["resident_bytes"] for item in report["untracked_ranges"])
    for key in ("live_bytes", "live_blocks", "free_bytes", "free_blocks") if heap else ():
        assert heap[key] == sum(row[key] for row in heap["sizes"])
    return report


def idle_rss(pid):
    eventually(lambda: all(state_of(thread.name) == "S"
                           for thread in Path(f"/proc/{pid}/task").iterdir()))
    before = kernel_rss(pid)
    report = rss(pid)
    assert report["rss_bytes"] == before == kernel_rss(pid)
    return report


def row_of(report, size):
    (row,) = [row for row in report["untracked_heap"]["sizes"]
              if row["min_bytes"] <= size <= row["max_bytes"]]
    return row


def why(pid, *flags):
    return json.loads(nmt("why", pid, "--for", "2s", "--format", "json", *flags).stdout)


@pytest.mark.parametrize("builder, tunables", [
    (build, ""), (build, "glibc.malloc.hugetlb=2"), (build, "glibc.malloc.tcache_count=0"),
    pytest.param(build_on_new_glibc, "", marks=needs_new_glibc)])
def test_the_heap_is_that_of_mallinfo(builder, tunables):
    with holding("kinds", builder=builder, env={"GLIBC_TUNABLES": tunables}) as process:
        used, free = mallinfo(process)
        report = idle_rss(process.pid)
    heap, parts = report["untracked_heap"], report["parts"]
    assert report["notes"] == []
    # mallinfo2 has the arenas' own headers in use.
    assert heap["live_bytes"] + heap["cached_bytes"] == pytest.approx(used, abs=16384)
    assert heap["free_bytes"] - heap["cached_bytes"] == pytest.approx(free, abs=1024)
    assert [row_of(report, size)["live_blocks"] for size in (200, 50000, 16 * MIB)] == [
        200000, 2000, 1]
    assert row_of(report, 40)["live_blocks"] == pytest.approx(100000, abs=8)
    assert parts["mapped"] == pytest.approx(16 * MIB, abs=MIB // 4)
    assert parts["stacks"] == pytest.approx(4 * MIB, abs=MIB // 4)
    assert parts["unexplained"] == parts["tracker"] == parts["heap_older"] == 0


@on_glibcs(OLDEST, "2.34")
def test_so_it_is_on_an_older_glibc():
    test_the_heap_is_that_of_mallinfo(build, "")


def test_the_text_lists_sizes_and_ends_with_the_command_that_attaches():
    with holding("kinds") as process:
        text = nmt("rss", process.pid).stdout
        answer = nmt("why", process.pid, "--for", "0").stdout
    assert re.search(r"185 to 200 +40625KB +200000 ", text)
    assert text.endswith(f"  nmt attach {process.pid}\n")
    assert ". The heap in use takes 17" in answer and "in blocks of 48 KB to 56 KB" in answer
    assert answer.endswith(f"  nmt why {process.pid} --attach\n")


@pytest.mark.parametrize("command", [["rss"], ["why", "--for", "0"]], ids=["rss", "why"])
def test_the_page_has_the_answer(command):
    with holding("fragmented") as process:
        page = nmt(*command, process.pid, "--format", "html").stdout
    assert "Freed heap that stays resident takes 90 MB" in page
    assert f"nmt why {process.pid} --attach" in page
    assert "nothing was tracked" not in page


def test_a_busy_heap_is_right_or_says_how_far_it_may_be_off():
    with holding("churning") as process:
        for _ in range(20):
            report = rss(process.pid)
            heap = report["untracked_heap"]
            assert heap["live_bytes"] == pytest.approx(16.2 * MIB, abs=MIB + heap["unsure_bytes"])
            assert ("heap_unsure" in note_codes(report)) >= (heap["unsure_bytes"] > 0)
        assert all(finding["bytes_per_hour"] is None or finding["kind"] == "fragmented"
                   for finding in why(process.pid)["findings"])


def test_the_walk_goes_on_past_a_damaged_header():
    with holding("damaged") as process:
        report = idle_rss(process.pid)
    assert note_codes(report) == ["heap_unsure"]
    assert row_of(report, 100)["live_blocks"] == 200000
    assert report["parts"]["unexplained"] == pytest.approx(MIB // 16, abs=2048)


@pytest.mark.parametrize("builder", [
    build, pytest.param(build_on_new_glibc, marks=needs_new_glibc)])
def test_mappings_of_chunks_are_checked_against_glibcs_sum(builder):
    with holding("hidden", builder=builder) as process:
        mallinfo(process)
        report = idle_rss(process.pid)
    assert note_codes(report) == ["heap_unsure"]
    assert report["untracked_heap"]["unsure_bytes"] == 16 * MIB + os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("flags", [
    ("-Wl,--no-as-needed", "-ljemalloc"), ("-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4"),
    ("-static",)], ids=["jemalloc", "tcmalloc", "static"])
def test_a_heap_that_is_not_known_is_anonymous_mappings(flags):
    with holding("kinds", *flags) as process:
        report = rss(process.pid)
    parts = report["parts"]
    assert note_codes(report) in (["other_allocator"], ["rss_moved", "other_allocator"])
    assert parts["heap_live"] + parts["heap_free"] + parts["unexplained"] < MIB
    assert parts["mapped"] > 180 * MIB


@pytest.mark.parametrize("scene, kind, sizes", [
    ("blocks", "growing", [89, 104]), ("mappings", "mappings", [None, None]),
    ("threads", "stacks", [None, None]),
    ("filling", "growing", [(1 << 30) - 7, (5 << 28) - 8])])
def test_why_says_what_grows(scene, kind, sizes):
    with holding(scene) as process:
        answer = why(process.pid)
    first = answer["findings"][0]
    assert (first["kind"], first["pid"], first["owner"], first["sites"]) == (
        kind, process.pid, None, [])
    assert first["bytes_per_hour"] == pytest.approx(answer["rss_bytes_per_hour"], rel=0.25)
    assert [first["min_bytes"], first["max_bytes"]] == sizes
    assert answer["tracked"] is False


def test_why_finds_the_freed_heap_of_a_descendant():
    with started("sh", "-c", f"{build(SOURCE)} fragmented; true") as process:
        assert process.stdout.readline() == "ready\n"
        answer = why(process.pid, "--scan")
    first = answer["findings"][0]
    assert (first["kind"], first["bytes_per_hour"]) == ("fragmented", None)
    assert first["bytes"] == pytest.approx(100000 * 1008 * 15 / 16, rel=0.01)
    assert [entry["pid"] for entry in answer["processes"]] == [process.pid, first["pid"]]
    assert note_codes(answer) == ["left_out"]


@needs_root
@pytest.mark.parametrize("command", ["rss", "why"])
def test_another_users_process_is_refused(command):
    with public_folder() as folder:
        result = run(shutil.which("nmt", path=folder), command, os.getpid(), status=2, cwd=folder,
                     env={"NMT_LEDGER_DIR": folder / "ledgers"}, **AS_NOBODY)
    assert "root" in result.stderr
