"""Tags and arenas in C and C++, at each level."""
from pathlib import Path

import pytest

from harness import build, detail, functions, nmt, preloaded, run

KB = 1 << 10
SOURCES = ["programs/tags.c", "programs/tags.cc"]


def figures(report, part):
    return {category["name"]: (category["usage"][part]["live_bytes"],
                               category["usage"][part]["live_blocks"])
            for category in report["categories"]}


def check_categories(report):
    heap = figures(report, "malloc")
    assert (heap["outer"], heap["inner"]) == ((400 * KB, 2), (200 * KB, 1))
    assert heap["tags"][0] >= 500 * KB and heap["pool"] == (0, 0)
    assert figures(report, "arena_malloc")["pool"] == (1024 * KB, 1)
    assert figures(report, "arena_blocks")["pool"] == (2500 * 16, 2500)
    assert report["total"]["live_bytes"] == sum(size for size, _ in heap.values()) + 1024 * KB


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("flags", [(), ("-ljemalloc",)], ids=str)
def test_tags_and_arenas(source, flags):
    assert preloaded(build(source, *flags)).stdout == "done\n"
    report = detail("out")
    check_categories(report)
    assert all("take_blocks" in functions(site)[0] for site in report["arena_sites"])
    assert sum(site["allocated_blocks"] for site in report["arena_sites"]) == 10_000


@pytest.mark.parametrize("source", SOURCES)
def test_the_program_runs_without_the_library(source):
    assert run(build(source)).stdout == "done\n"


def test_sampling_leaves_arena_blocks_and_large_blocks_exact():
    preloaded(build(SOURCES[0]), env={"NMT_SAMPLE": "64K"})
    check_categories(detail("out"))


def test_a_child_keeps_its_tag_and_starts_with_an_empty_arena():
    preloaded(build(SOURCES[0]), "fork")
    report = detail("out")
    assert figures(report, "malloc")["forked"] == (700 * KB, 1)
    assert figures(report, "arena_blocks")["pool"] == (2503 * 16, 2503)


@pytest.mark.parametrize("source", SOURCES)
def test_the_summary_level_keeps_categories_and_no_stacks(source):
    nmt("run", "-o", "out", "--level", "summary", "--", build(source))
    report = detail("out")
    check_categories(report)
    assert not any(site["frames"] for site in report["sites"] + report["arena_sites"])


@pytest.mark.parametrize("source", SOURCES)
def test_off_only_forwards(source):
    result = preloaded(build(source), "fork", env={"NMT_LEVEL": "off", "NMT_LIMIT": "1K"})
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert [path.name for path in Path().rglob("*")] == ["ledgers"]


def test_off_under_nmt_run():
    result = nmt("run", "-o", "out", "--level", "off", "--", build(SOURCES[0]), "fork")
    assert result.stdout == "done\n"
    assert not list(Path("ledgers").iterdir()) and not list(Path().glob("out/*"))


def test_off_does_not_search_the_loaded_objects_for_each_new_of_a_plugin():
    plugin = build("programs/string_plugin.cc", "-shared", "-fPIC")
    result = preloaded(build("programs/searching_host.c", "-rdynamic"), plugin, plugin,
                       env={"NMT_LEVEL": "off"})
    (calls, searches), (calls_again, searches_again) = [
        map(int, line.split()) for line in result.stdout.splitlines()]
    assert calls == calls_again == 1000 and 0 < searches < 20
    assert 0 < searches_again < 20, "an unload makes it ask again"
