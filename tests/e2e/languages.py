"""The interpreters and virtual machines that `make setup-full` fetches."""
import json
import os
from pathlib import Path

import pytest

from harness import BUILD, TESTS, nmt, note_codes, run

DEBIAN_PYTHON = "/usr/bin/python3"
# The system calls that those two functions make.
READ, PAUSE = {"x86_64": ("0", "34"), "aarch64": ("63", "73")}[os.uname().machine]


def fetched(name, program):
    """A parameter that is the program's path, and that needs `make setup-full`."""
    path = BUILD / "runtimes" / name / "bin" / program
    return pytest.param(path, id=name, marks=[
        pytest.mark.full, pytest.mark.skipif(not path.exists(), reason=f"{name} is not fetched")])


PYTHONS = [pytest.param(DEBIAN_PYTHON, id="debian"),
           *(fetched(f"python-3.{minor}", "python3") for minor in (9, 10, 12, 13, 14))]
JAVAS = [pytest.param("/usr/bin/java", id="debian", marks=pytest.mark.full),
         *(fetched(f"openjdk-{major}", "java") for major in (21, 25))]
GOS = [pytest.param("go", id="debian", marks=pytest.mark.full), fetched("go-nocgo-1.26", "go")]


def build_go(go, *flags, source=".", for_arm64=False):
    """Builds programs/runtimes/cgo, or one file, in the working folder."""
    program = Path("program").resolve()
    target = {"GOARCH": "arm64", "CC": "aarch64-linux-gnu-gcc"} if for_arm64 else {"CC": "gcc"}
    run(go, "build", "-buildvcs=false", *flags, "-o", program, source, timeout=600,
        cwd=TESTS / "programs/runtimes/cgo",
        env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": "1", **target})
    return program


def written_in_go(stack):
    """Of `lines`, those in the program's own files, without the wrappers that Go adds."""
    return [[function, file, line] for function, file, line in stack
            if file.startswith(str(TESTS))
            and function not in ("main.run.gowrap1", "main.run.func2")]


def lines(site, language):
    return [[frame["function"], frame["file"], frame["line"]] for frame in site["frames"]
            if frame["language"] == language]


def threads_in(pid, system_call):
    return {int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()
            if (task / "syscall").read_text().split()[0] == system_call}


def threads_of(pid):
    report = json.loads(nmt("threads", pid, "--format", "json", "--show-hidden",
                            "--timeout", "60s").stdout)
    is_unknown = "freethreading" in Path(f"/proc/{pid}/cmdline").read_text()
    assert ("unknown_runtime" in note_codes(report)) == is_unknown
    return {thread["tid"]: thread for thread in report["threads"]}


def marked(path, mark):
    """The number of the one line that ends with the mark as a comment."""
    [line] = [number for number, text in enumerate(path.read_text().splitlines(), 1)
              if text.endswith((f"# {mark}", f"/* {mark} */"))]
    return line
