"""Stripped code is named from files that lie elsewhere or come later, and never from another's."""
import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from attached import busy, host, tell
from harness import NMT, TESTS, detail, nmt, note_codes, run
from processes import eventually, needs_ptrace, require_namespaces, started

NAMED, NAMELESS = ["make_index", "make_index", "make_table"], [None] * 3


def build_stripped(name, *flags):
    """Leaves its debug file in NAME.kept, where nmt does not look. Returns the build id."""
    run("gcc", "-g", *flags, TESTS / "programs/names/two_calls.c", "-o", name)
    run("objcopy", "--only-keep-debug", name, f"{name}.kept")
    run("strip", name)
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", name).stdout)[1]


@pytest.fixture
def build_id():
    return build_stripped("program")


def track(*flags, output="out", **options):
    return nmt("run", "-o", output, *flags, "--", "./program", **options)


def place(source, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


def names(*flags, **options):
    report = json.loads(nmt("detail", "out", "--format", "json", *flags, **options).stdout)
    return [site["frames"][0]["function"] for site in report["sites"]]


@contextmanager
def debuginfod(build_id):
    """Serves ./served in a network of its own, since it would listen on every interface. Yields a
    function that runs nmt there."""
    require_namespaces()
    serve = "ip link set lo up && echo up && exec debuginfod -p 8002 -d :memory: -F served"
    with subprocess.Popen(["unshare", "--user", "--map-root-user", "--net", "sh", "-c", serve],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        def inside(*command, **options):
            return run("nsenter", "-t", server.pid, "--user", "--net", "--preserve-credentials",
                       *command, **options,
                       env={"DEBUGINFOD_URLS": "http://127.0.0.1:8002", "no_proxy": "127.0.0.1"})

        try:
            assert server.stdout.readline() == b"up\n"
            for _ in range(1200):
                found = inside("debuginfod-find", "debuginfo", build_id, status=None)
                shutil.rmtree("debuginfod", ignore_errors=True)
                if found.returncode == 0:
                    break
                assert server.poll() is None
                time.sleep(0.05)
            yield lambda *arguments: inside(NMT, *arguments)
        finally:
            server.kill()


def test_a_server_names_it_only_under_the_flag(build_id):
    place("program.kept", "served/program.debug")
    with debuginfod(build_id) as nmt_there:
        nmt_there("run", "-o", "out", "--", "./program")
        assert "run `nmt detail --debuginfod TARGET`" in nmt_there("detail", "out").stdout
        assert names() == NAMELESS
        assert "make_index+0x" in nmt_there("detail", "--debuginfod", "out").stdout
    assert names() == NAMED, "the cache has it now"


def test_a_run_fetches_names_for_its_snapshot(build_id):
    place("program.kept", "served/program.debug")
    with debuginfod(build_id) as nmt_there:
        nmt_there("run", "-o", "out", "--debuginfod", "--", "./program")
    shutil.rmtree("debuginfod")
    assert names() == NAMED


def test_a_server_that_hangs_is_asked_once(build_id):
    track()
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = nmt("detail", "out", "--debuginfod", env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_TIMEOUT": 1, "no_proxy": "127.0.0.1"})
    assert result.stderr.count("debuginfod stalled on program") == 1
    assert "debuginfod did not supply the names" in result.stdout


def test_a_terminal_shows_the_wait_and_then_the_whole_complaint(build_id):
    track()
    with socket.create_server(("127.0.0.1", 0)) as server:
        shown = run("script", "-qc", f"'{NMT}' detail out --debuginfod", "/dev/null", env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_TIMEOUT": 3, "no_proxy": "127.0.0.1"}).stdout
    assert "nmt: fetching names, 0 KB so far, for program" in shown
    assert re.search(r"nmt: debuginfod stalled on program, .* seconds to wait\n", shown)


def test_bad_flags_are_refused():
    assert "set DEBUGINFOD_URLS" in nmt("detail", "out", "--debuginfod", status=2).stderr
    assert "must be a folder" in track("--debug-dir", "absent", status=125).stderr


@pytest.mark.parametrize("path", [
    "debuginfod/{id}/debuginfo", "more/{id}/debuginfo", "more/.build-id/{head}/{tail}.debug",
    "more/program.debug", "more/program"])
def test_a_file_that_comes_later_counts_if_it_is_that_build(build_id, path):
    path = path.format(id=build_id, head=build_id[:2], tail=build_id[2:])
    flags = ["--debug-dir", "ledgers", "--debug-dir", "more"]
    Path("more").mkdir()
    track()
    assert build_stripped("other", "-Wl,--build-id=md5") != build_id
    place("other.kept", path)
    assert names(*flags) == NAMELESS
    place("program.kept", path)
    Path("program").unlink()
    assert names(*flags) == NAMED
    assert "unnamed_frames" not in note_codes(detail("out", *flags))


@pytest.mark.parametrize("variable, folder", [
    ("XDG_CACHE_HOME", "debuginfod_client"), ("HOME", ".cache/debuginfod_client"),
    ("HOME", ".debuginfod_client_cache")])
def test_the_usual_caches(build_id, variable, folder):
    track()
    place("program.kept", f"home/{folder}/{build_id}/debuginfo")
    assert names(env={"DEBUGINFOD_CACHE_PATH": "", "XDG_CACHE_HOME": "", "HOME": "",
                      variable: Path("home").resolve()}) == NAMED


@pytest.mark.parametrize("cut, expected", [(None, NAMED), (200, NAMELESS)])
def test_embedded_symbols(build_id, cut, expected):
    run("objcopy", "--strip-debug", "program.kept", "small")
    run("xz", "small")
    Path("section").write_bytes(Path("small.xz").read_bytes()[:cut])
    run("objcopy", "--add-section", ".gnu_debugdata=section", "program")
    track()
    assert names() == expected


def test_nameless_frames_are_shown_and_grouped_by_their_function(build_id):
    symbols = run("nm", "program.kept").stdout
    index, table = [int(re.search(rf"(\w+) t {name}\n", symbols)[1], 16) for name in NAMED[1:]]
    track()
    offsets = [site["frames"][0]["offset"] for site in detail("out")["sites"]]
    text = nmt("detail", "out").stdout
    for start, offset in zip([index, index, table], offsets):
        assert offset > start and f"] program+{start:#x}+{offset - start:#x}\n" in text
    Path("program").unlink()
    assert [(site["live_bytes"], site["frames"][0]["offset"])
            for site in detail("out", "--group", "function")["sites"]] == [
        (12000, index), (3000, table)]


def test_why_names_a_nameless_function_once(build_id):
    track()
    findings = json.loads(nmt("why", "out", "--format", "json").stdout)["findings"]
    assert [finding["bytes"] for finding in findings] == [12000, 3000]


def test_names_that_came_between_two_runs_are_no_growth(build_id):
    track(output="before")
    place("program.kept", "more/program.debug")
    track("--debug-dir", "more")
    for pair in ["before", "out"], ["out", "before"]:
        nmt("diff", *pair, "--fail-over", "1")
        nmt("diff", *pair, "--fail-over", "1", "--debug-dir", "more")


@needs_ptrace
def test_the_reports_of_attach_and_watch_use_the_folders_too():
    Path("more").mkdir()
    run("objcopy", "--only-keep-debug", busy(), "more/program.debug")
    run("strip", busy(), "-o", "program")
    with host("./program") as process:
        nmt("attach", process.pid, "-o", "attached", "--debug-dir", "more")
        tell(process, "keep")
        with started(NMT, "watch", process.pid, "--every", "1h", "-o", "watched",
                     "--debug-dir", "more"):
            eventually(lambda: list(Path().glob("watched/*.txt")))
    for folder in "attached", "watched":
        assert "busy.c:" in eventually(lambda: list(Path(folder).glob("*.txt")))[0].read_text()
