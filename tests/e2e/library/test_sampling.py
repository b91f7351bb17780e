"""Sampled figures are close to exact ones, say that they are estimates, and mislead no gate."""
import contextlib
import json
import math
import os
import subprocess
from collections import Counter
from pathlib import Path
from statistics import mean

import pytest

from harness import LIBRARY, NMT, build, detail, functions, nmt, preloaded, run

RATE = 16384
SIZES = "programs/sampling/sizes.c"
SPREAD = "programs/sampling/spread.c"
SMALL = ["tiny", "mixed", "third_of_mean", "near_mean", "just_below_mean", "grown", "shrunk"]
LARGE = ["at_mean", "large"]
FIGURES = ["live_bytes", "live_blocks", "allocated_bytes", "allocated_blocks"]
STATIC_JEMALLOC = ("-Wl,--undefined=malloc", "-l:libjemalloc_pic.a", "-lstdc++", "-lm")


def sampling(seed, rate=RATE):
    return {"NMT_SAMPLE": rate, "NMT_SAMPLE_SEED": seed} if seed else {}


def track(output, *command, seed=None, rate=RATE):
    """Exactly, if there is no seed."""
    preloaded(*command, output=output, env={"NMT_AT_EXIT": "raw", **sampling(seed, rate)})
    return output


def by_function(target):
    report = detail(target, "--group", "function")
    return {"total": report["total"], **{functions(site)[0]: site for site in report["sites"]}}


def codes(report):
    return [note["code"] for note in report["notes"]]


def check_close(sampled, exact, names):
    """Within five standard deviations, since threads draw their samples in any order."""
    for name in names:
        for figure in ("live", "allocated"):
            truth = exact[name][f"{figure}_bytes"]
            error = sampled[name][f"{figure}_error_bytes"]
            assert abs(sampled[name][f"{figure}_bytes"] - truth) <= 2.5 * error, (name, figure)
            assert error < 4 * math.sqrt(truth * RATE), (name, figure)


