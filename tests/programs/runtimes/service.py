"""A service with five leaks, driven as programs/why/scenes.c is. The scene "data" uses pandas and
pyarrow, and "plain" the standard library."""
import array
import copy
import os
import sys

import extension

has_data = sys.argv[1] == "data"
if has_data:
    import numpy
    import pandas
    import pyarrow
frames, sessions, tables = {}, {}, []
row = array.array("q", range(10_000))


def load_frame(i):
    frames[i] = pandas.DataFrame({"a": numpy.arange(10_000)}) if has_data else copy.copy(row)  # 1


def remember(i):
    for j in range(200):
        sessions[i, j] = {"user": f"u{i}-{j}"}  # 2


def keep_table():
    tables.append(pyarrow.array(range(12_000)) if has_data else bytearray(96_000))  # 3


def handle(i):
    load_frame(i)
    remember(i)
    keep_table()
    sum([number * i for number in range(3000)])
    extension.digest()  # 4
    for _ in range(50):
        extension.label()  # 5


handle(-1)
print(os.getpid(), flush=True)
for step, _ in enumerate(sys.stdin):
    for request in range(10):
        handle(10 * step + request)
    print("done", flush=True)
os._exit(0)
