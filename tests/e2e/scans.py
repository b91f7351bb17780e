"""For tests of leak scans: their programs, and what they report."""
import contextlib
import json

from harness import build, nmt, run
from processes import started, tracked

# What each scene of losses.c loses, as `lost` gives it.
LOSSES = {
    "shapes": (100 + 300 + 2**20, 3, 900 + 300, 10),
    "freed": (12000, 12, 0, 0),
    "last": (20008, 1, 0, 0),
    "boundary": (8192, 1, 0, 0),
    "dead_frame": (700, 1, 0, 0),
    "ended_thread": (700, 1, 0, 0),
    "signal_stacks": (90000, 3, 0, 0),
}


def program(name, *flags):
    return build(f"programs/leaks/{name}.c", *flags)


def leaks(target, *flags, status=1):
    return json.loads(nmt("leaks", target, "--format", "json", *flags, status=status).stdout)


def lost(figures):
    """Direct bytes and blocks, then indirect ones."""
    return tuple(figures[f"{kind}_{unit}"]
                 for kind in ("lost", "indirect") for unit in ("bytes", "blocks"))


@contextlib.contextmanager
def waiting(*command, **options):
    with started(*tracked("bare", *command), **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def at_exit(*command, way="run", status=1, **options):
    run(*tracked(way, *command), env={"NMT_AT_EXIT": "leaks"}, **options)
    return leaks("out", status=status)
