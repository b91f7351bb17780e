"""Baselines, diffs, the gate and nmt-diff."""
import contextlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, NMT, ROOT, build, detail, functions, nmt, run
from processes import NOBODY, eventually, ledgers, needs_root, started, tracked

MB = 1 << 20
GROWN = f"-DCACHE_BYTES={3 * MB}"


def service(*flags):
    return build("programs/diffs/service.c", *flags)


def record(output, program, *arguments, depth=32):
    nmt("run", "-o", output, "--depth", depth, "--", program, *arguments)
    return output


def diff(*arguments):
    return json.loads(nmt("diff", "--format", "json", *arguments).stdout)


def changes(report):
    return [(functions(site)[0], site["live_bytes_change"]) for site in report["sites"]
            if site["live_bytes_change"] or site["live_blocks_change"]]


def codes(report):
    return {note["code"] for note in report["notes"]}


def script(*arguments, **options):
    return run(BUILD / "nmt-diff", *arguments, **options)


def request(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


@contextlib.contextmanager
def serving():
    with started(*tracked("bare", service())) as process:
        request(process)
        yield process


def remembered():
    return list(Path("ledgers").glob("*.baseline"))


def test_redis_growth_agrees_with_used_memory():
    def redis(*command, **options):
        return run("redis-cli", "-s", "redis.sock", *command, **options)

    def used_memory():
        return int(re.search(r"used_memory:(\d+)", redis("info", "memory").stdout)[1])

    command = ["redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
               "--logfile", "redis.log"]
    keys = 50000
    with started(*tracked("run", *command)):
        eventually(lambda: "PONG" in redis("ping", status=None).stdout)
        pid = re.search(r"process_id:(\d+)", redis("info", "server").stdout)[1]
        # Redis allocates a histogram for each command when it is first used.
        used_memory()
        before = used_memory()
        nmt("baseline", pid)
        redis("--pipe", input="".join(f"SET key:{i:06} {'v' * 100}\r\n" for i in range(keys)))
        grown = used_memory() - before
        report = diff(pid)
        nmt("diff", pid, "--fail-over", "1M", status=1)

    total = report["total"]
    # Redis counts size classes, which are at most 16 bytes apart for such small blocks. Its
    # clients' buffers come and go between the two readings.
    rounding = grown - total["live_bytes_change"]
    assert -MB // 8 <= rounding <= 15 * total["live_blocks_change"] + MB // 8
    assert total["live_bytes_change"] > keys * 110
    assert sum(site["live_bytes_change"] for site in report["sites"]) == total["live_bytes_change"]
    assert report["sites"][0]["live_blocks_change"] == keys
    assert not re.match(r"z(try)?[mc]alloc", functions(report["sites"][0])[0] or "")


def test_two_identical_runs_diff_to_nothing():
    runs = record("a", service()), record("b", service())
    assert changes(diff(*runs, "--fail-over", "0")) == []
    text = nmt("diff", *runs).stdout
    assert "unchanged sites omitted" in text
    assert not re.search(r" [+-]\d", text[text.index("Total:"):])


def test_a_rebuild_shows_only_the_site_that_grew():
    old, new = service(), service("-DREBUILT", GROWN)
    assert old.parent != new.parent
    report = diff(record("a", old), record("b", new))
    assert changes(report) == [("fill_cache", 2 * MB)]
    assert report["sites"][0]["frames"][0]["line"] > 500
    assert changes(diff("b", "a")) == [("fill_cache", -2 * MB)]


def test_stripped_modules_match_by_build_and_offset():
    def stripped(folder, *flags):
        os.mkdir(folder)
        return shutil.copy(service("-s", *flags), folder)

    record("a", stripped("here"), 1000)
    record("b", stripped("there"), 3000)
    assert changes(diff("a", "b")) == [(None, 2000)]
    assert "different_builds" in codes(diff("a", record("c", stripped("new", "-DREBUILT"))))


def test_a_build_that_lost_its_symbols_still_matches():
    run("strip", "-o", "service", service())
    record("a", service())
    record("b", "./service")
    assert changes(diff("a", "b")) == changes(diff("b", "a")) == []


@pytest.mark.parametrize("depth", [1, 2, 3, 64])
def test_depths_are_reconciled(depth):
    report = diff(record("a", service(), depth=depth), record("b", service(), 777))
    assert changes(report) == [("leak", 777)]
    assert "different_depths" in codes(report)


def test_text_has_signed_deltas_and_new_and_vanished_sites():
    record("a", service(), 8192)
    record("b", service(GROWN))
    text = nmt("detail.diff", "a", "b").stdout
    assert re.search(r"^Total: reserved=\d+KB \+2040KB, committed=\d+KB \+2040KB$", text, re.M)
    assert re.findall(r"\(malloc=.* type=.*", text) == [
        "(malloc=3072KB type=service +2048KB #1)", "(malloc=0KB type=service -8KB #0 -1)"]
    assert "(malloc=8KB type=service +8KB #1 +1)" in nmt("diff", "b", "a").stdout
    summary = nmt("summary.diff", "a", "b").stdout
    assert text.startswith(summary) and "type=" not in summary


def test_json_keys_are_documented():
    report = diff(record("a", service()), "a")
    documented = "".join((ROOT / f"docs/{page}.md").read_text()
                         for page in ("reports", "mappings", "diffs", "sampling"))
    for key in set(re.findall(r'"(\w+)": ', json.dumps(report))):
        assert f"`{key}`" in documented


def test_the_gate_judges_each_site_and_the_total():
    record("a", service(), 2 * MB)
    record("b", service(GROWN))
    assert diff("a", "b")["total"]["live_bytes_change"] == 0
    for command in ("diff", "summary.diff"):
        assert "fill_cache" in nmt(command, "a", "b", "--fail-over", "1M", status=1).stderr
    for limit, status in [("2M", 0), (" 1.99 mib", 1), ("200%", 0), ("199.9 %", 1), ("1x", 2),
                          ("-1", 2), ("", 2)]:
        nmt("diff", "a", "b", "--fail-over", limit, status=status)
    nmt("diff", "a", "b", "--fail-over", "1M", "--fail-over", "1G", status=1)
    nmt("diff", "a", "b", "--fail-over", "1M", "--filter", "load_table")
    nmt("diff", "a", "b", "--fail-over", "1M", "--filter", "no_such_function", status=2)

    record("c", service())
    record("d", service(GROWN), 2 * MB)
    [complaint] = nmt("diff", "c", "d", "--fail-over", "3M", status=1).stderr.splitlines()
    assert "the total grew by 4096KB" in complaint


@pytest.mark.parametrize("size, status", [(4096, 0), (100000, 1)])
def test_a_percentage_catches_a_new_leak_but_not_noise(size, status):
    record("a", service(GROWN))
    nmt("diff", "a", record("b", service(GROWN), size), "--fail-over", "5%", status=status)


def test_unusable_data_never_passes():
    record("good", service())
    record("empty", "true")
    nmt("baseline", "good", "-o", "whole.nmt")
    Path("cut.nmt").write_bytes(Path("whole.nmt").read_bytes()[:-20])
    nmt("run", "-o", "lost", "--", "sh", "-c", f"exec env -u LD_PRELOAD {service()}")
    for bad in ("empty", "cut.nmt", "missing", "lost"):
        for pair in (("good", bad), (bad, "good"), (bad, bad)):
            assert nmt("diff", *pair, "--fail-over", "1G", status=2).stderr
    nmt("baseline", "empty", "-o", "empty.nmt", status=2)
    assert "remembered" in nmt("diff", "good", status=2).stderr


def test_a_baseline_is_remembered_for_its_process_alone():
    with serving() as process, serving() as other:
        assert "nmt baseline" in nmt("diff", process.pid, status=2).stderr
        nmt("baseline", process.pid)
        request(process)
        nmt("baseline", process.pid, "-o", "later.nmt")
        request(process)
        assert changes(diff(process.pid)) == [("on_request", 2 * MB)]
        assert changes(diff("later.nmt", process.pid)) == [("on_request", MB)]
        nmt("diff", other.pid, status=2)
        nmt("baseline", process.pid)
        assert changes(diff(process.pid)) == []
        [file] = remembered()
        assert file.stat().st_mode & 0o777 == 0o600

        # Even under another process's name, it is not taken for that one's.
        nmt("baseline", other.pid)
        [others] = set(remembered()) - {file}
        shutil.copy(file, others)
        nmt("diff", other.pid, status=2)


def test_a_baseline_goes_after_its_process_and_ledger():
    with serving() as killed:
        nmt("baseline", killed.pid)
        request(killed)
    assert changes(diff(killed.pid)) == [("on_request", MB)]
    [old] = remembered()
    for ledger in ledgers():
        ledger.unlink()
    with serving() as process:
        nmt("baseline", process.pid)
    assert len(remembered()) == 1 and not old.exists()
    record("out", service())
    assert len(remembered()) == 1
    for ledger in ledgers():
        ledger.unlink()
    record("out", service())
    assert remembered() == []


def test_a_filter_that_the_target_has_lost_does_not_pass():
    record("old", service())
    record("new", service(GROWN, "-Dfill_cache=load_cache"))
    refused = nmt("diff", "old", "new", "--filter", "^fill_cache", "--fail-over", "1M", status=2)
    assert "only the baseline matches" in refused.stderr
    nmt("diff", "old", "new", "--filter", "^load_cache", "--fail-over", "1M", status=1)


def test_swapped_sides_do_not_pass_the_gate():
    with serving() as process:
        nmt("baseline", process.pid, "-o", "early.nmt")
        request(process)
        nmt("baseline", process.pid, "-o", "late.nmt")
    nmt("diff", "early.nmt", "late.nmt", "--fail-over", "1k", status=1)
    nmt("diff", "late.nmt", "early.nmt")
    refused = nmt("diff", "late.nmt", "early.nmt", "--fail-over", "1k", status=2)
    assert "an earlier state" in refused.stderr


def test_one_process_does_not_pass_for_a_whole_server():
    with started(NMT, "run", "--every", "50ms", "-o", "out", "--",
                 build("programs/live/pool.c")) as process:
        def running():
            return [each["pid"] for each in detail("sum.nmt")["processes"]
                    if each["state"] == "running"]

        eventually(lambda: nmt("baseline", "out", "-o", "sum.nmt", status=None).returncode == 0
                   and len(running()) > 1)
        refused = nmt("diff", "sum.nmt", running()[0], "--fail-over", "1G", status=2)
        assert "alone against a sum" in refused.stderr
        nmt("diff", "sum.nmt", "out", "--fail-over", "1000G")
        process.stdin.close()
        assert process.wait() == 0


@needs_root
def test_another_users_file_is_no_baseline():
    with serving() as process:
        nmt("baseline", process.pid)
        os.chown(remembered()[0], NOBODY, NOBODY)
        assert "not a baseline that you took" in nmt("diff", process.pid, status=2).stderr


def test_the_script_records_compares_and_updates():
    gate = "--fail-over", "1M", "new folder/base line.nmt"
    assert "recorded" in script(*gate, "--", service()).stderr
    stored = Path(gate[-1]).read_bytes()
    script(*gate, "--", service())
    assert "fill_cache" in script(*gate, "--", service(GROWN), status=1).stdout
    script("--update", *gate, "--", "sh", "-c", "exit 3", status=2)
    script("--update", *gate, "--", "true", status=2)
    assert Path(gate[-1]).read_bytes() == stored
    assert "fill_cache" in script("--update", *gate, "--", service(GROWN)).stdout
    script(*gate, "--", service(GROWN))


def test_the_script_names_no_folder_that_it_removes():
    assert script("base.nmt", "--", service()).stderr == (
        "nmt-diff: recorded the baseline base.nmt\n")
    assert script("base.nmt", "--", service()).stderr == ""


def test_the_script_takes_processes_and_folders():
    with serving() as process:
        script("live.nmt", process.pid)
        request(process)
        script("live.nmt", process.pid, "--fail-over=1k", status=1)
    record("a", service())
    record("b", service(GROWN))
    assert changes(json.loads(script("a", "b", "--format", "json").stdout)) == [
        ("fill_cache", 2 * MB)]
    script("--fail-over", "lots", "first.nmt", "a", status=2)
    assert not Path("first.nmt").exists()
    precious = Path(shutil.copy(LIBRARY, "precious"))
    script("--update", precious, "a", status=2)
    assert precious.read_bytes() == LIBRARY.read_bytes()
