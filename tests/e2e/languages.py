"""The interpreters and virtual machines that `make setup-full` fetches."""
from pathlib import Path

import pytest

from harness import BUILD, TESTS, run

DEBIAN_PYTHON = "/usr/bin/python3"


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


def build_go(go, *flags, source="."):
    """Builds programs/runtimes/cgo, or one file, in the working folder."""
    program = Path("program").resolve()
    run(go, "build", "-buildvcs=false", *flags, "-o", program, source, timeout=600,
        cwd=TESTS / "programs/runtimes/cgo",
        env={"GOCACHE": BUILD / "go-cache", "CGO_ENABLED": "1", "CC": "gcc"})
    return program


def written_in_go(stack):
    """Of `lines`, those in the program's own files, without the wrappers that Go adds."""
    return [[function, file, line] for function, file, line in stack
            if file.startswith(str(TESTS))
            and function not in ("main.run.gowrap1", "main.run.func2")]


def lines(site, language):
    return [[frame["function"], frame["file"], frame["line"]] for frame in site["frames"]
            if frame["language"] == language]


def marked(path, mark):
    """The number of the one line that ends with the mark as a comment."""
    [line] = [number for number, text in enumerate(path.read_text().splitlines(), 1)
              if text.endswith((f"# {mark}", f"/* {mark} */"))]
    return line
