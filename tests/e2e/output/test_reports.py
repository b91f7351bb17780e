"""nmt summary, detail and statistics, and the command line that all commands share."""
import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LIBRARY, NMT, ROOT, build, detail, functions, held_by, nmt, preloaded, run

LARGE, SMALL, TEXT, SPIKE = 100 << 10, 40, 8, 1 << 20
COMMANDS = ["summary", "detail", "statistics"]


def program():
    return build("programs/report_sites.c")


def track(*command):
    preloaded(*command, env={"NMT_AT_EXIT": "raw"})
    return "out"


@pytest.fixture
def out():
    return track(program())


def test_summary_has_the_layout_of_jcmd(out):
    text = nmt("summary", out).stdout
    assert re.search(r"^Process \d+ \(exited with status 0\): .*report_sites$", text, re.M)
    assert text.endswith(
        "Total: reserved=100KB, committed=100KB\n"
        "       malloc: 100KB #3 (peak=1124KB #2)\n"
        "       allocated in all: 1124KB #4\n"
        "\n"
        "-              report_sites (reserved=100KB, committed=100KB)\n"
        "                            (malloc=100KB #3) (held 1124KB #2 when the process peaked)\n"
        "\n")


def test_detail_lists_sites_largest_first(out):
    text = nmt("detail", out).stdout
    assert re.search(
        r"Details:\n\n"
        r"\[0x[0-9a-f]{16}\] inlined_helper in report_sites \(report_sites.c:\d+\) \(inlined\)\n"
        r"\[0x[0-9a-f]{16}\] hold_large\+0x[0-9a-f]+ in report_sites \(report_sites.c:\d+\)\n"
        r"\[0x[0-9a-f]{16}\] main\+0x", text)
    assert re.findall(r"\(malloc=(\w+) type=report_sites #1\)", text) == ["100KB", "40B", "8B"]
    assert text.endswith("(1 site omitted, holding nothing)\n")


def test_json_lists_every_site_and_adds_up(out):
    report = detail(out)
    assert report["version"] == 1
    assert report["total"] == {
        "live_bytes": LARGE + SMALL + TEXT, "live_blocks": 3,
        "allocated_bytes": LARGE + SMALL + TEXT + SPIKE, "allocated_blocks": 4,
        "peak_bytes": LARGE + SPIKE, "peak_blocks": 2, "peak_error_bytes": 0}
    assert [site["live_bytes"] for site in report["sites"]] == [LARGE, SMALL, TEXT, 0]
    assert [site["at_peak_bytes"] for site in report["sites"]] == [LARGE, 0, 0, SPIKE]
    assert [category["name"] for category in report["categories"]] == ["report_sites"]
    assert functions(report["sites"][0])[:3] == ["inlined_helper", "hold_large", "main"]
    assert "libc.so" in report["sites"][2]["frames"][0]["module"]


def test_site_ids_are_distinct_and_the_same_in_the_next_run(out):
    first = [site["id"] for site in detail(out)["sites"]]
    assert len(set(first)) == 4
    assert [site["id"] for site in detail(track(program()))["sites"]] == first


def test_at_peak_shows_what_made_the_peak(out):
    report = detail(out, "--at-peak")
    assert report["at_peak"] and report["total"]["live_bytes"] == LARGE + SPIKE
    assert functions(report["sites"][0])[0] == "spike"
    assert held_by(report, "spike") == (SPIKE, 1)
    text = nmt("detail", out, "--at-peak").stdout
    assert "(malloc=1024KB type=report_sites #1) (at peak)" in text and "hold_small" not in text


def test_top_and_scale_in_any_letter_case(out):
    text = nmt("detail", "--top=1", "--scale", "b", "--format", "TEXT", out).stdout
    assert f"(malloc={LARGE}B type=" in text
    assert "(2 smaller sites omitted, holding 48B #2)" in text
    report = detail(out, "--top", 1)
    assert (len(report["sites"]), report["omitted_sites"]) == (1, 3)


def test_a_sum_of_processes_has_no_peak():
    report = detail(track(program(), "fork"))
    assert len(report["processes"]) == 2 and report["total"]["peak_bytes"] is None
    assert held_by(report, "hold_small") == (2 * SMALL, 2)
    assert "Sum of 2 processes: 2 exited" in nmt("summary", "out").stdout
    assert "needs one process" in nmt("summary", "out", "--at-peak", status=2).stderr


