"""The lengths of instructions against objdump's, for all the code of libc and the allocators."""
import ctypes
import re

import pytest

from allocators import MIMALLOC
from harness import ON_ARM, ROOT, run

pytestmark = pytest.mark.skipif(ON_ARM, reason="all instructions have one length")


@pytest.mark.parametrize("library", ["libc.so.6", "libjemalloc.so.2", MIMALLOC,
                                     "libtcmalloc_minimal.so.4"])
def test_lengths_equal_objdumps(library, tmp_path):
    run("cc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}", "-o", "detour.so",
        ROOT / "src/format/detour_x86_64.c")
    length = ctypes.CDLL(str(tmp_path / "detour.so")).detour_instruction_length
    path = run("cc", f"-print-file-name={library}").stdout.strip()
    listing = run("objdump", "--disassemble", "--insn-width=16", path).stdout
    # objdump takes fwait and the instruction after it for one.
    codes = {bytes.fromhex(text) for text in re.findall(r":\t(?!9b )([0-9a-f ]+)\t", listing)}

    assert len(codes) > 3000
    assert [code.hex() for code in codes if length(code + bytes(15), 30) != len(code)] == []
