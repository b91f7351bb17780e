"""Mallocs blocks, each of a size of its own, at the ends of seeded chains of calls of every kind,
and prints each size with Python's own stack there. usage: stacks.py SEED COUNT"""
import asyncio
import ctypes
import functools
import itertools
import json
import os
import random
import sys
import threading
import traceback

FIRST_SIZE = 1_000_001
libc = ctypes.CDLL(None)
sizes = itertools.count(FIRST_SIZE)
draw = random.Random(int(sys.argv[1]))
seen = {}


def stack():
    return [[frame.f_code.co_name, frame.f_code.co_filename, line]
            for frame, line in traceback.walk_stack(sys._getframe(1))]


def allocate():
    size = next(sizes)
    seen[size] = stack() if libc.malloc(size) else None


def go(left):
    if left == 0:
        return allocate()
    return draw.choice(WAYS)(left - 1)


def by_generator(left):
    def inner():
        yield go(left)

    def outer():
        yield from inner()
    return list(outer())


def by_coroutine(left):
    async def inner():
        await asyncio.sleep(0)
        return go(left)

    async def outer():
        return await asyncio.gather(inner())
    return by_thread(left, lambda _: asyncio.run(outer()))


def by_thread(left, target=go):
    thread = threading.Thread(target=target, args=(left,))
    thread.start()
    thread.join()


def by_callback(left):
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare(lambda *_: go(left) and 0 or 0))


def by_builtin(left):
    return sorted([left], key=functools.partial(go))


class Made:
    def __init__(self, left):
        go(left)


def by_constructor(left):
    return Made(left)


def by_handler(left):
    try:
        raise KeyError
    except KeyError:
        return [go(
            left
        ) for _ in "x"]


def by_new_code(left):
    """Its code objects die at once, and the next ones take their addresses."""
    name = draw.choice(["plain", "größe", "名前", "𐐀"]) + str(draw.randrange(1000))
    names = {"go": go}
    gap = "    x = 1\n" * draw.randrange(3) + "\n" * draw.randrange(400)
    exec(compile(f"def {name}(left):\n{gap}    go(left)", f"<{name}>", "exec"), names)
    names.pop(name)(left)


WAYS = [by_generator, by_coroutine, by_thread, by_callback, by_builtin, by_constructor, by_handler,
        by_new_code, by_new_code]


def main():
    for _ in range(int(sys.argv[2])):
        go(draw.randrange(5))
    exec(compile("x = 1\n" * 3000 + "go(0)\n" * 3, "<long>", "exec"), {"go": go})


main()
if os.fork() == 0:
    seen.clear()
    main()
else:
    os.wait()
print(json.dumps(seen))
