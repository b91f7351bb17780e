"""A thread that leaves the allocator without returning goes on being counted."""
import pytest

from harness import build, detail, held_by, note_codes, preloaded

RAW = {"NMT_AT_EXIT": "raw"}
ABANDONED, MISSED = "abandoned_call", "missed_allocations"


@pytest.mark.parametrize("way, flags", [
    ("longjmp", {ABANDONED}),
    ("cancel", {ABANDONED}),
    ("exception", {ABANDONED, MISSED}),  # the exception itself is allocated in mid-call
    ("handler", {MISSED}),
    ("fiber", {ABANDONED}),
    ("calloc", set()),
])
def test_counting_goes_on_and_only_a_real_gap_is_flagged(way, flags):
    allocator = build("programs/unseen/trapdoor.c", "-shared", "-fPIC", "-fno-builtin")
    preloaded(build("programs/unseen/abandon.cc", allocator), way, env=RAW)
    assert held_by(detail("out"), "keep") == (1_000_000, 1000)
    assert set(note_codes(detail("out"))) & {ABANDONED, MISSED} == flags


def test_a_jump_from_any_instruction_loses_no_later_block():
    preloaded(build("programs/unseen/timeouts.c"), env=RAW)
    assert held_by(detail("out"), "keep") == (1_000_000, 1000)
    assert MISSED not in note_codes(detail("out"))