@contextlib.contextmanager
def running(*command, seed=1):
    env = {"LD_PRELOAD": LIBRARY, "NMT_OUTPUT": "out", "NMT_AT_EXIT": "raw", **sampling(seed)}
    with subprocess.Popen(command, env={**os.environ, **{k: str(v) for k, v in env.items()}},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout.readline() == b"done\n"
        yield process


def leak_more(process):
    process.stdin.write(b"x")
    assert process.stdout.readline() == b"done\n"


def test_estimates_are_unbiased_and_their_errors_hold():
    exact = by_function(track("exact", build(SIZES)))
    runs = [by_function(track(f"s{seed}", build(SIZES), seed=seed)) for seed in range(1, 21)]
    covered = Counter()

    for name in SMALL:
        tolerance = 4 * math.sqrt(1.5 * RATE / exact[name]["live_bytes"] / len(runs))
        for figure in FIGURES:
            slack = 2 if name == "mixed" and "blocks" in figure else 1  # tiny blocks weigh most
            assert mean(one[name][figure] for one in runs) == pytest.approx(
                exact[name][figure], rel=slack * tolerance), (name, figure)
        covered.update(abs(one[name]["live_bytes"] - exact[name]["live_bytes"])
                       <= one[name]["live_error_bytes"] for one in runs)
    assert covered[True] >= 0.93 * covered.total()
    assert len({one["tiny"]["live_bytes"] for one in runs}) > 5
    for one in runs:
        assert all(one[name][figure] == exact[name][figure] for name in LARGE for figure in FIGURES)
        total = one["total"]
        assert abs(total["peak_bytes"] - exact["total"]["peak_bytes"]) <= total["peak_error_bytes"]


@pytest.mark.parametrize("flags, mode", [
    ((), "threads"), ((), "fork"), (("-Wl,--no-as-needed", "-ljemalloc"), "threads"),
    (STATIC_JEMALLOC, ""),
], ids=["threads", "fork", "jemalloc", "jemalloc-hooks-alone"])
def test_estimates_under_other_conditions(flags, mode):
    program = build(SIZES, *flags)
    exact = by_function(track("exact", program, mode))
    sampled = by_function(track("sampled", program, mode, seed=7))
    check_close(sampled, exact, ["total", *SMALL])
    assert all(sampled[name][figure] == exact[name][figure] for name in LARGE for figure in FIGURES)


@pytest.mark.parametrize("flags", [(), ("-Wl,--no-as-needed", "-ljemalloc")],
                         ids=["libstdc++", "jemalloc"])
def test_operator_new(flags):
    program = build("programs/allocator_mix.cc", *flags)
    check_close(by_function(track("sampled", program, seed=3)),
                by_function(track("exact", program)), ["allocate_each_kind"])


def test_a_seed_repeats_the_samples_and_a_snapshot_keeps_their_errors():
    nmt("run", "-o", "named", "--sample", "16K", "--sample-seed", 5, "--", build(SIZES))
    snapshot, ledger = detail("named"), detail(track("raw", build(SIZES), seed=5))
    assert snapshot["estimated"] and snapshot["processes"][0]["sample_bytes"] == RATE
    assert snapshot["total"] == ledger["total"]
    assert snapshot["categories"] == ledger["categories"]
    assert all(item["live_error_bytes"] > 0 for item in snapshot["sites"] + snapshot["categories"])


def test_only_estimates_are_marked():
    track("exact", build(SIZES))
    track("sampled", build(SIZES), seed=1)
    text = nmt("detail", "sampled").stdout
    assert "Note: heap figures are estimates from one sample in 16KB" in text
    assert all("(estimate ±" in line for line in text.splitlines() if "malloc=" in line
               or "malloc:" in line or "allocated in all" in line)
    assert "estimates" in nmt("detail", "sampled", "--format", "folded").stderr
    metrics = nmt("detail", "sampled", "--format", "prometheus").stdout
    assert all(f"\nnmt_{name}_bytes{{" in metrics
               for name in ("sample", "live_error", "site_live_error"))

    exact = detail("exact")
    assert not exact["estimated"] and exact["processes"][0]["sample_bytes"] is None
    assert "live_error_bytes" not in exact["total"]
    assert "estimate" not in nmt("detail", "exact").stdout.split("Total:")[1]


def test_a_sum_of_processes_with_different_rates():
    script = 'NMT_SAMPLE=off "$0"; NMT_SAMPLE=4K "$0"; NMT_SAMPLE=16K "$0"; true'
    track("sum", "sh", "-c", script, build(SIZES), seed=2, rate="off")
    report = detail("sum")
    assert {process["sample_bytes"] for process in report["processes"]} == {None, 4096, RATE}
    assert "more often in some processes" in report["notes"][0]["text"]

    truth = by_function(track("exact", build(SIZES)))["near_mean"]["live_bytes"]
    site = by_function("sum")["near_mean"]
    assert abs(site["live_bytes"] - 3 * truth) <= 2 * site["live_error_bytes"]
    assert site["live_error_bytes"] < 2 * math.sqrt(3 * truth * RATE)


@pytest.mark.parametrize("base_rate, target_rate", [
    ("16K", "16K"), ("off", "16K"), ("16K", "off"), ("1K", "64K"), ("64K", "1K")])
def test_the_gate_ignores_noise_and_catches_a_leak(base_rate, target_rate):
    def gate(seed, kib, limit, status):
        base = track(f"base-{seed}", build(SPREAD), 0, seed=seed, rate=base_rate)
        target = track(f"target-{seed}", build(SPREAD), kib, seed=seed + 100, rate=target_rate)
        return nmt("diff", base, target, "--format", "json", *limit, status=status)

    for seed in (1, 2):
        report = json.loads(gate(seed, 0, ["--fail-over", "1%", "--fail-over", "1K"], 0).stdout)
        assert len(report["sites"]) > 1500
        assert abs(report["total"]["live_bytes_change"]) <= (
            2 * report["total"]["live_change_error_bytes"])
    for limit in ("5%", "1M"):
        result = gate(4, 4096, ["--fail-over", limit], 1)
        named = [line for line in result.stderr.splitlines() if " in spread grew" in line]
        assert len(named) == 1 and "leak in spread grew by an estimated" in named[0]
    gate(4, 4096, ["--fail-over", "8M"], 0)


def test_samples_that_a_process_kept_since_its_baseline_add_no_noise():
    with running(build(SPREAD), "1024") as process:
        nmt("baseline", process.pid, "-o", "base.nmt")
        leak_more(process)
        result = nmt("diff", "base.nmt", process.pid, "--fail-over", "200K", "--format", "json",
                     status=1)
    total = json.loads(result.stdout)["total"]
    assert "the total grew" in result.stderr
    assert total["live_change_error_bytes"] < total["live_error_bytes"] / 3


def test_rss_does_not_call_unsampled_blocks_free():
    with running(build(SPREAD), "0") as process:
        report = json.loads(nmt("rss", process.pid, "--format", "json").stdout)
    assert report["parts"]["heap_free"] == 0 and report["parts"]["unexplained"] > 20 << 20
    assert sum(report["parts"].values()) == report["rss_bytes"]
    assert "heap_unexplained" in codes(report)


def test_a_limit_is_refused():
    result = nmt("run", "--sample", "1M", "--limit", "1G", "--", "touch", "ran", status=125)
    assert "needs exact figures" in result.stderr and not Path("ran").exists()
    run(NMT, "run", "--limit", "1G", "--", "true", env={"NMT_SAMPLE": "1M"}, status=125)


def test_a_process_with_no_sample_says_why_it_shows_nothing():
    track("out", "ls", seed=1, rate="1G")
    assert codes(detail("out")) == ["sampled", "no_samples"]
    track("other", "ls", seed=2, rate="1G")
    result = nmt("diff", "out", "other", "--fail-over", "1M", status=2)
    assert "no allocation was sampled" in result.stderr


@pytest.mark.parametrize("at_exit", ["report", "leaks"])
def test_no_leak_is_claimed_of_a_sampled_run(at_exit):
    preloaded(build(SPREAD), 64, env={"NMT_AT_EXIT": at_exit, **sampling(1)})
    assert " sampled, " in nmt("leaks", "out", status=2).stderr
