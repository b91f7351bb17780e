"""What was recorded on one processor reads the same on the other."""
import json
import tempfile
from pathlib import Path

import pytest

from emulated import in_machine
from harness import BUILD, ROOT, TESTS, detail, nmt, run

pytestmark = pytest.mark.full


def own_sites(report):
    """Each machine has its own libc."""
    return [(site["live_bytes"], site["live_blocks"],
             [(frame["function"], frame["file"], frame["line"]) for frame in site["frames"]
              if frame["module"].endswith("/losses")])
            for site in report["sites"]]


def test_ledgers_are_named_alike():
    with tempfile.TemporaryDirectory(dir=BUILD) as shared:
        here, there = Path(shared, "here"), Path(shared, "there")
        for folder, compiler in ((here, "cc"), (there, "aarch64-linux-gnu-gcc")):
            folder.mkdir()
            run(compiler, "-O2", "-g", f"-I{TESTS}", f"-I{ROOT / 'include'}", "-o",
                folder / "losses", TESTS / "programs/leaks/losses.c")
        nmt("run", "--at-exit", "raw", "-o", here / "out", "--", here / "losses", "unscrubbed")
        in_machine("sh", "-ec",
                   'nmt run --at-exit raw -o /tmp/out -- "$2/losses" unscrubbed; '
                   'cp -r /tmp/out "$2"; for folder; do '
                   'nmt detail "$folder/out" --format json >"$folder/json"; done',
                   "sh", here, there)
        for folder in (here, there):
            sites = own_sites(detail(folder / "out"))
            assert sites == own_sites(json.loads((folder / "json").read_text()))
            [(size, _, frames)] = sites
            assert (size, [frame[0] for frame in frames[:2]]) == (48, ["lose", "main"])
            assert all(line for _, _, line in frames[:2])
