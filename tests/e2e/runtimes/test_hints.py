"""A note names the setting that helps a runtime, the setting does help, and then the note goes."""
import re
import shlex
from pathlib import Path

import pytest

from harness import detail, functions, nmt, note_codes

pytestmark = pytest.mark.full

# Each is killed, since it would free everything at its exit.
NODE = """const kept = [];
    function hoard() { kept.push(Buffer.alloc(10000, 1)); }
    for (let i = 0; i < +process.argv[2]; i++) hoard();
    process.kill(process.pid, 'SIGKILL');"""
PHP = ["php", "-r", """for ($i = 0; $i < 40 * $argv[1]; $i++) $kept[] = str_repeat("x", 100) . $i;
    posix_kill(getmypid(), 9);"""]


def tracked(command, count, output, env=None):
    nmt("run", "--quiet", "-o", output, "--", *command, count, env=env, status=137)
    report = detail(output)
    Path(f"/tmp/perf-{report['processes'][0]['pid']}.map").unlink(missing_ok=True)
    return report


def with_the_setting(command):
    """The reports without and with the setting that the note names."""
    assert "runtime_setting" not in note_codes(tracked(command, 1, "small"))
    before = tracked(command, 5000, "before")
    [text] = [note["text"] for note in before["notes"] if note["code"] == "runtime_setting"]
    [setting] = shlex.split(re.search(r"[A-Z_]+=('.*'|\w+)", text)[0])
    after = tracked(command, 5000, "after", env=dict([setting.split("=", 1)]))
    assert "runtime_setting" not in note_codes(after)
    return before, after


def test_node():
    def names_it(report):
        return any("hoard" in (name or "") for name in functions(report["sites"][0]))

    Path("hoard.js").write_text(NODE)
    before, after = with_the_setting(["node", "hoard.js"])
    assert names_it(after) and not names_it(before)
    assert re.fullmatch(r"\w+:hoard /.*/hoard.js:2:\d+", after["sites"][0]["owner"]["function"])


def test_php():
    before, after = with_the_setting(PHP)
    assert before["sites"][0]["live_blocks"] < 10_000
    assert after["sites"][0]["live_blocks"] == 200_000
