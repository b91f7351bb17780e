"""Go on aarch64. test_arm64_runtimes.py builds the programs, and runs this in its machine."""
import json
import os
from pathlib import Path

import pytest

from goroutines import check_stacks, check_waiter
from harness import detail, functions, held_by, run
from processes import tracked

PROGRAMS = Path(os.environ["GO_PROGRAMS"])


def programs(pattern):
    return pytest.mark.parametrize("name", sorted(path.name for path in PROGRAMS.glob(pattern)))


@programs("stacks*")
def test_stacks_equal_those_of_go(name):
    check_stacks(PROGRAMS / name, is_library=name.endswith(".so"))


@programs("stacks*[!o]")
def test_a_goroutine_that_waits_in_c(name):
    check_waiter(PROGRAMS / name)


@programs("faults*")
def test_a_stack_is_cut_at_a_fault_that_became_a_panic(name):
    run(*tracked("run", PROGRAMS / name))
    sites = detail("out", "--show-hidden", "--filter", "keep")["sites"]

    assert [(functions(site)[-1], site["truncated_by"]) for site in sites] == [
        ("runtime.sigpanic", "runtime_unknown_frame")] * 2


@programs("exit*")
@pytest.mark.parametrize("arguments, status", [([], 0), (["exit"], 3)])
def test_the_exit_is_followed(name, arguments, status):
    run(*tracked("bare", PROGRAMS / name, *arguments), env={"NMT_AT_EXIT": "leaks"}, status=status)
    report = detail("out")
    lost = {functions(site)[0]: site["lost_blocks"] for site in json.loads(
        run("nmt", "leaks", "out", "--format", "json", status=1).stdout)["sites"]}

    assert [(process["state"], process["exit_status"]) for process in report["processes"]] == [
        ("exited", status), ("exited", 0)]
    assert held_by(report, "keep_here") == (2000, 1)
    assert lost["lose_here"] >= 9 and lost["keep_here"] == 0
