"""What is counted between `nmt attach` and `nmt detach`, and what is left afterwards."""
import json
import os
import signal
from pathlib import Path

import pytest

from allocators import OTHERS
from attached import (KEPT, attach, busy, code_of, descriptors, host, last_report, live, mappings,
                      tell)
from glibc import OTHERS as OTHER_GLIBCS, on_glibcs
from harness import BUILD, NMT, build, detail, functions, held_by, nmt, note_codes, run
from processes import (AS_NOBODY, UNSHARE, children_of, eventually, ledgers, needs_ptrace,
                       needs_root, public_folder, require_namespaces, started, states)

pytestmark = needs_ptrace

WAYS = {"by_pointer": 1000, "by_calloc": 1001, "by_realloc": 1002, "by_memalign": 1003,
        "by_posix_memalign": 1004, "by_aligned_alloc": 1024, "by_strdup": 1007,
        "by_large_block": 50 << 20, "by_deep_binding": 1008, "by_later_thread": 1009}
LINKED = {"glibc": (), "fixed address": ("-no-pie",),
          **{name: ("-Wl,--no-as-needed", f"-l:{name}") for name in OTHERS},
          "inner jemalloc": ("-Wl,--undefined=malloc", "-l:libjemalloc_pic.a", "-lstdc++", "-lm")}


def under(report, function, kind="sites"):
    return [site for site in report[kind] if function in functions(site)]


def check_ways(program):
    with host(program, 2) as process:
        attach(process.pid)
        tell(process, f"ways {build('programs/attach/plugin.c', '-shared', '-fPIC')}")
        report = last_report(process.pid)

    # The loader's blocks have the same callers.
    assert {way: [site["live_bytes"] for site in under(report, way)].count(size)
            for way, size in WAYS.items()} == dict.fromkeys(WAYS, 1)
    assert report["usage"]["mmap"]["reserved_bytes"] == 3 << 20
    assert report["usage"]["stack"]["mappings"] == 1
    assert set(note_codes(report)) <= {"attached", "unnamed_frames"}


@pytest.mark.parametrize("allocator", LINKED)
def test_every_way_to_the_allocator_is_counted(allocator):
    check_ways(busy(*LINKED[allocator]))


@on_glibcs(*OTHER_GLIBCS)
def test_on_another_glibc():
    check_ways(busy())


@pytest.mark.parametrize("allocator", ["glibc", *OTHERS])
@pytest.mark.parametrize("sample", ["off", "16K"])
def test_no_call_is_counted_or_sampled_twice(allocator, sample):
    with host(build("programs/attach/operators.cc", *LINKED[allocator])) as process:
        attach(process.pid, "--sample", sample)
        tell(process, "go")
        report = last_report(process.pid)

    assert all(functions(site)[0].startswith(("by_", "operator new")) for site in report["sites"])
    for function in ("by_new", "by_aligned_new", "by_posix_memalign", "by_realloc", "by_calloc"):
        blocks = sum(site["allocated_blocks"] for site in under(report, function))
        assert blocks == pytest.approx(200_000, rel=0 if sample == "off" else 0.2), function
    assert report["total"]["live_blocks"] < 10
    assert set(note_codes(report)) <= {"attached", "sampled", "unnamed_frames"}


def test_reports_say_since_when_and_older_frees_change_nothing():
    with host(busy()) as process:
        attach(process.pid)
        assert held_by(live(process.pid), "keep") == (0, 0)
        nmt("baseline", process.pid)
        tell(process, "keep")
        report = live(process.pid)
        assert held_by(report, "keep") == KEPT
        assert (report["total"]["live_bytes"], report["total"]["allocated_bytes"]) == (KEPT[0],) * 2
        assert note_codes(report) == ["attached"]
        assert "counted since 20" in nmt("summary", process.pid).stdout
        nmt("diff", process.pid, "--fail-over", "100K", status=1)
        assert states(last_report(process.pid)) == ["detached"]
        assert not os.listdir("ledgers")
        attach(process.pid)
        nmt("diff", process.pid, status=2)
        nmt("detach", process.pid)


def test_a_detach_gives_everything_back():
    with host(busy(), 2) as process:
        before = descriptors(process.pid), code_of(process.pid, "libc.so.6")
        sizes = []
        for _ in range(3):
            attach(process.pid)
            assert code_of(process.pid, "libc.so.6") != before[1]
            assert not [fields for fields in mappings(process.pid) if fields[1].startswith("rwx")]
            tell(process, "keep")
            assert held_by(last_report(process.pid), "keep") == KEPT
            assert (descriptors(process.pid), code_of(process.pid, "libc.so.6")) == before
            sizes.append(len(mappings(process.pid)))
        assert sizes[2] <= sizes[0] + 2 and not ledgers()
        assert "not tracked" in nmt("detail", process.pid, status=2).stderr
        assert "not attached" in nmt("detach", process.pid, status=2).stderr


