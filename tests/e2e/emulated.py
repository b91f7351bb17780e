"""Runs commands and tests in the arm64 machine of scripts/arm64."""
import re

from harness import ROOT, TESTS, run


def in_machine(*command, options=(), **more):
    """Without random addresses, qemu reuses its translations, which halves a process's cost."""
    return run(ROOT / "scripts/arm64/machine.py", *options, "setarch", "-R", *command,
               cwd=TESTS / "e2e", timeout=None, **more)


def passed_inside(*arguments, options=(), setting=()):
    """How many of pytest's tests passed. None may fail or be skipped."""
    result = in_machine("env", *setting, "python3", "-m", "pytest", "--tb=short", "-p",
                        "no:cacheprovider", *arguments, options=options, status=None)
    passed = re.search(r"^(\d+) passed(?!.*skipped)", result.stdout, re.M)
    assert result.returncode == 0 and passed, result.stdout + result.stderr
    return int(passed[1])
