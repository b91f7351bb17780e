"""Parks threads in several ways, prints Python's own account of their stacks, and waits for the
end of its input. With an argument, that many more threads wait too."""
import asyncio
import ctypes
import json
import os
import sys
import threading
import traceback

libc = ctypes.CDLL(None)
never, _ = os.pipe()
stacks = {}
parked = threading.Semaphore(0)


def note(descriptor):
    stacks[threading.get_native_id()] = [
        [frame.name, frame.filename, frame.lineno] for frame in traceback.extract_stack()[-2::-1]]
    parked.release()
    if descriptor == 0:
        print(json.dumps(stacks), flush=True)
    return descriptor


def wait(descriptor=never):
    os.read(note(descriptor), 1)


def by_generator():
    def produce():
        yield wait()
    list(produce())


def by_callback():
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: wait())
    libc.qsort(ctypes.create_string_buffer(2), ctypes.c_size_t(2), ctypes.c_size_t(1), compare)


def by_task():
    async def task():
        wait()
    asyncio.run(task())


def by_recursion(depth=30):
    return by_recursion(depth - 1) if depth > 0 else wait()


more = [wait] * sum(map(int, sys.argv[1:]))
for way in [by_generator, by_callback, by_task, by_recursion, *more]:
    threading.Thread(target=way, daemon=True).start()
    parked.acquire()
wait(0)
os._exit(0)
