"""Allocates under a seccomp filter. usage: confined.py allow|kill old|new|threaded

The filter allows every call, or kills for an rt_sigprocmask that names no operation."""
import ctypes
import mmap
import os
import struct
import sys
import threading

LOAD, JUMP_IF_EQUAL, RETURN, ALLOW, KILL = 0x20, 0x15, 6, 0x7FFF0000, 0x80000000
SIGPROCMASK, SET_SECCOMP, NO_NEW_PRIVILEGES = 14, 22, 38
FILTERS = {"allow": [(RETURN, 0, 0, ALLOW)],
           "kill": [(LOAD, 0, 0, 0), (JUMP_IF_EQUAL, 0, 3, SIGPROCMASK), (LOAD, 0, 0, 16),
                    (JUMP_IF_EQUAL, 0, 1, 0xFFFFFFFF), (RETURN, 0, 0, KILL), (RETURN, 0, 0, ALLOW)]}
kept = []


def confine(steps):
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0
    assert prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0


def old(size):
    kept.append(bytearray(size))


def threaded(size):
    thread = threading.Thread(target=old, args=[size])
    thread.start()
    thread.join()


old(1000)
confine(FILTERS[sys.argv[1]])
mmap.mmap(-1, 64 << 20).close()
exec("def new(size):\n" + "    size += 1\n" * 9000 + "    kept.append(bytearray(size))")
globals()[sys.argv[2]](50_000_000)
os._exit(0)