def test_children_are_tracked_and_detached_with_their_parent():
    with host(busy()) as process:
        assert "descendants" not in attach(process.pid).stdout
        [child] = tell(process, "fork")
        assert held_by(live(child), "keep") == KEPT
        tell(process, "spawn")
        assert "and 1 more" in nmt("detach", process.pid).stdout
        report = detail("out")
        assert states(report) == ["detached"] * 2 and "untracked_children" in note_codes(report)
        assert code_of(child, "libc.so.6") == code_of(os.getpid(), "libc.so.6")
        [later] = tell(process, "fork")
        assert not ledgers()
        assert "descendants (2) are not tracked" in attach(process.pid).stdout
        nmt("detach", process.pid)
        attach(later)
        nmt("detach", later)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_process_that_ends_gets_its_reports(is_killed):
    with started(busy()) as process:
        process.stdout.readline()
        attach(process.pid, "--every", "20ms")
        tell(process, "keep")
        eventually(lambda: list(Path("out").glob("*-at-*.txt")))
        if is_killed:
            process.kill()
        assert process.communicate()[1] == ""
    eventually(lambda: [path for path in Path("out").glob("*.txt") if "-at-" not in path.name])
    assert states(detail("out")) == ["ended" if is_killed else "exited"]
    assert held_by(detail("out"), "keep") == KEPT


def test_a_detach_writes_the_report_if_the_watcher_has_gone():
    with host(busy()) as process:
        attach(process.pid)
        [watcher] = run("pgrep", "-f", f"^{NMT} attach {process.pid} ").stdout.split()
        os.kill(int(watcher), signal.SIGKILL)
        tell(process, "keep")
        assert held_by(last_report(process.pid), "keep") == KEPT


def test_a_limit_applies():
    with host(busy()) as process:
        attach(process.pid, "--limit", "10K:oom")
        tell(process, "keep")
        assert held_by(last_report(process.pid), "keep") == (8 * 1234, 8)
        tell(process, "keep")


def test_no_setting_outlasts_its_attach():
    with host(busy()) as process:
        for flags in (("--sample", "1M"), ("--limit", "10K:oom"), ("--level", "summary"),
                      ("--depth", 1), ("--at-exit", "raw")):
            attach(process.pid, *flags)
            tell(process, "keep")
            nmt("detach", process.pid)
            attach(process.pid)
            tell(process, "keep")
            [site] = last_report(process.pid)["sites"]
            assert (site["live_bytes"], functions(site)[:2]) == (KEPT[0], ["keep", "main"])
        assert [len(list(Path("out").glob(kind))) for kind in ("*.nmt", "*.txt")] == [10, 9]


def test_why_attaches_for_its_watch_and_leaves_nothing():
    with host(build("programs/attach/grower.c")) as process:
        answer = json.loads(nmt("why", process.pid, "--attach", "--for", "2s", "--depth", 8,
                                "--format", "json").stdout)
        first = answer["findings"][0]
        assert (first["kind"], first["owner"]["function"]) == ("growing", "lose")
        assert [first["pid"]] == children_of(process.pid)
        assert code_of(first["pid"], "libc.so.6") == code_of(os.getpid(), "libc.so.6")
        assert sorted(path.name for path in Path().rglob("*")) == ["ledgers"]


def test_why_detaches_even_if_it_is_killed():
    with host(busy()) as process:
        with started(NMT, "why", process.pid, "--attach", "--for", "1h"):
            eventually(ledgers)
        eventually(lambda: not ledgers())
        assert code_of(process.pid, "libc.so.6") == code_of(os.getpid(), "libc.so.6")


@needs_root
@pytest.mark.parametrize("who", ["itself", "root"])
def test_another_users_process(who):
    with public_folder() as folder:
        program = folder / "busy"
        program.write_bytes(busy().read_bytes())
        program.chmod(0o755)
        hidden = Path("nmt").resolve()  # where the host cannot read the library
        hidden.mkdir(0o700)
        run("cp", NMT, BUILD / "libnmt.so", hidden)
        tool = (folder if who == "itself" else hidden) / "nmt"
        options = {"cwd": folder, "env": {"NMT_LEDGER_DIR": folder / "ledgers"},
                   **(AS_NOBODY if who == "itself" else {})}
        with host(program, **AS_NOBODY) as process:
            run(tool, "attach", process.pid, "-o", folder / "out", **options)
            tell(process, "keep")
            run(tool, "detach", process.pid, **options)
        assert held_by(detail(folder / "out"), "keep") == KEPT
        assert not ledgers(folder / "ledgers")


def test_a_container_is_left_without_a_file():
    require_namespaces()
    script = (f"mount -t tmpfs none /dev/shm && cp {busy()} /dev/shm/busy && "
              f"mount -t tmpfs none {BUILD.resolve()} && exec /dev/shm/busy")
    with host(*UNSHARE, "sh", "-c", script) as process:
        [pid] = children_of(process.pid)
        assert "sees no folder" in attach(pid, "--ledger-dir", "/dev/shm/no", status=2).stderr
        attach(pid, "--ledger-dir", "/dev/shm")
        tell(process, "keep")
        assert held_by(live(pid), "keep") == KEPT
        nmt("baseline", pid, "--ledger-dir", f"/proc/{pid}/root/dev/shm")
        nmt("detach", pid)
        assert held_by(detail("out"), "keep") == KEPT
        assert os.listdir(f"/proc/{pid}/root/dev/shm") == ["busy"]
        assert descriptors(pid) == ["0", "1", "2"]


def test_an_idle_process_has_not_grown():
    with host(busy(), 0, 0) as process:
        attach(process.pid)
        nmt("baseline", process.pid)
        nmt("diff", process.pid, "--fail-over", "1M")
        assert live(process.pid)["total"]["allocated_blocks"] == 0
        nmt("detach", process.pid)
