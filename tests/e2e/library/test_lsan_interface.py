"""LeakSanitizer's interface: who sees it, and what the library publishes for a scan."""
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT, build, nmt, preloaded, run
from ledger_flags import flags_in

SOURCE = "programs/unseen/annotated.c"
SCANS = {"NMT_AT_EXIT": "leaks"}


def annotated(*flags, binding="-Wl,-z,now"):
    library = build(SOURCE, f"-I{ROOT / 'src'}", "-DLIBRARY", "-shared", "-fPIC", binding)
    return build(SOURCE, f"-I{ROOT / 'src'}", "-fno-builtin", library, binding, *flags)


@pytest.mark.parametrize("binding", ["-Wl,-z,now", "-Wl,-z,lazy"])
@pytest.mark.parametrize("env, seen", [({}, "0 0 0\n"), (SCANS, "1 1 1\n"),
                                       ({"NMT_AT_EXIT": " Leaks"}, "1 1 1\n"),
                                       ({**SCANS, "NMT_LEVEL": "off"}, "0 0 0\n")], ids=str)
def test_only_a_run_that_scans_has_the_symbols(env, seen, binding):
    result = preloaded(annotated(binding=binding), env=env)
    assert (result.stdout, result.stderr) == (seen, "")


def test_the_gate_has_the_symbols():
    assert nmt("run", "--error-exitcode", 7, "--", annotated()).stdout == "1 1 1\n"
    assert nmt("run", "--", annotated()).stdout == "0 0 0\n"


def test_a_real_sanitizer_keeps_its_own():
    log = preloaded(annotated("-fsanitize=leak"), env={**SCANS, "LD_DEBUG": "bindings"},
                    status=None).stderr
    bindings = [line for line in log.splitlines() if "`__lsan_disable'" in line]
    assert bindings and all("liblsan" in line.split(" to ")[1] for line in bindings)


def ledger_flags(*command, **env):
    """With no nmt beside it, the library leaves its ledger where it is."""
    Path("libnmt.so").write_bytes(LIBRARY.read_bytes())
    run(*command, env={"LD_PRELOAD": Path("libnmt.so").resolve(), "PATH": "/none", **SCANS, **env})
    return flags_in("ledgers")


@pytest.mark.parametrize("flags", [(), ("-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4")],
                         ids=["glibc", "tcmalloc"])
def test_ignored_blocks_and_root_regions_are_published(flags):
    found = ledger_flags(annotated(*flags), "check")
    assert {"ANNOTATED", "LEAK_CHECK_PUT_OFF"} <= found and "LEAK_CHECK_TURNED_OFF" not in found


@pytest.mark.parametrize("flags", [(), ("-rdynamic", "-s")], ids=["symtab", "exported"])
def test_the_programs_own_functions_are_asked_at_exit(flags):
    assert "LEAK_CHECK_TURNED_OFF" in ledger_flags(annotated(*flags), TURN_OFF=1)
