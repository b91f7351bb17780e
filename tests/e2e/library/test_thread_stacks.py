"""A thread's stack is listed where glibc says that it is."""
import resource

import pytest

from harness import ON_ARM, build, detail, preloaded

PAGE, MB = resource.getpagesize(), 1 << 20
GUARD, SMALL = (64 << 10, 200_000) if ON_ARM else (PAGE, 100_000)


@pytest.mark.parametrize("ended, wanted", [(MB, MB), (3 * MB, MB), (8 * MB, MB), (MB, 2 * MB),
                                           (2 * SMALL + 50_000, SMALL), (MB, SMALL)])
def test_a_stack_that_glibc_reuses_has_its_real_size(ended, wanted):
    start, end = map(int, preloaded(build("programs/reused_stack.c"), ended, wanted).stdout.split())
    stacks = [(region["start"], region["end"], region["committed"])
              for region in detail("out")["regions"] if region["kind"] == "stack"]
    assert stacks == [(start - GUARD, start, False), (start, end + -end % PAGE, True)]
