"""Keeps small objects, which Python takes from its own pool. It is driven as scenes.c is."""
import os
import sys


class Session:
    __slots__ = ("user", "previous")


head = None
print(os.getpid(), flush=True)
for step, _ in enumerate(sys.stdin):
    for i in range(20_000):
        session = Session()
        session.user, session.previous, head = f"user-{step}-{i:080}", head, session
    print("done", flush=True)
os._exit(0)
