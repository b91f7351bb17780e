"""Every process gets its report, or else the sum says how many are missing and no gate passes."""
import os
from pathlib import Path

import pytest

from harness import build, detail, nmt, note_codes, run
from processes import both_ways, family, tracked


def crowd():
    return build("programs/processes/crowd.c")


def missing(target="out"):
    return sum(int(note["text"].split()[-1]) for note in detail(target)["notes"]
               if note["code"] == "missing_reports")


def remove_reports(pids):
    for pid in pids:
        for file in Path("out").glob(f"*-{pid}-*"):
            file.unlink()


@both_ways
@pytest.mark.parametrize("kind", ["fork", "vfork", "spawn", "fork-exec", "kill"])
def test_a_child_with_no_report_is_counted(way, kind):
    run(*tracked(way, family(), kind))
    assert missing() == 0
    nmt("baseline", "out", "-o", "whole.nmt")
    remove_reports([detail("out")["processes"][-1]["pid"]])
    assert missing() == 1
    nmt("baseline", "out", "-o", "part.nmt")
    assert missing("part.nmt") == 1
    nmt("diff", "whole.nmt", "whole.nmt", "--fail-over", "1G")
    nmt("diff", "whole.nmt", "out", "--fail-over", "1G", status=2)


def test_grandchildren_do_not_stand_in_for_their_parent():
    run(*tracked("run", "sh", "-c", f"{crowd()} queue 5; true"))
    remove_reports([detail("out")["processes"][1]["pid"]])
    assert missing() == 1


def test_a_child_that_leaves_the_run_is_not_expected():
    run(*tracked("bare", "bash", "-c", f"NMT_OUTPUT=other {family()}; true"))
    assert "untracked_children" in note_codes(detail("out")) and missing() == 0


@both_ways
def test_what_a_child_hid_before_its_exec_is_kept(way):
    static = build("programs/processes/family.c", "-static")
    run(*tracked(way, build("programs/processes/prelude.c"), static, family()))
    assert "untracked_children" in note_codes(detail("out"))


def test_a_program_that_refuses_the_preload_starts_without_it():
    program = build("programs/processes/prelude.c", compiler="musl-gcc")
    result = nmt("run", "--", program, "/usr/bin/env", "/bin/true")
    assert f"PATH={os.environ['PATH']}" in result.stdout and "libnmt.so" not in result.stdout
    assert "runs untracked" in result.stderr
