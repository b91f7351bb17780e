"""LeakSanitizer's interface: who sees it, and what a scan makes of it."""
import pytest

from harness import build, nmt, preloaded
from scans import leaks, lost

SOURCE = "programs/unseen/annotated.c"
SCANS = {"NMT_AT_EXIT": "leaks"}


def annotated(*flags, binding="-Wl,-z,now"):
    library = build(SOURCE, "-DLIBRARY", "-shared", "-fPIC", binding)
    return build(SOURCE, "-fno-builtin", library, binding, *flags)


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


def gate(*command, status=7, **env):
    """The figures of what is lost, and the notes."""
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", *command, status=status, env=env)
    report = leaks("out", status=min(status, 1))
    return lost(report["total"]), {note["code"]: note["text"] for note in report["notes"]}


@pytest.mark.parametrize("flags", [(), ("-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4")],
                         ids=["glibc", "tcmalloc"])
def test_ignored_blocks_root_regions_and_default_suppressions_are_honoured(flags):
    figures, notes = gate(annotated(*flags), "drop")
    assert figures == (5 * 48, 5, 48, 1)
    assert f"{(40 << 20) + 600 + 10 + 900} lost bytes in 7 blocks" in notes["ignored_blocks"]
    assert "leak_check_off" not in notes
    assert gate(annotated(*flags), "drop", NO_RULES=1)[0] == (5 * 48 + 400, 6, 48 + 500, 2)


def test_default_suppressions_hold_for_their_own_process_alone():
    both = '"$0" drop && NO_RULES=1 exec "$0" drop'
    assert gate("sh", "-c", both, annotated())[0] == (10 * 48 + 400, 11, 2 * 48 + 500, 3)


def test_a_check_that_was_put_off_is_made_at_exit():
    figures, notes = gate(annotated(), "check")
    assert figures == (5 * 48, 5, 48, 1) and "came later" in notes["leak_check_off"]


@pytest.mark.parametrize("flags", [(), ("-rdynamic", "-s")], ids=["symtab", "exported"])
def test_a_program_can_turn_the_check_off(flags):
    figures, notes = gate(annotated(*flags), "drop", status=0, TURN_OFF=1)
    assert figures == (0, 0, 0, 0) and "__lsan_is_turned_off" in notes["leak_check_off"]
