"""The goroutine behind a cgo call, against Go's own account of it."""
import os

import pytest

from goroutines import check_stacks, tracked
from harness import TESTS, detail, functions, nmt, note_codes, run
from languages import GOS, build_go, lines, written_in_go

STRINGS = TESTS / "programs/runtimes/cgo_strings.go"


@pytest.mark.parametrize("flag", ["-ldflags=", "-ldflags=-w", "-ldflags=-s -w", "-buildmode=pie",
                                  "-buildmode=c-shared"])
@pytest.mark.parametrize("go", GOS)
def test_stacks_equal_those_of_go(go, flag):
    program = build_go(go, flag)
    if "buildmode" in flag:
        run("strip", program)
    check_stacks(program, is_library="shared" in flag)


@pytest.mark.parametrize("go", GOS)
def test_a_stripped_program_names_the_line_that_leaks(go):
    _, report = tracked(build_go(go, "-ldflags=-s -w", source=STRINGS))
    [site, *_] = report["sites"]
    assert (site["live_bytes"], site["live_blocks"]) == (5000 * 4001, 5000)
    assert written_in_go(lines(site, "go")) == [["main.leaky", str(STRINGS), 13],
                                                ["main.main", str(STRINGS), 19]]
    assert "runtime.asmcgocall" in functions(site)


@pytest.mark.parametrize("go", GOS)
def test_a_stack_lacks_no_frame_unless_it_is_cut_at_a_fault(go):
    tracked(build_go(go, source=TESTS / "programs/runtimes/cgo_faults.go"))
    sites = detail("out", "--show-hidden", "--filter", "keep")["sites"]
    beyond = [(functions(site)[functions(site).index("runtime.sigpanic") + 1:][:3],
               site["truncated_by"]) for site in sites]
    cut = [], "runtime_unknown_frame"
    whole = ["main.afterCall", "main.first", "main.main"], None
    assert sorted(beyond) == [cut, whole if os.uname().machine == "x86_64" else cut]


@pytest.mark.parametrize("go", GOS[:1])
def test_an_edit_that_renames_the_stubs_passes_the_gate(go, tmp_path):
    source, stubs = tmp_path / "edited.go", set()
    for output in "before", "after":
        source.write_text(f"{STRINGS.read_text()}// {output}\n")
        nmt("run", "--quiet", "-o", output, "--", build_go(go, source=source))
        stubs.add(functions(detail(output, "--show-hidden")["sites"][0])[0])
    assert len(stubs) == 2
    nmt("diff", "before", "after", "--fail-over", "1MB")


@pytest.mark.parametrize("go", GOS)
def test_native_frames_with_symbols_gain_no_calls(go):
    """They would no longer match those in a stored baseline."""
    _, report = tracked(build_go(go, "-ldflags=-w", source=STRINGS))
    frames = [frame for site in report["mmap_sites"] for frame in site["frames"]
              if frame["function"] and frame["function"].startswith("runtime.")]
    assert len(frames) > 20 and not any(frame["inlined"] for frame in frames)


def test_an_unknown_runtime_keeps_its_native_frames(tmp_path):
    (tmp_path / "other.c").write_text("""#include <stdlib.h>
        void *_cgo_topofstack(void) { return malloc(50000); }
        int main(void) { return _cgo_topofstack() == NULL; }""")
    run("gcc", "-rdynamic", "-o", tmp_path / "other", tmp_path / "other.c")
    _, report = tracked(tmp_path / "other")
    [site, *_] = report["sites"]
    assert functions(site)[:2] == ["_cgo_topofstack", "main"] and lines(site, "go") == []
    assert "unknown_runtime" in note_codes(report)
