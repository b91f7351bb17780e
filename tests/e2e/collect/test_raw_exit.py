"""A program that ends by a system call of its own, as Go does, has exited."""
import json
from pathlib import Path

import pytest

from harness import TESTS, build, detail, functions, held_by, nmt, note_codes, run
from processes import both_ways, ledgers, tracked


def raw_exit():
    return build("programs/processes/raw_exit.c", "-rdynamic")


def ends():
    return [(process["state"], process["exit_status"]) for process in detail("out")["processes"]]


def lost():
    report = json.loads(nmt("leaks", "out", "--format", "json", status=1).stdout)
    return {functions(site)[0]: site["lost_blocks"] for site in report["sites"]}


@both_ways
@pytest.mark.parametrize("how", ["syscall", "go"])
def test_is_scanned_and_reported(way, how):
    run(*tracked(way, raw_exit(), how), env={"NMT_AT_EXIT": "leaks"}, status=3)
    assert ends() == [("exited", 3)] and ledgers() == []
    # A register may still hold the last block.
    assert lost()["leak_here"] >= 9
    assert "uncounted_children" not in note_codes(detail("out"))


@pytest.mark.parametrize("way, at_exit", [("bare", "report"), ("bare", "leaks"), ("run", "leaks")])
@pytest.mark.parametrize("how", ["_exit", "syscall", "go"])
def test_no_other_thread_runs_on(way, at_exit, how):
    result = run(*tracked(way, raw_exit(), "threads", how), env={"NMT_AT_EXIT": at_exit}, status=3)
    assert result.stdout == "" and ends() == [("exited", 3)]
    assert held_by(detail("out"), "outlive") == (8 * 77, 8)
    if at_exit == "leaks":
        assert lost()["leak_here"] >= 9 and lost().get("outlive", 0) == 0


@pytest.mark.parametrize("at_exit", ["report", "leaks"])
def test_a_c_program_gets_no_signal_as_it_exits(at_exit):
    run(*tracked("bare", build("programs/harm/small_signal_stack.c")),
        env={"NMT_AT_EXIT": at_exit}, status=3)
    assert ends() == [("exited", 3)]


@both_ways
@pytest.mark.parametrize("child", ["child", "orphan"])
def test_the_children_of_go_pass_no_gate(way, child):
    run(*tracked(way, raw_exit(), child, "go"), status=3)
    assert "uncounted_children" in note_codes(detail("out"))
    nmt("diff", "out", "out", "--fail-over", "1G", status=2)


@pytest.mark.parametrize("at_exit", ["report", "raw"])
def test_nmt_run_knows_of_an_exit_that_the_library_cannot_see(at_exit):
    run(*tracked("run", raw_exit(), "instruction"), env={"NMT_AT_EXIT": at_exit}, status=3)
    assert ends() == [("exited", 3)] and ledgers() == []
    assert held_by(detail("out"), "leak_here") == (10000, 10)


@pytest.mark.full
@both_ways
@pytest.mark.parametrize("flags", [[], ["-buildmode=pie", "-ldflags=-w"]])
def test_go(way, flags, tmp_path_factory):
    run("go", "build", *flags, "-o", "program", TESTS / "programs/processes/cgo_exit.go",
        env={"GOCACHE": tmp_path_factory.getbasetemp() / "go"}, timeout=600)
    for arguments, status in [([], 0), (["exit"], 3)]:
        run(*tracked(way, Path("program").resolve(), *arguments), env={"NMT_AT_EXIT": "leaks"},
            status=status)
        assert ends() == [("exited", status), ("exited", 0)]
        assert held_by(detail("out"), "keep_here") == (2000, 1)
        assert lost()["lose_here"] >= 9 and lost()["keep_here"] == 0
        assert "uncounted_children" in note_codes(detail("out"))
