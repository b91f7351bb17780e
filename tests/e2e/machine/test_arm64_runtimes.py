"""The frames of Go and Python on aarch64, in the machine of scripts/arm64."""
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TESTS, run
from languages import build_go

NEWEST_GO = BUILD / "runtimes/go-nocgo-1.26/bin/go"
STRIPPED = "-ldflags=-s -w"

pytestmark = [pytest.mark.full, pytest.mark.skipif(
    not (BUILD / "arm64").exists() or not NEWEST_GO.exists(), reason="needs `make setup-full`")]


def passed_inside(*arguments, setting=()):
    output = run(ROOT / "scripts/arm64/machine.py", "--timeout=1200", "env", *setting, "setarch",
                 "-R", "python3", "-m", "pytest", "--tb=short", "-p", "no:cacheprovider",
                 *arguments, cwd=TESTS / "e2e", status=None, timeout=None)
    assert output.returncode == 0, output.stdout + output.stderr
    return int(re.findall(r"(\d+) passed", output.stdout)[-1])


def test_go():
    programs = {"stacks-debian": ("go", [STRIPPED], "."),
                "stacks-newest.so": (NEWEST_GO, [STRIPPED, "-buildmode=c-shared"], "."),
                "faults": ("go", [], TESTS / "programs/runtimes/cgo_faults.go"),
                "exit": ("go", [], TESTS / "programs/processes/cgo_exit.go")}
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:  # which the machine sees
        for name, (go, flags, source) in programs.items():
            program = build_go(go, *flags, source=source, for_arm64=True)
            shutil.move(program, Path(folder, name))
        assert passed_inside("machine/inside_go.py", setting=[f"GO_PROGRAMS={folder}"]) == 6


def test_python():
    assert passed_inside(
        "runtimes/test_runtime_threads.py::test_python_stacks_equal_tracebacks[debian]") == 1
