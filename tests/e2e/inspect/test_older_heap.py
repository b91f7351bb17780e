"""rss, leaks and why tell what an attached process had before from what it has made since."""
import contextlib
import json
from pathlib import Path

import pytest

from glibc import on_every_glibc
from harness import build, functions, nmt, note_codes
from processes import needs_ptrace, started
from scans import leaks

MIB = 1 << 20
OLDER = 200000 * 512 + 4 * MIB
ALLOCATORS = {"glibc": (), "jemalloc": ("-Wl,--no-as-needed", "-ljemalloc"),
              "tcmalloc": ("-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4")}

pytestmark = needs_ptrace
each_allocator = pytest.mark.parametrize("allocator", ALLOCATORS)


@contextlib.contextmanager
def playing(*scene, allocator="glibc", attaches=True):
    with started(build("programs/older_heap.c", *ALLOCATORS[allocator]), *scene) as process:
        assert process.stdout.readline() == "ready\n"
        if attaches:
            nmt("attach", process.pid, "-o", "out")
        yield process


def advance(process, steps=1):
    for _ in range(steps):
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "ready\n"


def ask(command, *arguments):
    return json.loads(nmt(command, *arguments, "--format", "json").stdout)


def growing(answer):
    return [(finding["kind"], finding["owner"] and finding["owner"]["function"])
            for finding in answer["findings"] if finding["bytes_per_hour"]]


def about(amount):
    return pytest.approx(amount, abs=MIB // 4)


def test_the_older_heap_is_a_part_that_shrinks_as_it_is_replaced():
    with playing("replace") as process:
        advance(process, 200)
        report = ask("rss", process.pid)
        text = nmt("rss", process.pid).stdout
    parts = report["parts"]
    assert sum(parts.values()) == report["rss_bytes"]
    assert parts["heap_live"] == 20000 * 504
    assert parts["heap_older"] == about(OLDER - 20000 * 512)
    assert parts["heap_free"] == about(20000 * 8)
    assert parts["stacks"] == about(MIB)
    assert parts["mapped"] == report["within_parts"]["mapped_untracked"] == about(8 * MIB)
    assert (parts["unexplained"], report["pinning_sites"]) == (0, [])
    assert "\n- Older heap " in text


def test_new_blocks_pass_for_older_ones_only_with_a_note():
    with playing("shuffle") as process:
        advance(process)
        report = ask("rss", process.pid)
    assert report["parts"]["heap_older"] < 5 * MIB or "heap_unsure" in note_codes(report)


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])
def test_another_allocators_older_heap_is_never_free(allocator):
    with playing("replace", allocator=allocator) as process:
        advance(process, 200)
        report = ask("rss", process.pid)
    parts = report["parts"]
    assert "other_allocator" in note_codes(report)
    assert parts["heap_live"] == about(20000 * 504)
    assert parts["heap_free"] + parts["heap_older"] + parts["unexplained"] < MIB
    assert parts["mapped"] > OLDER - 20000 * 512


@each_allocator
def test_older_blocks_keep_what_they_point_to(allocator):
    is_sure = allocator == "glibc"
    with playing("point", allocator=allocator) as process:
        advance(process)
        report = leaks(process.pid, status=0 if is_sure else 2)
        text = nmt("leaks", process.pid, status=None).stdout
    assert report["total"]["reachable_bytes"] == 5 * MIB // 16
    assert ("other_allocator" in note_codes(report)) != is_sure
    assert "\nNot judged: blocks from before the attach" in text
    assert "Lost: nothing\n" not in text


@on_every_glibc
def test_a_freed_block_is_no_older_block():
    with playing("lose") as process:
        advance(process)
        report = leaks(process.pid)
    assert [(functions(site)[0], site["lost_bytes"]) for site in report["sites"]
            if site["lost_bytes"]] == [("lose", 3000)]


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
@pytest.mark.parametrize("scene, found", [
    ("replace", []), ("both", [("growing", "leak")]), ("fill", [("mappings", None)])])
def test_why_tells_growth_from_replacement(scene, found, allocator):
    with playing(scene, "alone", allocator=allocator, attaches=False) as process:
        answer = ask("why", process.pid, "--attach", "--for", "2s")
    assert growing(answer) == found
    assert not {"unseen", "fragmented"} & {finding["kind"] for finding in answer["findings"]}


@pytest.mark.parametrize("scene, found", [("replace", []), ("leak", [("growing", "leak")])])
def test_why_reads_the_folder_of_a_detached_process(scene, found):
    with playing(scene) as process:
        Path("out").mkdir(exist_ok=True)
        for moment in range(12):
            advance(process, 20)
            nmt("baseline", process.pid, "-o", f"out/{moment}.nmt")
        nmt("detach", process.pid)
        answer, text = ask("why", "out"), nmt("why", "out").stdout
        assert ask("rss", process.pid)["tracked"] is False
        assert ask("why", process.pid, "--for", "0")["tracked"] is False
    assert growing(answer) == found
    assert not {"unseen", "fragmented"} & {finding["kind"] for finding in answer["findings"]}
    assert ", now detached, held " in text
    assert ("may only replace memory from before the attach" in text) == (scene == "replace")
    assert "ended" not in text and "at the end" not in text
    assert "it was detached" in nmt("leaks", "out", status=2).stderr


def test_objects_that_are_replaced_do_not_grow_with_the_free_heap():
    """The thread's new blocks come from another arena, so RSS does grow."""
    Path("cache.py").write_text("""import random, threading, time
cache = {i: (bytes(2000), {"a": str(i) * 3}) for i in range(100000)}
def work():
    while True:
        for i in random.sample(range(100000), 40):
            cache[i] = (b"1" * (2000 + i % 2), {"a": str(i) * 3})
        time.sleep(0.005)
threading.Thread(target=work).start()
print("ready", flush=True)
""")
    with started("/usr/bin/python3", "cache.py") as process:
        assert process.stdout.readline() == "ready\n"
        answer = ask("why", process.pid, "--attach", "--for", "3s", "--python", "exact")
    assert "growing" not in {kind for kind, _ in growing(answer)}