def test_the_top_says_running_and_then_killed():
    with subprocess.Popen([program(), "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "LD_PRELOAD": str(LIBRARY)}) as host:
        assert host.stdout.readline() == b"ready\n"
        assert f"Process {host.pid} (still running)" in nmt("summary", host.pid).stdout
        host.kill()
    assert f"Process {host.pid} (ended without exiting)" in nmt("summary", host.pid).stdout


def test_statistics_count_truncated_walks_and_lookups():
    preloaded(program(), env={"NMT_AT_EXIT": "raw", "NMT_DEPTH": 2})
    report = json.loads(nmt("statistics", "out", "--format", "json").stdout)
    assert report["truncated"]["depth"] == {"stacks": 4, "allocated_blocks": 4}
    assert report["depths"] == [{"depth": 2, "stacks": 4, "allocated_blocks": 4}]
    assert report["frame_cache"]["lookups"] == report["tables"]["frames"]
    assert re.search(r"deeper than NMT_DEPTH +4 +4\n", nmt("statistics", "out").stdout)
    assert {site["truncated_by"] for site in detail("out")["sites"]} == {"depth"}


def test_statistics_count_the_table_that_one_stack_needs(tmp_path):
    (tmp_path / "one.c").write_text("#include <stdlib.h>\nint main(void) { return !malloc(1); }")
    run("gcc", "-fno-builtin", "-o", "one", tmp_path / "one.c")
    preloaded("./one", env={"NMT_AT_EXIT": "raw"})
    tables = json.loads(nmt("statistics", "out", "--format", "json").stdout)["tables"]
    assert tables["stack_table_slots"] > tables["stacks"] == 1


def test_a_stripped_program_prints_offsets_and_says_why_once():
    run("strip", "-o", "bare", program())
    text = nmt("detail", track("./bare")).stdout
    assert re.search(r"^\[0x[0-9a-f]{16}\] bare(\+0x[0-9a-f]+){2}$", text, re.M)
    assert len(re.findall(r"^Note: /.*/bare has no symbols", text, re.M)) == 1


def test_a_path_of_any_bytes_stays_text():
    path = os.fsdecode(b'./a"\xff\x1b[2Jb')
    shutil.copy(program(), path)
    assert detail(track(path))["sites"][0]["category"] == 'a"\ufffd\x1b[2Jb'
    text = subprocess.check_output([NMT, "detail", "out"]).decode()
    assert "\x1b" not in text and 'type=a"\ufffd\\x1b[2Jb #1' in text


def keys_of(value):
    if isinstance(value, dict):
        return set(value) | keys_of(list(value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_json_key_is_documented(out, command):
    pages = "".join((ROOT / f"docs/{page}.md").read_text()
                    for page in ["reports", "mappings", "sampling"])
    documented = set(re.findall(r"`(\w+)`", pages))
    assert keys_of(json.loads(nmt(command, out, "--format", "json").stdout)) <= documented


def test_output_replaces_a_file_and_keeps_its_mode(out):
    report = Path("report.txt")
    report.write_text("old")
    report.chmod(0o640)
    assert nmt("detail", out, "-o", report).stdout == ""
    assert report.read_text() == nmt("detail", out).stdout
    assert report.stat().st_mode & 0o777 == 0o640
    assert nmt("detail", out, "-o", "/dev/stdout").stdout == report.read_text()


def test_a_failed_write_leaves_the_old_file(out):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("report.txt").write_text("old")
    before = sorted(os.listdir())
    result = nmt("detail", out, "-o", "report.txt", status=2, preexec_fn=limit_file_size)
    assert result.stderr == "nmt: cannot write report.txt: File too large\n"
    assert Path("report.txt").read_text() == "old" and sorted(os.listdir()) == before


def test_write_errors_are_status_2(out):
    assert "No such file" in nmt("detail", out, "-o", "missing/report", status=2).stderr
    assert "Is a directory" in nmt("detail", out, "-o", out, status=2).stderr
    for arguments in ("detail out", "--help"):
        result = run("sh", "-c", f'"$0" {arguments} >/dev/full', NMT, status=2)
        assert result.stderr.count("No space left") == 1


def test_the_target_is_never_overwritten(out):
    [ledger] = Path(out).glob("*.nmt")
    before = ledger.read_bytes()
    assert "another file" in nmt("detail", ledger, "-o", ledger, status=2).stderr
    assert ledger.read_bytes() == before


@pytest.mark.parametrize("arguments, expected", [
    ("", ["Usage: nmt COMMAND"]),
    ("detial x", ["'detial' is not a command", "summary, detail"]),
    ("detail", ["needs TARGET"]),
    ("diff x z y", ["unexpected argument 'y'"]),
    ("detail x --colour", ["'--colour'", "--format, --output, --scale"]),
    ("detail -z x", ["'-z'"]),
    ("statistics x --top 3", ["no flag '--top'"]),
    ("detail x --top", ["--top needs a value"]),
    ("detail x --at-peak=1", ["--at-peak takes no value"]),
    ("detail x --format xml", ["'xml'", "text, json, folded"]),
    ("detail x --scale TB", ["'TB'", "B, KB, MB or GB"]),
    ("detail x --top 0", ["'0'", "1 or more"]),
    ("detail x --top -1", ["'-1'"]),
    ("detail x --top 99999999999999999999", ["whole number"]),
    ("detail x --format \x1b[2J", ["'\\x1b[2J'"]),
    ("detail missing.nmt", ["missing.nmt"]),
])
def test_bad_usage_is_named(arguments, expected):
    result = nmt(*arguments.split(), status=2)
    assert result.stdout == ""
    assert all(part in result.stderr for part in expected), result.stderr


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  (\w+) {2,}", nmt("--help").stdout, re.M)
    assert set(COMMANDS) <= set(commands)
    for command in commands:
        text = nmt(command, "--help").stdout
        assert text.startswith(f"Usage: nmt {command}") and "Examples:\n  " in text
        assert nmt("help", command).stdout == text
    assert re.fullmatch(r"nmt \d+\.\d+\.\d+\n", nmt("--version").stdout)


def test_jcmds_scale_is_understood_unless_it_names_a_file(out):
    assert nmt("summary", out, "scale=MB").stdout == nmt("summary", out, "--scale", "MB").stdout
    assert nmt("detail", "SCALE=b", out).stdout == nmt("detail", out, "--scale", "B").stdout
    assert "--scale is 'TB'" in nmt("summary", out, "scale=TB", status=2).stderr
    os.rename(out, "scale=MB")
    assert "KB" in nmt("summary", "scale=MB").stdout
