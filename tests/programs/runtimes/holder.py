"""Keeps memory of many kinds, and does not free it. The arguments name the leaks to add."""
import base64
import collections
import os
import sys
import threading
import zlib

kept = []


def nested(depth):
    return list(map(nested, [depth - 1]))[0] if depth else bytearray(3_000_000)  # nested


def work():
    kept.append(base64.standard_b64encode(bytes(1_600_000)))  # library
    kept.append(collections.OrderedDict((i, (i,)) for i in range(30_000)))
    kept.append([zlib.compressobj() for _ in range(4)])  # zlib
    kept.append([tuple(range(100)) for _ in range(1000)])
    kept.append({"a" * 900 + str(i) for i in range(1000)})
    kept.append([bytes(200) for _ in range(40_000)])  # objects


def malloc():
    return bytearray(1_500_000)  # malloc


kept.append(nested(14))
kept.append(malloc())
thread = threading.Thread(target=work)
thread.start()
thread.join()
while len(os.listdir("/proc/self/task")) > 1:  # its stack outlasts the join
    os.sched_yield()
if "heap" in sys.argv:
    kept.append([bytearray(10_000) for _ in range(40)])  # heap
if "pool" in sys.argv:
    head = None
    for number in range(200_000):
        head = (head, number, number, number, number, number)  # pool
os._exit(0)
