"""nmt.h: every example of docs/api.md, the walker, captures and interned stacks."""
import json
import re
from pathlib import Path

import pytest

from harness import ON_ARM, ROOT, build, detail, functions, nmt, preloaded, run

PAGE = (ROOT / "docs/api.md").read_text()
MORE, COMPLETE, NO_UNWIND_DATA, UNREADABLE_STACK, THREAD_EXITING, NOT_LOADED = range(1, -5, -1)
RAW = {"NMT_AT_EXIT": "raw"}


def find_examples():
    """Each example's language and source, by its section's heading and its number there."""
    for section in PAGE.split("\n## ")[1:]:
        for number, example in enumerate(re.findall(r"```(c|cpp)\n(.*?)```", section, re.S), 1):
            yield f"{section.splitlines()[0]} {number}", example


def names(text):
    return re.findall(r"^\[0x[0-9a-f]+\] (\w+)", text, re.M)


def live_in(category, kind="sites"):
    return sum(site["live_bytes"] for site in detail("out")[kind] if site["category"] == category)


def printed(text):
    return lambda output: output == text


EXAMPLES = dict(find_examples())
# What each prints without the library, and what must hold after it has run with it.
EXPECTED = {
    "Tags 1": ("", lambda _: live_in("page cache") == 1 << 20),
    "Tags 2": ("", lambda _: live_in("index") == 4024),
    "Arenas 1": ("", lambda _: (live_in("parser"), live_in("parser", "arena_sites")) == (
        1 << 20, 4096)),
    "Walking the stack 1": ("not complete\n", printed("starts in the caller\ncomplete\n")),
    "Capturing in a signal handler 1": (
        "no stack: -4\n", lambda output: {"raise", "main", "_start"} <= set(names(output))),
    "Interned stacks 1": ("", lambda output: names(output)[:2] == ["open_session", "main"]),
    "Fibers 1": ("parked\n", printed("parked and listed\n")),
    "Fibers 2": ("not listed\n", printed("listed\n")),
    "Generated code 1": ("", lambda _: [
        site["live_bytes"] for site in detail("out")["sites"]
        if functions(site)[:2] == ["query 7", "main"]] == [1000]),
    "Totals and snapshots 1": ("", lambda output: output == "leaked 1000 bytes\n" and (
        detail("leak.nmt")["total"]["live_bytes"] == 1000)),
}


def test_every_call_has_an_example():
    header = (ROOT / "include/nmt.h").read_text().partition("not for programs to use")[0]
    calls = set(re.findall(r"^static inline .*?(nmt_\w+)\(", header, re.M))
    sources = "".join(source for _, source in EXAMPLES.values())
    assert len(calls) > 20 and {call for call in calls if f"{call}(" not in sources} == set()
    assert EXAMPLES.keys() == EXPECTED.keys() and len(EXAMPLES) == PAGE.count("```c")


@pytest.mark.parametrize("variant", ["optimised", "strict"])
@pytest.mark.parametrize("title", EXAMPLES)
def test_example(title, variant):
    language, source = EXAMPLES[title]
    if ON_ARM and "x86-64" in source:
        pytest.skip("has the code of another processor")
    compiler, standard = ("cc", "-std=c99") if language == "c" else ("c++", "-std=c++11")
    flags = ["-O2"] if variant == "optimised" else [
        standard, "-pedantic", "-O0", "-fno-pie", "-no-pie"]
    Path(f"example.{language}").write_text(source)
    run(compiler, "-g", "-Wall", "-Wextra", "-Werror", *flags, f"-I{ROOT / 'include'}",
        "-o", "example", f"example.{language}")
    untracked, holds = EXPECTED[title]
    assert run("./example").stdout == untracked
    result = preloaded("./example", env=RAW)
    assert holds(result.stdout) and result.stderr == "", result


@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")])
def test_walker_agrees_with_libgcc(compiler, level):
    program = build("programs/api/walks.c", level, compiler=compiler)
    assert int(preloaded(program, env=RAW).stdout) == 4 * 11 * 25


def capture_counts():
    events = json.loads(nmt("statistics", "out", "--format", "json").stdout)["events"]
    return {key.removeprefix("captures_"): count for key, count in events.items()
            if key.startswith("captures_") and count > 0}


@pytest.mark.parametrize("situation, count, end, counted_as", [
    ("plain", 5, COMPLETE, "complete"),
    ("full", 2, MORE, "full"),
    ("bare", NO_UNWIND_DATA, NO_UNWIND_DATA, "no_unwind_data"),
    ("under_bare", 2, NO_UNWIND_DATA, "no_unwind_data"),
    ("unreadable", UNREADABLE_STACK, UNREADABLE_STACK, "unreadable_stack"),
    ("exiting", THREAD_EXITING, THREAD_EXITING, "thread_exiting"),
])
def test_capture_result(situation, count, end, counted_as):
    result = preloaded(build("programs/api/captures.c"), situation, env=RAW)
    assert result.stdout == f"{count} {end}\n"
    assert capture_counts() == {counted_as: 1}


def test_capture_without_the_tracker():
    program = build("programs/api/captures.c")
    for result in run(program), preloaded(program, env={"NMT_LEVEL": "off"}):
        assert result.stdout == f"{NOT_LOADED} {NOT_LOADED}\n"


@pytest.mark.parametrize("seconds", [2, pytest.param(60, marks=pytest.mark.full)])
def test_host_under_sigprof(seconds):
    result = preloaded(build("programs/api/profiled.c"), 5000 * seconds, env=RAW, timeout=900)
    captures, reached = map(int, result.stdout.split())
    counts = capture_counts()
    print(captures, reached, counts)
    # There, the PLT and the vDSO have no unwind data.
    undescribed = counts.get("no_unwind_data", 0) if ON_ARM else 0
    assert reached > 0.9 * captures and reached + undescribed > 0.99 * captures
    assert sum(counts.values()) == captures and counts["complete"] >= reached


def test_interned_stack_prints_the_same_from_anywhere():
    result = preloaded(build("programs/api/interned.c"))
    ids, *texts = result.stdout.split("\n\n")
    whole, cut = ids.split()
    assert [names(text)[:names(text).index("main")] for text in texts] == [
        ["inner"], ["nmt_stack_here", "xmalloc", "inner"], [], ["xmalloc"]]
    assert "has no stack" in result.stderr and "missing/now.nmt" in result.stderr
    assert len(result.stderr.splitlines()) == 5 and result.stderr.count("is not open") == 2

    for target in "now.nmt", "./-", "out":
        assert nmt("stack", target, whole).stdout == texts[0] + "\n"
        report = detail(target)
        assert report["sites"] == report["mmap_sites"] == report["arena_sites"] == []
    assert re.fullmatch(
        rf"Stack {whole}:\n.*_start.*\n\nStack {cut}:\n[^\n]* xmalloc[^\n]*\n\[stack truncated]\n",
        nmt("stack", "out", whole, cut, "--no-inlined").stdout, re.S)
    stacks = json.loads(nmt("stack", "out", cut, whole, "--format=json").stdout)["stacks"]
    assert [(stack["id"], stack["truncated_by"], functions(stack)[:2]) for stack in stacks] == [
        (int(cut), "depth", ["nmt_stack_here", "xmalloc"]), (int(whole), None, ["inner", "main"])]


@pytest.mark.parametrize("word, message", [
    ("0", "not the id"), ("1x", "not the id"), ("4294967296", "not the id"), ("999", "no stack 999")
])
def test_bad_id(word, message):
    preloaded("true", env=RAW)
    result = nmt("stack", "out", word, status=2)
    assert message in result.stderr and result.stdout == ""
