"""NMT_LIMIT, on the total, a library and a tag."""
import os
import signal

import pytest

from harness import LIBRARY, build, detail, held_by, nmt, preloaded, run


def limits_c():
    return build("programs/limits.c", "-lz")


def limited(limit, *command, **options):
    return nmt("run", "-o", "out", "--limit", limit, "--", *command, **options)


@pytest.mark.parametrize("way", ["malloc", "calloc", "memalign", "posix_memalign", "threads"])
def test_oom_fails_the_allocation_that_would_pass_the_total(way):
    assert limited("1M:oom", limits_c(), way).stdout == "10 full\n"
    assert held_by(detail("out"), "one_block") == (1_000_000, 10)


def test_refused_realloc_keeps_its_block():
    assert limited("1M:oom", limits_c(), "realloc").stdout == "10 more\n"
    assert detail("out")["total"]["peak_bytes"] == 1_000_000


@pytest.mark.parametrize("limit", ["my cache:500k:oom", " 1G , My Cache : 0.5 MiB : OOM\r"])
def test_limit_on_a_tag_leaves_the_rest_alone(limit):
    assert limited(limit, limits_c()).stdout == "5 more\n"


@pytest.mark.parametrize("library", ["libz", "libz.so", "libz.so.1"])
def test_limit_on_a_library_leaves_the_rest_alone(library):
    assert limited(f"{library}:1M:oom", limits_c(), "zlib").stdout == "3 more\n"


def test_limit_that_names_nothing_does_nothing():
    assert limited("lib:1k:oom,my:1k:oom", limits_c(), "zlib").stdout == "100 more\n"


@pytest.mark.parametrize("flags", [(), ("-ljemalloc",), ("-l:libtcmalloc_minimal.so.4",)], ids=str)
def test_oom_in_cxx_throws_bad_alloc(flags):
    result = limited("cache:1M:oom", build("programs/limits.cc", *flags))
    assert result.stdout.splitlines() == ["bad_alloc after 10", "bad_alloc after 0", "nothrow null",
                                          "handler made room", "untagged is free"]


@pytest.mark.parametrize("limit", ["1M", "1M:fatal", "my cache:1M:fatal"])
def test_fatal_writes_a_report_and_aborts(limit):
    result = preloaded(limits_c(), env={"NMT_LIMIT": limit}, status=-signal.SIGABRT)
    assert f"100000 bytes passed the limit '{limit}'" in result.stderr and result.stdout == ""
    assert held_by(detail("out"), "one_block") == (1_100_000, 11)


def test_fatal_in_cxx_under_nmt_run():
    limited("cache:1M:fatal", build("programs/limits.cc"), status=128 + signal.SIGABRT)
    categories = {entry["name"]: entry for entry in detail("out")["categories"]}
    assert categories["cache"]["live_bytes"] == 1_100_000


@pytest.mark.parametrize("limit", ["lots", "0", "1M:soft", ":1M", "1M,", "1M,2M", "a:1M,A:2M",
                                   "a:oom", ",".join(f"t{i}:1M" for i in range(17))])
def test_wrong_limit_is_named(limit):
    assert "[CATEGORY:]SIZE[:oom|:fatal]" in limited(limit, "true", status=125).stderr
    result = preloaded(limits_c(), env={"NMT_LIMIT": limit})
    assert "NMT_LIMIT" in result.stderr and result.stdout == "100 more\n"


@pytest.mark.parametrize("limit", ["1M:oom", "1M:fatal", "limit_races:1M:oom,2M:fatal"])
def test_a_request_that_fails_costs_other_threads_nothing(limit):
    assert limited(limit, build("programs/limit_races.c"), "greedy").stdout == "0 failed\n"


@pytest.mark.parametrize("way", ["exit", "_exit", "allocate"])
def test_other_threads_wait_for_the_abort(way):
    os.mkfifo("loop")
    result = run("sh", "-c", 'exec env "$@" 2<>loop <loop', "sh", f"LD_PRELOAD={LIBRARY}",
                 "NMT_LIMIT=1M", "NMT_OUTPUT=out", build("programs/limit_races.c"), way,
                 status=-signal.SIGABRT)
    assert result.stdout == ""
    assert held_by(detail("out"), "pass_limit") == (2 << 20, 1)
