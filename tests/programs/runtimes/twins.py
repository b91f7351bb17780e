"""Mallocs blocks one right after the other, from stacks that differ as little as can be. Prints
each size with Python's own stack there."""
import ctypes
import json
import sys
import traceback
import types

FIRST_SIZE = 1_000_001
malloc = ctypes.CDLL(None).malloc
stacks = []


def note(size):
    stacks.append([[frame.f_code.co_name, frame.f_code.co_filename, line]
                   for frame, line in traceback.walk_stack(sys._getframe(1))])


def leaf(act, size):
    act(size)


def recurse(act, size, left):
    return recurse(act, size, left - 1) if left else leaf(act, size)


def main(act):
    sizes = iter(range(FIRST_SIZE, 2 * FIRST_SIZE))
    leaf(act, next(sizes))
    leaf(act, next(sizes))
    for depth in (0, 0, 1, 2, 1, 0):
        recurse(act, next(sizes), depth)
    for name in "abcdef":  # each takes the address of the one before
        types.FunctionType(leaf.__code__.replace(co_name=name), {})(act, next(sizes))


for act in (malloc, note):
    main(act)
print(json.dumps(dict(enumerate(stacks, FIRST_SIZE))))
