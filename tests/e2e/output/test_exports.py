"""Folded stacks, pprof and Prometheus text, from targets, sums, diffs and periodic reports."""
import gzip
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from exported import check_metrics, export, folded, metrics, pprof, pprof_flat, values
from harness import NMT, build, detail, functions, held_by, nmt, run
from hostile import NASTY_KEPT, NASTY_SHOWN, TOTAL_BYTES, hostile_run
from processes import UNSHARE, eventually, require_namespaces, started, tracked
from puppet import Puppet, puppet

KB = 1024
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


@pytest.fixture
def snapshots():
    """before.nmt and after.nmt, of one process."""
    with puppet() as host:
        host.do(leak=100, cache=50, tooth=20, churn=1000)
        nmt("baseline", host.pid, "-o", "before.nmt")
        host.do(leak=300, tooth=0)
        nmt("baseline", host.pid, "-o", "after.nmt")


def leaves(text):
    return {frames[-1]: figure for frames, figure in folded(text)}


def test_folded_stacks_add_up_to_the_total(snapshots):
    total = detail("after.nmt")["total"]
    lines = folded(export("folded", "after.nmt"))
    assert (["main", "resize", "leak"], 300 * KB) in [(stack[-3:], size) for stack, size in lines]
    assert sum(size for _, size in lines) == total["live_bytes"]
    assert leaves(export("folded", "after.nmt", "--top", 1)) == {
        "leak": 300 * KB, "[other]": total["live_bytes"] - 300 * KB}
    assert leaves(export("folded", "after.nmt", "--sort", "allocated"))["churn"] == 1000 * KB
    assert leaves(export("folded", "after.nmt", "--sort", "blocks"))["cache"] == 50
    assert (["puppet"], total["live_bytes"]) in folded(
        export("folded", "after.nmt", command="summary"))


def test_a_folded_diff_has_both_figures(snapshots):
    text = export("folded", "before.nmt", "after.nmt", command="diff")
    for line in (f";leak {100 * KB} {300 * KB}\n", f";cache {50 * KB} {50 * KB}\n",
                 f";tooth {20 * KB} 0\n"):
        assert line in text


def test_metrics_keep_the_top_sites_and_sum_the_rest(snapshots):
    total = detail("after.nmt")["total"]
    text = export("prometheus", "after.nmt", "--top", 2)
    assert values(text, "nmt_site_live_bytes", "function") == {
        "leak": 300 * KB, "cache": 50 * KB, None: total["live_bytes"] - 350 * KB}
    for metric, key in (("live_bytes", "live_bytes"), ("live_blocks", "live_blocks"),
                        ("allocated_bytes_total", "allocated_bytes"), ("peak_bytes", "peak_bytes")):
        assert values(text, f"nmt_{metric}", "program") == {"puppet": total[key]}
    assert sum(values(text, "nmt_category_live_bytes", "category").values()) == total["live_bytes"]
    assert "nmt_site" not in export("prometheus", "after.nmt", command="summary")


def test_metrics_are_bounded_by_default():
    nmt("run", "-o", "out", "--", "perl", "-e", "1")
    text = export("prometheus", "out", "--sort", "allocated")
    assert len(values(text, "nmt_site_live_bytes", "site")) == 20 + 1


def test_exports_say_when_figures_are_estimates():
    nmt("run", "--sample", "4K", "-o", "out", "--", "perl", "-e", "1")
    assert values(export("prometheus", "out"), "nmt_sample_bytes", "program") == {"perl": 4 * KB}
    assert "estimate" in nmt("detail", "out", "--format", "folded").stderr


def test_a_site_keeps_its_label_in_another_place_and_build():
    Path("elsewhere").mkdir()
    labels = []
    for program in None, shutil.copy(build("programs/live/puppet.c", "-Os"), "elsewhere"):
        with puppet(program=program) as host:
            host.do(leak=100 + len(labels))
            text = export("prometheus", host.pid, "--top", 1)
            labels.append(set(values(text, "nmt_site_live_bytes", "site")))
    assert labels[0] == labels[1] and len(labels[0]) == 2


