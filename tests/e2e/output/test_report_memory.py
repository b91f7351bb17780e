"""What reports, diffs and the gate show of mappings, stacks, arenas, categories and limits."""
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import LIBRARY, build, detail, functions, nmt

KB, MB = 1 << 10, 1 << 20
EVERYTHING = ["reserve", "commit", "commit", "config", "cache", "pool", "worker"]


def program():
    return build("programs/report_memory.c")


def record(output, *steps, status=0, **settings):
    nmt("run", "-o", output, "--", program(), *steps, env=settings, status=status)
    return output


def categories(report):
    return {category["name"]: category["usage"] for category in report["categories"]}


def site_of(sites, function):
    (site,) = [site for site in sites if function in functions(site)]
    return site


def mapped(figures):
    return figures["reserved_bytes"], figures["committed_bytes"], figures["mappings"]


def test_each_byte_is_counted_once():
    report = detail(record("out", *EVERYTHING))
    memory, by_name = report["usage"], categories(report)
    assert {note["code"] for note in report["notes"]} <= {"unnamed_frames"}
    assert mapped(site_of(report["mmap_sites"], "reserve_table")) == (64 * MB, 8 * MB, 1)
    assert by_name["Cache"]["committed_bytes"] == 200 * KB + 2 * MB
    assert by_name["Pool"]["committed_bytes"] == 4 * MB
    assert by_name["Pool"]["malloc"]["live_bytes"] == by_name["Pool"]["mmap"]["mappings"] == 0
    assert site_of(report["sites"], "open_pool")["arena"]
    blocks = site_of(report["arena_sites"], "take_block")
    assert functions(blocks)[0] == "take_block"
    assert (blocks["live_bytes"], blocks["allocated_blocks"]) == (29 * KB, 30)

    stack = site_of(report["mmap_sites"], "start_worker")
    assert (stack["kind"], stack["category"], stack["mappings"]) == ("stack", "Thread", 1)
    assert stack["committed_bytes"] == MB < stack["reserved_bytes"]

    assert report["total"]["live_bytes"] == sum(site["live_bytes"] for site in report["sites"])
    for key in "reserved_bytes", "committed_bytes":
        assert memory[key] == sum(category[key] for category in by_name.values())
        assert memory[key] == report["total"]["live_bytes"] + sum(
            site[key] for site in report["mmap_sites"])
    for site in report["mmap_sites"]:
        assert site["reserved_bytes"] == sum(region["end"] - region["start"]
                                             for region in report["regions"]
                                             if region["site"] == site["id"])


def test_text_has_jcmds_lines_and_the_map():
    text = nmt("detail", record("out", *EVERYTHING)).stdout
    for line in ["       mmap:   reserved=70656KB, committed=13312KB #3",
                 "       of those, arenas: 4096KB (in use: 29KB #29)",
                 "-                     Cache (reserved=2248KB, committed=2248KB)",
                 "                            (mmap: reserved=65536KB, committed=8192KB)",
                 "                            (arena: reserved=3072KB, committed=3072KB)",
                 "                            (arena in use=29KB #29)",
                 "                            (thread #1)"]:
        assert line in text.splitlines()
    assert "(arena=1024KB type=Pool #1)" in text
    assert "(mmap: reserved=65536KB, committed=8192KB type=report_memory #1)" in text
    entry = re.search(r"\] reserved 65536KB for report_memory from\n((?:[ \t].*\n)+)", text)[1]
    assert "reserve_table" in entry and entry.count("] committed 4096KB\n") == 2
    assert "for Thread Stack from" in text


def test_what_is_committed_ranks_above_what_is_reserved():
    report = detail(record("out", "reserve", "cache"))
    assert list(categories(report)) == ["Cache", "report_memory"]
    assert [site["category"] for site in report["mmap_sites"]] == ["Cache", "report_memory"]


def test_the_map_follows_the_flags():
    record("out", *EVERYTHING)
    for flags in ["--top", "1"], ["--filter", "reserve_table"], ["--top=1", "--group=library"]:
        report = detail("out", *flags)
        (site,) = report["mmap_sites"]
        assert mapped(site) == (64 * MB, 8 * MB, 1)
        assert [region["site"] for region in report["regions"]] == [site["id"]] * 4
    assert detail("out", "--at-peak")["usage"] is None
    assert "mmap" not in nmt("detail", "out", "--at-peak").stdout


def test_the_gate_judges_mappings_only_on_request():
    record("old", "config", "reserve", "commit")
    record("new", "config", "reserve", "commit", "commit")
    record("reserved", "config", "reserve", "commit", "reserve")
    text = nmt("diff", "old", "new", "--fail-over", "0").stdout
    assert "(mmap: reserved=65536KB, committed=8192KB +4096KB type=report_memory #1)" in text
    for command in "diff", "summary.diff":
        failed = nmt(command, "old", "new", "--fail-over", "1M", "--with-mappings", status=1)
        assert "the total grew by 4096KB" in failed.stderr
    nmt("diff", "old", "new", "--fail-over", "4M", "--with-mappings")
    nmt("diff", "old", "reserved", "--fail-over", "0", "--with-mappings")
    assert "needs --fail-over" in nmt("diff", "old", "new", "--with-mappings", status=2).stderr


def test_a_program_that_only_maps_passes_no_gate_on_the_heap():
    record("out", "reserve")
    nmt("diff", "out", "out", "--fail-over", "0", "--with-mappings")
    assert "nothing was tracked" in nmt("diff", "out", "out", "--fail-over", "0", status=2).stderr


def test_tags_are_matched_by_name_whatever_their_order():
    record("old", "cache", "pool")
    record("new", "pool", "cache")
    report = json.loads(nmt("diff", "old", "new", "--format", "json").stdout)
    assert {site["live_bytes_change"] for site in report["sites"] + report["arena_sites"]} == {0}
    assert [site["reserved_bytes_change"] for site in report["mmap_sites"]] == [0, 0]


