"""A report that is cut short by a signal leaves nothing behind."""
import os
import signal
from pathlib import Path

import pytest

from harness import NMT, TESTS, run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
@pytest.mark.parametrize("command", ["detail", "baseline"])
def test_the_old_file_stays_and_no_draft(command, number):
    Path("out").mkdir()
    Path("out/report").write_text("old")
    # The signal comes with the first write, which is to the draft.
    result = run("env", "--default-signal", "strace", "-o", "/dev/null", "-e", "trace=write", "-e",
                 f"inject=write:signal={number.name}", NMT, command,
                 TESTS / "stored/snapshot-1.nmt", "-o", "out/report", status=None)
    assert result.returncode == -number
    assert os.listdir("out") == ["report"] and Path("out/report").read_text() == "old"
