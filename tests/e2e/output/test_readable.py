"""Trees of callers, short names, short stacks and fitting units."""
import re

import pytest

from harness import build, detail, nmt, run

FLAGS = ("-O0",)


@pytest.fixture
def out():
    nmt("run", "-o", "out", "--", build("programs/owners/callers.c", *FLAGS))
    return "out"


def tree(*arguments):
    text = nmt(*arguments, "--tree", "--scale", "B").stdout
    heap = text.split("Heap by caller:\n\n")[1].split("\n\n")[0]
    return re.sub(r"\(\) (at|in) \S+", "", heap).splitlines()


def test_a_tree_counts_each_block_once(out):
    assert tree("detail", out) == [
        "7040B #7  main",
        "  4000B #1  right",
        "    4000B #1  keep",
        "  3000B #2  left",
        "    3000B #2  keep",
        "  40B #4  recurse",
        "    40B #4  keep",
        "500B #1  [stack truncated]",
        "  500B #1  recurse",
        "    500B #1  keep"]
    assert re.search(r"by caller:\n\n1024KB #1  main\(\) at callers.c:\d+\n",
                     nmt("detail", out, "--tree").stdout)


def test_a_tree_says_what_it_leaves_out(out):
    assert tree("detail", out, "--top", 1, "--frames", 2) == [
        "7040B #7  main",
        "  4000B #1  right",
        "    4000B #1  (1 call omitted)",
        "  3040B #6  (2 calls omitted)",
        "500B #1  (1 call omitted)"]
    for flags in ["--format", "json"], ["--group", "owner"]:
        assert "with --tree" in nmt("detail", out, "--tree", *flags, status=2).stderr


def test_the_tree_of_a_diff_follows_what_changed(out):
    nmt("run", "-o", "more", "--", build("programs/owners/callers.c", *FLAGS), "more")
    assert tree("diff", out, "more")[:4] == [
        "7540B +500B #7  main",
        "  4500B +500B #1  right",
        "    4500B +500B #1  keep",
        "  3040B #6  (2 calls omitted)"]
    nmt("diff", out, "more", "--tree", "--fail-over", 100, status=1)


def test_top_is_that_many_stacks_of_any_kind(out):
    text = nmt("detail", out, "--top", 5, "--scale", "auto").stdout
    assert re.findall(r"(\S+) type=callers", text) == [
        "(malloc=3.9KB", "(malloc=2.0KB", "(malloc=1000B", "(malloc=500B", "committed=1.0MB"]
    assert "Virtual memory map" not in text and "(4 smaller sites omitted, holding 40B #4)" in text
    assert re.search(r"\n\n(\[0x.*\n){10}\[\d+ more\]\n", text)


def test_names_are_short_unless_asked_for_and_frames_count_inlined_calls():
    nmt("run", "-o", "out", "--", build("programs/owners/spread.cc", "-O2", compiler="c++"))
    text = nmt("detail", "out").stdout
    assert "shop::History<>::record(int, shop::Row const&)" in text and "char_traits" not in text
    assert "shop::History<int>::record(" in nmt("detail", "out", "--full-names").stdout
    for pattern in "History<>::record(int", "History<int>::record":
        assert detail("out", "--filter", pattern)["total"]["live_blocks"] == 400
    runs = re.findall(r"(?:^\[0x.*\n)+", nmt("detail", "out", "--frames", 2).stdout, re.M)
    assert max(lines.count("\n") for lines in runs) == 2
    assert detail("out", "--frames", 1) == detail("out")
    assert "--frames" in nmt("detail", "out", "--frames", 0, status=2).stderr


def test_notes_on_names_come_last_and_merged():
    run("strip", "-o", "bare", build("programs/owners/spread.cc", "-O2", compiler="c++"))
    run("cp", "bare", "bare2")
    nmt("run", "-o", "out", "--", "sh", "-c", "./bare; exec ./bare2")
    text = nmt("detail", "out").stdout
    assert text.count("has no symbols") == 1 and "stubs" not in text
    assert re.search(r"\nNote: .* has no symbols.* The same goes for .*bare2.*\.\n$", text)