@pytest.mark.parametrize("arguments, message", [
    ("diff before.nmt after.nmt --format prometheus", "no diff"),
    ("detail after.nmt --at-peak --format prometheus", "no --at-peak"),
    ("statistics after.nmt --format pprof", "must be text or json"),
    ("detail after.nmt --format svg", "folded, pprof"),
    ("detail before.nmt after.nmt", "counted twice"),
    ("summary after.nmt ./after.nmt", "counted twice"),
    ("detail after.nmt missing.nmt", "missing.nmt"),
])
def test_what_has_no_answer_is_refused(snapshots, arguments, message):
    result = nmt(*arguments.split(), status=2)
    assert message in result.stderr and result.stdout == ""


def test_a_terminal_gets_no_binary(snapshots):
    master, terminal = pty.openpty()
    result = subprocess.run([NMT, "detail", "after.nmt", "--format", "pprof"], stdout=terminal,
                            stderr=subprocess.PIPE, text=True)
    os.close(master)
    os.close(terminal)
    assert result.returncode == 2 and "-o heap.pb.gz" in result.stderr


def test_machines_with_equal_pids_and_paths_are_summed_apart():
    require_namespaces()
    source = Path(shutil.copy(build("programs/live/puppet.c"), "server")).absolute()
    for output, flags in ("one", []), ("two", ["-Dcache=hoard", "-O1"]):
        shutil.copy(build("programs/live/puppet.c", *flags), source)
        run(*UNSHARE, *tracked("bare", source, output=output), input="cache 7\n")
    report = detail("one", "two")
    assert [process["pid"] for process in report["processes"]] == [1, 1]
    assert held_by(report, "cache") == held_by(report, "hoard") == (7 * KB, 7)
    assert report["total"]["peak_bytes"] is None
    assert values(export("prometheus", "one", "two"), "nmt_live_bytes", "pid") == {
        None: report["total"]["live_bytes"]}


@pytest.mark.full
def test_pprof_gives_our_totals(snapshots):
    report = detail("after.nmt")
    export("pprof", "after.nmt", "-o", "heap.pb.gz")
    for sample_type, key in (("inuse_space", "live_bytes"), ("inuse_objects", "live_blocks"),
                             ("alloc_space", "allocated_bytes"),
                             ("alloc_objects", "allocated_blocks")):
        assert sum(pprof_flat("heap.pb.gz", sample_type).values()) == report["total"][key]
    assert pprof_flat("heap.pb.gz")["leak"] == 300 * KB

    notes = run("readelf", "-n", build("programs/live/puppet.c")).stdout
    assert re.search(r"Build ID: \w+", notes)[0] in pprof("-top", "heap.pb.gz")
    frame = report["sites"][0]["frames"][0]
    assert f"leak {frame['file']}:{frame['line']}" in pprof("-raw", "heap.pb.gz")

    export("pprof", "after.nmt", "--top", 1, "-o", "top.pb.gz")
    assert pprof_flat("top.pb.gz")["[other]"] == report["total"]["live_bytes"] - 300 * KB


@pytest.mark.full
def test_pprof_reads_a_diff(snapshots):
    export("pprof", "before.nmt", "after.nmt", "-o", "diff.pb.gz", command="diff")
    assert pprof_flat("diff.pb.gz") == {"leak": 200 * KB, "tooth": -20 * KB}


def strictly(form, target):
    """The export, which must be UTF-8 with no control character but the newline."""
    export(form, target, "-o", "exported")
    text = Path("exported").read_bytes().decode()
    assert not CONTROL.search(text)
    return text


