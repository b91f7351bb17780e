"""nmt why and nmt trend name the user's own Python, Java or Go line."""
import json
import os
import re
import time
from pathlib import Path

import pytest

from harness import TESTS, build, nmt, run
from hunts import advance, playing, take_steps
from languages import DEBIAN_PYTHON, GOS, JAVAS, build_go, fetched, marked
from processes import started, tracked

PROGRAMS = TESTS / "programs/runtimes"
SERVICE, EXTENSION = PROGRAMS / "service.py", PROGRAMS / "extension.c"


def findings(*flags):
    return json.loads(nmt("why", "out", "--format", "json", *flags).stdout)["findings"]


def place(frame):
    return frame and (Path(frame["file"] or "").name, frame["line"])


def serve(python, scene):
    headers = run(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))").stdout
    module = build("programs/runtimes/extension.c", "-shared", "-fPIC", f"-I{headers.strip()}")
    Path("extension.so").symlink_to(module)
    program = ("PYTHONPATH=.", "NMT_SAMPLE_SEED=1", python, SERVICE)
    with playing(scene, program=program) as process:
        take_steps(process, 16)
        return findings(), nmt("why", "out").stdout


@pytest.mark.parametrize("python, scene", [
    (DEBIAN_PYTHON, "plain"),
    pytest.param(*(data := fetched("python-data", "python3")).values, "data", marks=data.marks)])
def test_each_leak_of_a_service_is_named(python, scene):
    found, text = serve(python, scene)
    growing = {place(each["owner"]): each for each in found if each["kind"] == "growing"}
    own = [("service.py", marked(SERVICE, mark)) for mark in ("12" if scene == "data" else "123")]
    in_c = [("extension.c", marked(EXTENSION, mark)) for mark in ("block", "reference")]

    assert set(growing) == {*own, *in_c}
    assert [finding["kind"] for finding in found if finding["kind"] != "growing"] == (
        ["unseen"] if scene == "data" else [])
    assert [growing[line]["estimated"] for line in in_c] == [False, True]
    assert growing[in_c[1]]["bytes_per_hour"] == pytest.approx(60 * 500 * 233, rel=0.5)
    for line, mark in zip(in_c, "45"):
        assert place(growing[line]["callers"][0]) == ("service.py", marked(SERVICE, mark))
        assert f"called from handle() at service.py:{marked(SERVICE, mark)}\n" in text
    assert '       sessions[i, j] = {"user": f"u{i}-{j}"}  # 2\n' in text
    assert len(text.splitlines()) <= 30


def test_the_pool_grows_by_the_line_that_keeps_objects():
    script = TESTS / "programs/why/objects.py"
    with playing("objects", program=(DEBIAN_PYTHON, script), milliseconds=-1) as process:
        take_steps(process, 10)
    found = [finding for finding in findings() if finding["bytes_per_hour"]]
    assert {(finding["kind"], place(finding["owner"])) for finding in found} == {
        ("growing", ("objects.py", 14)), ("growing", ("objects.py", 15))}
    text = nmt("why", "out").stdout
    assert re.search(r"\n1\. <module> at objects.py:15 keeps about ", text)
    assert " --filter objects.py:15\n" in text
    trend = json.loads(nmt("trend", "out", "--format", "json").stdout)
    assert any(site.get("live_error_bytes") and site["bytes_per_hour"]
               for site in trend["arena_sites"])


def test_objects_that_are_only_replaced_do_not_grow():
    Path("churn.py").write_text("""import os, sys
def new(): return bytes(100)
kept = [new() for _ in range(100_000)]
print(os.getpid(), flush=True)
for step, _ in enumerate(sys.stdin):
    for i in range(step % 20, len(kept), 20):
        kept[i] = new()
    print("done", flush=True)
""")
    with playing("churn", program=("NMT_SAMPLE_SEED=1", DEBIAN_PYTHON, "churn.py")) as process:
        take_steps(process, 16)
    assert [finding for finding in findings() if finding["bytes_per_hour"]] == []


@pytest.mark.parametrize("mode, ending", [
    ("sampled", ", as far as sampled objects show; "), ("exact", ".\n")])
def test_an_all_clear_says_that_objects_were_sampled(mode, ending):
    script = """import os, sys
print(os.getpid(), flush=True)
for _ in sys.stdin:
    print("done", flush=True)
"""
    with playing("idle", program=(f"NMT_PYTHON={mode}", DEBIAN_PYTHON, "-c", script)) as process:
        advance(process, 20)
        take_steps(process, 8)
    assert f" level{ending}" in nmt("why", "out").stdout


def test_a_line_is_named_for_the_function_that_keeps_most():
    Path("short.py").write_text("""import os
def keep(kept=[bytearray(1000)]): kept.append(bytearray(9_000_000))
keep()
os._exit(0)
""")
    nmt("run", "--quiet", "-o", "out", "--", DEBIAN_PYTHON, "short.py")
    assert "\n1. keep() at short.py:2 held " in nmt("why", "out").stdout


def test_no_function_is_blamed_for_the_start_of_the_pool():
    nmt("run", "--quiet", "-o", "out", "--", DEBIAN_PYTHON, "-c", "pass")
    assert {each["owner"] for each in findings("--top", 10) if each["kind"] == "mappings"} == {None}


def test_a_forked_worker_shows_its_source_unless_that_was_edited():
    script = Path("forks.py")
    script.write_text("""import os, sys
if os.fork():
    os.wait()
else:
    kept = bytearray(b"x" * 9_000_000)
    print(os.getpid(), flush=True)
    sys.stdin.read()
""")
    with started(*tracked("bare", DEBIAN_PYTHON, script)) as process:
        nmt("baseline", int(process.stdout.readline()), "-o", "worker.nmt")
    assert "       kept = bytearray(" in nmt("why", "worker.nmt").stdout
    os.utime(script, (time.time() + 60,) * 2)
    assert "kept = " not in nmt("why", "worker.nmt").stdout


@pytest.mark.parametrize("java", JAVAS[:1])
def test_both_leaking_methods_of_java(java):
    run(Path(java).with_name("javac"), "-d", ".", PROGRAMS / "Svc.java")
    nmt("run", "--quiet", "-o", "out", "--", java, "Svc", 500)
    owners = [(finding["owner"]["function"], place(finding["owner"]))
              for finding in findings("--top", 10) if finding["owner"]]
    assert ("Svc.decodeLeaky", ("Svc.java", 3)) in owners
    assert ("Svc.bufferLeaky", ("Svc.java", 5)) in owners


@pytest.mark.parametrize("go", GOS)
def test_the_leaking_function_of_go(go):
    nmt("run", "--quiet", "-o", "out", "--", build_go(go, source=PROGRAMS / "cgo_strings.go"))
    [first, *others] = findings("--top", 10)
    assert [each["owner"] for each in others if each["kind"] == "mappings"] == [None, None]
    assert ". Go's own heap in program held " in nmt("why", "out", "--top", 10).stdout
    assert (first["owner"]["function"], place(first["owner"])) == (
        "main.leaky", ("cgo_strings.go", 13))
