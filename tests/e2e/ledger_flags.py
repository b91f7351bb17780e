"""Reads the flags in a ledger's header, by their names in src/format/ledger.h."""
import re
import struct
from pathlib import Path

from harness import ROOT

FLAGS_OFFSET = 88


def flags_in(folder):
    """The flags of the one ledger in the folder, without the prefix LEDGER_."""
    (ledger,) = Path(folder).rglob("nmt*")
    with ledger.open("rb") as file:
        (word,) = struct.unpack_from("I", file.read(FLAGS_OFFSET + 4), FLAGS_OFFSET)
    text = (ROOT / "src/format/ledger.h").read_text().split("enum ledger_flag {")[1].split("};")[0]
    return {name for name, bit in re.findall(r"LEDGER_(\w+) = 1 << (\d+)", text)
            if word >> int(bit) & 1}
