"""The interpreters and virtual machines that `make setup-full` fetches."""
import pytest

from harness import BUILD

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


def lines(site, language):
    return [[frame["function"], frame["file"], frame["line"]] for frame in site["frames"]
            if frame["language"] == language]