def test_hostile_names_stay_text():
    out = hostile_run()
    text = strictly("text", out)
    assert f"fn{NASTY_SHOWN}+0x" in text and f"tag{NASTY_SHOWN}" in text

    strictly("json", out)
    report = detail(out)
    assert {functions(site)[0] for site in report["sites"]} == {f"fn{NASTY_KEPT}"}
    assert f"tag{NASTY_KEPT}" in {site["category"] for site in report["sites"]}
    frame = report["sites"][0]["frames"][0]
    assert frame["module"].endswith("exe" + NASTY_KEPT.replace("/", ""))
    assert frame["file"].endswith("src" + NASTY_KEPT.replace("/", "") + ".c")

    lines = folded(strictly("folded", out))
    leaf = "fn" + NASTY_SHOWN.replace(";", ":").replace(" ", "_")
    assert {tuple(stack[-2:]) for stack, _ in lines} == {("main", leaf)}
    assert sum(size for _, size in lines) == TOTAL_BYTES

    text = strictly("prometheus", out)
    assert set(values(text, "nmt_site_live_bytes", "function")) == {f"fn{NASTY_SHOWN}", None}
    categories = values(text, "nmt_category_live_bytes", "category")
    assert sorted(categories.values()) == [500, 1000, 2000, 3000, 4000]

    export("pprof", out, "-o", "heap.pb.gz")
    message = gzip.decompress(Path("heap.pb.gz").read_bytes())
    assert f"fn{NASTY_SHOWN}".encode() in message and b"\x1b[31m" not in message


@pytest.mark.full
def test_other_tools_take_hostile_names():
    out = hostile_run()
    check_metrics(export("prometheus", out))
    export("pprof", out, "-o", "heap.pb.gz")
    assert pprof_flat("heap.pb.gz") == {f"fn{NASTY_SHOWN}": TOTAL_BYTES}
    assert not CONTROL.search(pprof("-raw", "heap.pb.gz"))


def textfile(name="nmt.prom"):
    path = Path("out", name)
    return path.read_text() if path.exists() else ""


@pytest.mark.parametrize("way", ["run", "bare"])
def test_periodic_reports_take_any_format_under_retention(way):
    command = ["env", "NMT_INTERVAL=20ms", "NMT_KEEP=3", "NMT_FORMAT=JSON, folded,pprof,prometheus",
               *tracked(way, build("programs/live/puppet.c"))]
    with started(*command) as process:
        host = Puppet(process)
        for size in range(101, 107):
            host.do(leak=size)
            eventually(lambda: values(textfile(), "nmt_site_live_bytes", "function").get("leak") ==
                       size * KB)
        assert values(textfile(), "nmt_running", "pid") == {str(host.pid): 1}
        host.end()
    eventually(lambda: values(textfile(), "nmt_running", "pid") == {str(host.pid): 0})
    eventually(lambda: len(list(Path("out").glob("*-at-*.nmt"))) == 2)
    kinds = sorted(path.name.rpartition("Z.")[2] for path in Path("out").glob("*-at-*"))
    assert kinds == sorted(2 * ["nmt", "json", "folded", "pb.gz"])
    assert leaves(min(Path("out").glob("*.folded")).read_text())["leak"] > 100 * KB


def test_two_watchers_of_one_folder_have_a_textfile_each():
    def watcher(host):
        return started(NMT, "watch", host.pid, "--every", "20ms", "--format", "prometheus",
                       "-o", "out")

    def pids(name):
        return {int(labels["pid"]) for _, labels, _ in metrics(textfile(name))}

    with puppet() as first, puppet() as second, watcher(first):
        eventually(lambda: pids("nmt.prom") == {first.pid})
        with watcher(second):
            eventually(lambda: pids("nmt-2.prom") == {second.pid})
            assert pids("nmt.prom") == {first.pid}


def test_two_containers_with_equal_pids_share_no_series():
    def container():
        return started(*UNSHARE, NMT, "run", "--every", "20ms", "--format", "prometheus", "-o",
                       "out", "--", build("programs/live/puppet.c"))

    def series(name):
        return {(metric, *sorted(labels.items())) for metric, labels, _ in metrics(textfile(name))}

    require_namespaces()
    with container() as one, container() as other:
        assert Puppet(one).pid == Puppet(other).pid
        first, second = (eventually(lambda: series(name)) for name in ("nmt.prom", "nmt-2.prom"))
    assert not first & second


def test_a_wrong_periodic_format_is_named():
    assert "needs --every" in nmt("run", "--format", "pprof", "true", status=125).stderr
    for wrong in "svg", "json,", "jsontext":
        result = nmt("run", "--every", "1s", "--format", wrong, "true", status=125)
        assert f"--format is '{wrong}'" in result.stderr
