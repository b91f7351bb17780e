"""The time of day may step back, and no report is lost or taken for an older one."""
import json
import os
import time
from pathlib import Path

from harness import NMT, build, detail, functions, held_by, nmt
from processes import eventually, family, started
from puppet import puppet

KB = 1024


def stepping():
    return {"LD_PRELOAD": str(build("programs/live/step_clock.c", "-shared", "-fPIC"))}


def test_retention_keeps_the_newest_reports():
    def names():
        return {path.name for path in Path("out").glob("*-at-*.nmt")}

    with puppet() as host, started(NMT, "watch", host.pid, "--every", "20ms", "--keep", 6, "-o",
                                   "out", env=os.environ | stepping()) as watcher:
        eventually(lambda: len(names()) >= 6)
        Path("stepped").touch()
        before = names()
        host.do(leak=7)
        eventually(lambda: (now := names()) and max(now) < min(before))
        watcher.terminate()
        watcher.wait()
        assert len(names()) == 6
        assert held_by(detail("out"), "leak") == (7 * KB, 7)


def test_a_folder_is_read_in_the_true_order():
    Path("out").mkdir()
    with puppet() as host:
        for step in range(6):
            if step == 3:
                Path("stepped").touch()
            host.do(leak=step + 1)
            nmt("baseline", host.pid, "-o", f"out/{step}.nmt", env=stepping())
        assert held_by(detail("out"), "leak") == (6 * KB, 6)
        trend = json.loads(nmt("trend", "out", "--format", "json").stdout)
    [site] = [site for site in trend["sites"] if functions(site)[0] == "leak"]
    assert site["series_bytes"] == [KB, 2 * KB, 3 * KB, 4 * KB, 5 * KB, 6 * KB]


def test_a_run_after_the_step_is_the_newest():
    nmt("run", "-o", "out", "true")
    Path("stepped").touch()
    nmt("run", "-o", "out", family(), env=stepping())
    assert held_by(detail("out"), "in_leaf") == (4000, 1)
    nmt("run", "-o", "out", "true", env=stepping())
    assert held_by(detail("out"), "in_leaf") == (0, 0)


def test_the_reports_of_a_run_before_the_step_age():
    def watch(host, *flags, **options):
        return started(NMT, "watch", host.pid, *flags, "-o", "out", **options)

    def reports():
        return set(Path("out").glob("*-at-*.nmt"))

    with puppet() as host, watch(host, "--every", "20ms"):
        eventually(lambda: len(reports()) >= 3)
    earlier = reports()
    time.sleep(1)
    Path("stepped").touch()
    with puppet() as host, watch(host, "--every", "1d", "--keep", "1s",
                                 env=os.environ | stepping()):
        eventually(lambda: len(reports() & earlier) <= 1)