def test_a_tag_wins_then_the_first_rule_then_the_library():
    record("out", *EVERYTHING)
    Path("rules").write_text("Table: ^reserve_\nStart up: ^main$\nConfig: load_config\n")
    by_name = categories(detail("out", "--categories", "rules"))
    assert set(by_name) == {"Table", "Start up", "Cache", "Pool", "Thread"}
    assert by_name["Table"]["reserved_bytes"] == 64 * MB
    Path("first").write_text("Config: load_config\n")
    by_name = categories(detail("out", "--categories", "first"))
    assert by_name["Config"]["committed_bytes"] == 100 * KB and "report_memory" in by_name
    text = nmt("summary.diff", "out", "out", "--categories=first", "--categories=rules").stdout
    assert " Config (reserved=100KB, committed=100KB)" in text and " Table (" in text


def test_rules_mean_the_same_however_they_were_saved():
    record("out", *EVERYTHING)
    Path("clean").write_text("Config: load_config\nBig table: ^reserve_table$\n")
    Path("saved").write_bytes(b"\xef\xbb\xbfConfig:load_config\r\n\r\n  # the rest\r\n"
                              b"\tBig table :  ^reserve_table$  # 64M")
    clean = detail("out", "--categories", "clean")
    assert {"Config", "Big table"} <= set(categories(clean))
    assert detail("out", "--categories", "saved") == clean
    Path("pasted").write_bytes(Path("saved").read_bytes().replace(b" ", "\u00a0".encode()))
    assert detail("out", "--categories", "pasted") == clean


@pytest.mark.parametrize("content, complaint", [
    (b"a: b\r\n\r\nload_config\r\n", "line 3: 'load_config' is no rule"),
    (b"std::vector", "line 1: 'std::vector' is no rule"),
    (b": b", "names no category"),
    (b"a: # b", "has no pattern"),
    (b"a: 'b*'", "in quotes"),
    ("a: \u201cb*\u201d".encode(), "in quotes"),
    ("a: b".encode("utf-16"), "save it as UTF-8"),
    (b"a: b\n" * 1001, "line 1001: there may be at most 1000"),
    (b"#" * (MB + 1), "larger than the 1 MiB"),
], ids=range(9))
def test_a_bad_rules_file_is_refused_by_its_cause(content, complaint):
    Path("rules").write_bytes(content)
    assert complaint in nmt("summary", "out", "--categories", "rules", status=2).stderr


def test_the_summary_level_compares_by_category():
    record("detail", *EVERYTHING)
    record("summary", *EVERYTHING, NMT_LEVEL="summary")
    record("grown", *EVERYTHING, "cache", NMT_LEVEL="summary")
    report = detail("summary")
    assert categories(report) == categories(detail("detail"))
    assert not any(site["frames"] for site in report["sites"] + report["mmap_sites"])
    assert "NMT_LEVEL=summary keeps no stacks.\n" in nmt("detail", "summary").stdout
    nmt("diff", "detail", "summary", "--fail-over", "0", "--with-mappings")
    nmt("diff", "summary", "detail", "--fail-over", "0", "--with-mappings")
    failed = nmt("diff", "detail", "grown", "--fail-over", "100K", status=1)
    assert "the category Cache grew by 200KB" in failed.stderr
    assert "needs stacks" in nmt("diff", "summary", "detail", "--filter", "main", status=2).stderr


def test_a_limit_is_named():
    record("fatal", "config", "cache", NMT_LIMIT="Cache:100K:fatal", status=134)
    (process,) = detail("fatal")["processes"]
    assert (process["state"], process["exit_status"]) == ("aborted", None)
    assert "(aborted at a limit of Cache:100K:fatal)" in nmt("summary", "fatal").stdout
    record("oom", "config", "config", "config", NMT_LIMIT="150K:oom")
    assert "made fail, first at 150K:oom: 2." in nmt("summary", "oom").stdout


def test_a_running_process_has_its_rss_also_in_a_snapshot():
    command = ["env", f"LD_PRELOAD={LIBRARY}", program(), "config", "reserve", "wait", "commit",
               "wait"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as host:
        host.stdout.readline()
        nmt("baseline", host.pid, "-o", "before.nmt")
        host.stdin.write(b"\n")
        host.stdout.readline()
        now = detail(host.pid)["processes"][0]["rss_bytes"]
        pages = int(Path(f"/proc/{host.pid}/statm").read_text().split()[1])
        text = nmt("summary.diff", "before.nmt", host.pid, "--scale", "MB").stdout
    assert now == pages * 4 * KB
    assert 3 * MB < now - detail("before.nmt")["processes"][0]["rss_bytes"] < 5 * MB
    assert re.search(r"^RSS: +\d+MB \+[345]MB ", text, re.MULTILINE)
    assert detail("nmt-reports")["processes"][0]["rss_bytes"] is None


def test_mappings_that_never_rest_are_read_whole_and_survive_a_kill():
    command = ["env", f"LD_PRELOAD={LIBRARY}", program(), "reserve", "commit", "wait", "churn"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as host:
        try:
            host.stdout.readline()
            reports = [detail(host.pid) for _ in range(15)]
        finally:
            host.kill()
    for report in reports + [detail(host.pid)]:
        assert mapped(site_of(report["mmap_sites"], "reserve_table")) == (64 * MB, 4 * MB, 1)
        if "changing_mappings" not in [note["code"] for note in report["notes"]]:
            assert mapped(report["usage"]["mmap"]) in [
                (64 * MB, 4 * MB, 1), (67 * MB, 4 * MB, 2), (67 * MB, 5 * MB, 2)]
