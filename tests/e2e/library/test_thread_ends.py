"""What the library does when threads end: their stacks, and their states."""
import json

import pytest

from harness import build, detail, functions, held_by, nmt, preloaded, run

WAYS = ["join", "tryjoin", "timedjoin", "clockjoin", "detach_late", "thrd_join", "thrd_detach",
        "created_detached", "detached_exits", "detaches_itself", "detach_early",
        "detached_cancelled"]
UNJOINED = ["keep_after_failed_join", "keep_c11", "keep_exited", "keep_returned"]
PROGRAM = "programs/unseen/thread_ends.c"


def stack_creators(report):
    creators = [functions(site)[0] for site in report["mmap_sites"]
                if site["kind"] == "stack" and site["reserved_bytes"] > 0]
    guards = [region for region in report["regions"]
              if region["kind"] == "stack" and not region["committed"]]
    assert len(guards) == len(creators)
    return sorted(creators)


@pytest.mark.parametrize("way", WAYS)
def test_a_stack_is_counted_until_its_thread_is_joined_or_detached(way):
    preloaded(build(PROGRAM), WAYS.index(way))
    assert stack_creators(detail("out")) == UNJOINED


def test_a_detached_thread_has_its_stack_while_it_runs():
    preloaded(build(PROGRAM), len(WAYS))
    assert stack_creators(detail("out")) == sorted([*UNJOINED, "keep_running_detached"])


def test_the_host_has_every_key_and_ends_are_still_seen():
    command = (build(PROGRAM), WAYS.index("created_detached"), "keys")
    assert preloaded(*command).stdout == run(*command).stdout == "1024\n"
    report = detail("out")
    assert stack_creators(report) == UNJOINED
    assert "dropped_mappings" not in [note["code"] for note in report["notes"]]


def test_states_are_reused_under_seccomp():
    nmt("run", "-o", "out", "--", build("programs/unseen/confined_churn.c"))
    assert held_by(detail("out"), "leak_here") == (20_000, 2000)
    statistics = json.loads(nmt("statistics", "out", "--format", "json").stdout)
    assert statistics["tables"]["counter_sets"] <= 16
