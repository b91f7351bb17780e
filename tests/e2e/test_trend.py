"""nmt trend, on snapshots of real programs. tests/unit/growth.c has the ranking's properties."""
import json
import re
import shutil
import statistics
from pathlib import Path

import pytest

from harness import NMT, build, functions, nmt
from processes import eventually, started
from puppet import puppet

STEPS = 13


def trend(*flags):
    return json.loads(nmt("trend", "out", "--format", "json", *flags).stdout)


def ranking(report):
    return [(functions(site)[0], site["pattern"]) for site in report["sites"]]


def record(steps=STEPS, fills_at=0, name="step"):
    """A run with a small leak, and a cache and a sawtooth that are far larger. It ends by freeing
    the leak, and leaves a last snapshot."""
    Path("out").mkdir(exist_ok=True)
    with puppet() as host:
        for step in range(steps):
            host.do(leak=10 * step, cache=20_000 * (step >= fills_at), tooth=5000 * (step % 4))
            # Names are in no useful order.
            nmt("baseline", host.pid, "-o", f"out/{name}-{step * 7 % STEPS}.nmt")
        host.end()


@pytest.mark.parametrize("fills_at", [1, 6, 12])
def test_a_small_leak_ranks_above_a_cache_and_a_sawtooth(fills_at):
    record(fills_at=fills_at)
    report = trend()
    assert ranking(report)[:3] == [("leak", "steady"), ("cache", "filled"),
                                   ("tooth", "fluctuating")]
    leak, cache = report["sites"][:2]
    assert report["snapshots"] == STEPS
    assert leak["series_bytes"] == [10240 * step for step in range(STEPS)]
    assert (cache["bytes_per_hour"], cache["live_bytes"]) == (0, 20_000 * 1024)
    assert report["total"]["live_bytes"] == sum(site["live_bytes"] for site in report["sites"])


def test_the_rate_is_in_bytes_an_hour():
    with started(NMT, "run", "--every", "100ms", "-o", "out", "--",
                 build("programs/live/pool.c")) as process:
        eventually(lambda: len(list(Path("out").glob("*.nmt"))) >= 60)
        assert ranking(trend())[0] == ("leak", "steady")
        process.stdin.close()
        assert process.wait() == 0
    report = trend()
    leak, visit = report["sites"][:2]
    assert ranking(report)[0] == ("leak", "steady")
    hours = [(ms - report["series_ms"][0]) / 3.6e6 for ms in report["series_ms"]]
    slope = statistics.linear_regression(hours, leak["series_bytes"]).slope
    assert leak["bytes_per_hour"] == pytest.approx(slope, rel=0.1)
    # Workers that have ended no longer count.
    assert functions(visit)[0] == "visit" and visit["bytes_per_hour"] == 0
    assert 0 in visit["series_bytes"] and 50 << 20 in visit["series_bytes"]


def test_text_and_flags():
    record(fills_at=6)
    text = nmt("trend", "out").stdout
    assert "Trend of 13 snapshots over" in text
    assert re.search(r"1\.  ▁[▂-▇]{11}█ steady \+\d+KB/h \(0KB to 120KB\) type=puppet\n"
                     r"\[0x\w+\] leak\+0x", text)
    assert "2.  ▁▁▁▁▁▁███████ filled (0KB to 20000KB)" in text
    assert "(Sites omitted: 1 filled, 1 fluctuating," in nmt("trend", "out", "--top", 1).stdout
    assert "No site shows sustained growth" in nmt("trend", "out", "--filter", "^cache").stdout
    assert "(0B to 122880B)" in nmt("trend", "out", "--scale", "b").stdout
    assert ranking(trend("--filter", "^tooth")) == [("tooth", "fluctuating")]
    assert len(trend("--top", 2)["sites"]) == 2
    assert functions(trend("--group", "function")["sites"][0]) == ["leak"]
    assert [site["category"] for site in trend("--group", "library")["sites"]] == ["puppet"]
    nmt("trend", "out", "-o", "trend.txt")
    assert Path("trend.txt").read_text() == text


def test_only_the_newest_run_counts_and_a_copy_adds_nothing():
    record(name="earlier")
    record(steps=5)
    shutil.copy("out/step-7.nmt", "out/copy.nmt")
    report = trend("--filter", "^leak")
    assert report["snapshots"] == 5
    assert report["total"]["series_bytes"] == [10240 * step for step in range(5)]


def test_unusable_folders_are_refused():
    def refusal(target):
        result = nmt("trend", target, status=2)
        assert result.stdout == ""
        return result.stderr

    assert "No such file" in refusal("out")
    Path("out").mkdir()
    assert "holds no snapshot" in refusal("out")
    record(steps=3)
    assert re.search("too few snapshots in out: .* 4 or more .* there are 3", refusal("out"))
    assert "is not a folder" in refusal("out/step-0.nmt")
    record(steps=5)
    damaged = Path("out/step-7.nmt")
    damaged.write_bytes(damaged.read_bytes()[:-9])
    assert "step-7.nmt" in refusal("out")
