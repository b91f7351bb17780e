"""The program of snapshot-2.nmt, which has Python's frames and its sampled pool."""
import os


def keep():
    return bytearray(5_000_000)


# It does not free them at its exit.
objects = [bytes(200) for _ in range(50_000)]
block = keep()
os._exit(0)
