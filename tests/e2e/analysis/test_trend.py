"""nmt trend, on snapshots of real programs. tests/unit/growth.c has the ranking's properties."""
import json
import re
import shutil
import time
from pathlib import Path

import pytest

from harness import NMT, build, functions, nmt, run
from hunts import playing, program_of, stepped, take_steps
from processes import eventually, started
from puppet import puppet

STEPS = 13
STEP_SECONDS = 300


def trend(*flags):
    return json.loads(nmt("trend", "out", "--format", "json", *flags).stdout)


def ranking(report):
    return [(functions(site)[0], site["pattern"]) for site in report["sites"]]


def record(steps=STEPS, fills_at=0, name="step"):
    """A run with a small leak, and a cache and a sawtooth that are far larger. It ends by freeing
    the leak, and leaves a last snapshot. The others are dated by a set clock, since a stall of the
    machine would bend the series."""
    clock = build("programs/live/set_clock.c", "-shared", "-fPIC")
    start = int(time.time()) - steps * STEP_SECONDS
    Path("out").mkdir(exist_ok=True)
    with puppet() as host:
        for step in range(steps):
            host.do(leak=10 * step, cache=20_000 * (step >= fills_at), tooth=5000 * (step % 4))
            # Names are in no useful order.
            nmt("baseline", host.pid, "-o", f"out/{name}-{step * 7 % STEPS}.nmt",
                env={"LD_PRELOAD": clock, "CLOCK_SECONDS": start + step * STEP_SECONDS})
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
    assert report["series_ms"][-1] - report["series_ms"][0] == 3_600_000
    assert leak["bytes_per_hour"] == 120 * 1024
    assert (cache["bytes_per_hour"], cache["live_bytes"]) == (0, 20_000 * 1024)
    assert report["total"]["live_bytes"] == sum(site["live_bytes"] for site in report["sites"])


def test_periodic_reports_of_workers_that_come_and_go():
    """Only the figures are checked: patterns and rates depend on when the reports were taken."""
    def series(function):
        result = nmt("trend", "out", "--format", "json", "--filter", f"^{function}$", status=None)
        assert result.returncode == 0 or "too few snapshots" in result.stderr
        return json.loads(result.stdout)["total"]["series_bytes"] if result.stdout else [0]

    with started(NMT, "run", "--every", "100ms", "-o", "out", "--",
                 build("programs/live/pool.c")) as process:
        eventually(lambda: list(Path("out").glob("*.nmt")))
        eventually(lambda: series("visit")[-1] == 50 << 20)
        # Workers that have ended no longer count.
        eventually(lambda: series("visit")[-1] == 0)
        eventually(lambda: len(set(series("leak"))) >= 8)
        closed_ms = int(time.time() * 1000)
        process.stdin.close()
        assert process.wait() == 0
    report = trend("--filter", "^leak$")
    leak = [size for ms, size in zip(report["series_ms"], report["total"]["series_bytes"])
            if ms < closed_ms]
    assert leak == sorted(leak) and all(size % 1000 == 0 for size in leak)
    assert max(report["total"]["series_bytes"]) > leak[0]


def test_text_and_flags():
    record(fills_at=6)
    text = nmt("trend", "out").stdout
    assert "Trend of 13 snapshots over 60.0 minutes" in text
    assert re.search(r"1\.  ▁[▂-▇]{11}█ steady \+2\.8 MB a day \(0KB to 120KB\) type=puppet\n"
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


def test_a_note_on_names_comes_last():
    run("strip", "-o", "stripped", program_of("slow"))
    with playing("slow", program=["./stripped"], milliseconds=-1) as process:
        take_steps(process, 5)
    text = nmt("trend", "out").stdout
    assert text.count("Note:") == 1 and re.search(r"\nNote: .* has no symbols.*\n$", text)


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


def test_mappings_stacks_and_rss_are_ranked_too():
    def steady(scene):
        shutil.rmtree("out", ignore_errors=True)
        stepped(scene)
        report = trend()
        assert report["rss"]["series_bytes"][-1] > report["rss"]["series_bytes"][0]
        return report, nmt("trend", "out").stdout

    for scene, kind in ("maps", "mmap"), ("unjoined", "stack"):
        report, text = steady(scene)
        first = report["mmap_sites"][0]
        assert (functions(first)[0], first["kind"], first["pattern"]) == (scene, kind, "steady")
        assert first["series_bytes"][-1] == first["committed_bytes"]
        assert first["bytes_per_hour"] == report["mapped"]["bytes_per_hour"] > 0
        assert re.search(rf"\nRSS: .*\n\n +1\.  \S+ steady .* {kind} type=", text)
    report, text = steady("raw")
    assert report["rss"]["pattern"] == "steady"
    assert "No site shows" not in text
