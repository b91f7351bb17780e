"""Programs with one planted line among decoys, from tests/programs/why."""
import contextlib
import time
from pathlib import Path

from harness import TESTS, build, nmt
from processes import started, tracked

SOURCES = {"history": "containers.cc", "doubles": "containers.cc", "sessions": "sessions.rs"}


def program_of(scene):
    return build(f"programs/why/{SOURCES.get(scene, 'scenes.c')}")


def planted(scene):
    """The file's name and the line that are marked with the scene."""
    path = TESTS / "programs/why" / SOURCES.get(scene, "scenes.c")
    [line] = [number for number, text in enumerate(path.read_text().splitlines(), 1)
              if text.endswith((f"/* {scene} */", f"// {scene}"))]
    return path.name, line


@contextlib.contextmanager
def playing(scene, *period, program=None, milliseconds=0, **options):
    """Yields the process once its decoys are in place. It goes on until the block ends."""
    command = tracked("bare", *(program or [program_of(scene)]), scene, milliseconds, *period)
    with started(*command, **options) as process:
        assert int(process.stdout.readline()) == process.pid
        yield process


def advance(process, steps=1):
    """Ten ticks a step, in a scene that was started with a time of -1."""
    for _ in range(steps):
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"


def take_steps(process, steps, minutes=None):
    """Leaves a snapshot in ./out before each step. They are dated by a set clock, a minute apart
    or at the given minutes, so no stall of the machine can bend the series."""
    minutes = minutes or range(steps)
    clock = build("programs/live/set_clock.c", "-shared", "-fPIC")
    start = int(time.time()) - 60 * (minutes[-1] + 1)
    Path("out").mkdir(exist_ok=True)
    for step in range(steps):
        nmt("baseline", process.pid, "-o", f"out/{step}.nmt",
            env={"LD_PRELOAD": clock, "CLOCK_SECONDS": start + 60 * minutes[step]})
        advance(process)


def stepped(scene, *period, steps=16):
    """The snapshots of a scene whose process is gone."""
    with playing(scene, *period, milliseconds=-1) as process:
        take_steps(process, steps)
