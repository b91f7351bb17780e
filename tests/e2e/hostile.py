"""A run whose function, source file, program and tags have names that try to escape."""
import os
from pathlib import Path

from harness import ROOT, TESTS, nmt, run

NASTY = b"""q"'\\;</script><!--&\n\r\x1b[31m\xff 12"""
# How it reads where control characters are kept, and where they are spelt out.
NASTY_KEPT = NASTY.decode(errors="replace")
NASTY_SHOWN = NASTY_KEPT.replace("\n", r"\x0a").replace("\r", r"\x0d").replace("\x1b", r"\x1b")

# The Nth holds N * 1000 bytes. Two differ only in bytes that are not UTF-8.
TAGS = [b"tag" + NASTY, b"twin\xfe", b"twin\xff", b"other"]
UNTAGGED_BYTES = 500
TOTAL_BYTES = UNTAGGED_BYTES + sum(1000 * (i + 1) for i in range(len(TAGS)))


def hostile_run(output="out"):
    """Returns the output folder. The function is fn + NASTY, in a program named exe + NASTY. The
    source file is src + NASTY; neither file's name has the slash."""
    file_name = os.fsdecode(NASTY.replace(b"/", b""))
    source, program = Path(f"src{file_name}.c"), Path(f"exe{file_name}").absolute()
    source.write_text((TESTS / "programs/hostile_names.c").read_text())
    run("cc", "-O1", "-g", f"-I{ROOT / 'include'}", "-o", program, source)
    # No compiler takes such a name, so one of equal length is replaced in symbols and DWARF.
    name = b"fn" + NASTY
    program.write_bytes(program.read_bytes().replace(b"renamed_".ljust(len(name), b"x"), name))
    nmt("run", "-o", output, "--", program, *map(os.fsdecode, TAGS))
    return output
