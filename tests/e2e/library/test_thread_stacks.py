"""A thread's stack is listed where glibc says that it is."""
import pytest

from harness import build, detail, preloaded

PAGE, MB = 4096, 1 << 20


@pytest.mark.parametrize("ended, wanted", [(MB, MB), (3 * MB, MB), (8 * MB, MB), (MB, 2 * MB),
                                           (250_000, 100_000), (MB, 100_000)])
def test_a_stack_that_glibc_reuses_has_its_real_size(ended, wanted):
    start, end = map(int, preloaded(build("programs/reused_stack.c"), ended, wanted).stdout.split())
    stacks = [(region["start"], region["end"], region["committed"])
              for region in detail("out")["regions"] if region["kind"] == "stack"]
    assert stacks == [(start - PAGE, start, False), (start, end + -end % PAGE, True)]
