"""The frames of Go and Python on aarch64, in the machine of scripts/arm64."""
import shutil
import tempfile
from pathlib import Path

import pytest

from emulated import passed_inside
from harness import BUILD, TESTS
from languages import build_go

NEWEST_GO = BUILD / "runtimes/go-nocgo-1.26/bin/go"
STRIPPED = "-ldflags=-s -w"

pytestmark = [pytest.mark.full, pytest.mark.skipif(
    not (BUILD / "arm64").exists() or not NEWEST_GO.exists(), reason="needs `make setup-full`")]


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
