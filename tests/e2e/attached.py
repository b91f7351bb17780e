"""For tests of `nmt attach`: hosts that take commands, and what an attach must leave as it was."""
import contextlib
import json
from pathlib import Path

from harness import build, detail, nmt
from processes import started

KEPT = (123_400, 100)  # by busy.c's keep()


def busy(*flags):
    return build("programs/attach/busy.c", *flags)


@contextlib.contextmanager
def host(*command, **options):
    """Starts a host that says "ready". At the end of its input it must say "finished", and no more.
    """
    with started(*command, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        assert process.communicate(timeout=60) == ("finished\n", "")
        assert process.returncode == 0


def tell(process, command):
    """Returns the words before "done"."""
    print(command, file=process.stdin, flush=True)
    *words, last = process.stdout.readline().split()
    assert last == "done"
    return words


def attach(pid, *flags, **options):
    return nmt("attach", pid, "-o", "out", *flags, **options)


def last_report(pid):
    """Detaches, and reads the process's newest snapshot."""
    nmt("detach", pid)
    return detail(max(Path("out").glob(f"*-{pid}-*.nmt")), "--show-hidden")


def live(pid):
    return json.loads(nmt("detail", pid, "--format", "json").stdout)


def mappings(pid):
    return [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def descriptors(pid):
    return sorted(path.name for path in Path(f"/proc/{pid}/fd").iterdir())


def code_of(pid, module):
    """The module's instructions as they are in the process, without the end of their last page."""
    [span] = [fields[0] for fields in mappings(pid) if "x" in fields[1] and module in fields[-1]]
    start, end = (int(word, 16) for word in span.split("-"))
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return memory.read(end - start - 64)
