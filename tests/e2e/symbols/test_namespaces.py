"""Names for a program whose path existed only in its own mount namespace, after it has ended."""
import shutil
from pathlib import Path

import pytest

from harness import build, detail, held_by, nmt, run
from processes import UNSHARE, require_namespaces

FOLDER = "my app\\1"  # mountinfo escapes both


def run_inside(setup, *flags, status=0):
    require_namespaces()
    Path("inside").mkdir()
    nmt("run", "-o", "out", *flags, "--", *UNSHARE, "sh", "-c", setup, FOLDER, status=status)
    assert not any(Path("inside").iterdir())


def install():
    Path(FOLDER).mkdir()
    return shutil.copy(build("programs/live/idle.c"), FOLDER)


def check_names():
    report = detail("out")
    assert held_by(report, "hold_while_idle") == (100_000, 100)
    frame = next(site["frames"][0] for site in report["sites"]
                 if site["frames"][0]["function"] == "hold_while_idle")
    assert "/inside/" in frame["module"] and (Path(frame["file"]).name, frame["line"]) == \
        ("idle.c", 9)


@pytest.mark.parametrize("at_exit", ["report", "raw"])
@pytest.mark.parametrize("setup", [
    'mount --bind "$0" inside && inside/idle',
    'mount -t tmpfs tmpfs inside && touch inside/rowd && mount --bind "$0/idle" inside/rowd && '
    'inside/rowd',
    'mount --bind . inside && mount --bind "$0" inside && inside/idle',
], ids=["folder", "file", "covered"])
def test_a_mounted_program_has_its_names(setup, at_exit):
    install()
    run_inside(setup, "--at-exit", at_exit)
    check_names()


def test_its_debug_file_is_found_beside_it():
    program = install()
    run("objcopy", "--only-keep-debug", program, f"{program}.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
    run_inside('mount --bind "$0" inside && inside/idle')
    check_names()


def test_another_build_in_its_place_gives_no_names():
    program = install()
    run_inside('mount --bind "$0" inside && inside/idle', "--at-exit", "raw")
    shutil.copy(build("programs/live/idle.c", "-O1"), program)
    assert held_by(detail("out"), "hold_while_idle") == (0, 0)
