"""Java's frames, against the JVM's own account of them."""
import collections
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import TESTS, build, detail, functions, nmt, run
from languages import JAVAS, lines

PROGRAMS = TESTS / "programs/runtimes"
CHURN_SECONDS = int(os.environ.get("JAVA_CHURN_SECONDS", 20))

pytestmark = pytest.mark.full


def tracked(java, source, *arguments, flags=(), java_flags=(), **options):
    run(Path(java).with_name("javac"), "-d", ".", "-sourcepath", PROGRAMS,
        PROGRAMS / f"{source}.java")
    return nmt("run", "--quiet", *flags, "-o", "out", "--", java, *java_flags, source, *arguments,
               **options).stdout


def native_library():
    headers = Path(shutil.which("javac")).resolve().parents[1] / "include"
    return build("programs/runtimes/java_stacks.c", "-shared", "-fPIC", f"-I{headers}",
                 f"-I{headers / 'linux'}")


def check_stacks(output):
    """Returns the number of calls, and of those whose whole stack was found. None may be wrong."""
    expected = {}
    for row in output.splitlines():
        calls, size, *frames = row.split("\t")
        expected["Stacks.allocate Stacks.java 0", *frames] = [int(calls), int(size)]
    found = collections.defaultdict(lambda: [0, 0])
    for site in detail("out", "--show-hidden", "--filter", "Java_Stacks_allocate")["sites"]:
        assert functions(site)[0] == "Java_Stacks_allocate"
        sums = found[tuple(f"{name} {file or 'null'} {line or 0}"
                           for name, file, line in lines(site, "java"))]
        sums[0] += site["allocated_blocks"]
        sums[1] += site["allocated_bytes"]

    beginnings = {stack[:depth] for stack in expected for depth in range(len(stack) + 1)}
    assert [stack for stack in found if stack not in beginnings] == []
    assert list(map(sum, zip(*found.values()))) == list(map(sum, zip(*expected.values())))
    for stack, sums in expected.items():
        assert found[stack] == sums or (found[stack][0] < sums[0] and found[stack][1] < sums[1])
    return (sum(calls for calls, _ in expected.values()),
            sum(found[stack][0] for stack in expected))


def count(pattern):
    return len(re.findall(pattern, Path("jvm.log").read_text(errors="replace")))


LOG = "-Xlog:gc,class+unload,jit+compilation=debug:file=jvm.log::filesize=0"


@pytest.mark.parametrize("java", JAVAS)
def test_stacks_equal_those_of_getStackTrace(java):
    calls, whole = check_stacks(tracked(java, "Stacks", native_library(), 100_000, 0,
                                        java_flags=[LOG]))

    assert calls == whole == 100_000
    for event in r" 4 +Stacks::step", r"%.* Stacks::loop", "made not entrant", "unloading class":
        assert count(event) > 0


@pytest.mark.parametrize("java", JAVAS[1:])
def test_a_virtual_thread_has_none_of_its_carriers_frames(java):
    _, whole = check_stacks(tracked(java, "Stacks", native_library(), 20_000, 0, "virtual"))
    assert whole > 0  # once a thread has parked, its outer frames may stay in the heap


@pytest.mark.parametrize("java", JAVAS[-1:])
def test_stacks_pass_through_foreign_functions(java):
    assert check_stacks(tracked(java, "Foreign", native_library(), 20_000)) == (20_000, 20_000)


@pytest.mark.parametrize("java", JAVAS[-1:])
def test_unloading_and_a_small_code_cache_do_no_harm(java):
    output = tracked(java, "Stacks", native_library(), 100_000, CHURN_SECONDS,
                     java_flags=[LOG, "-XX:ReservedCodeCacheSize=3m", "-Xmx64m"],
                     timeout=CHURN_SECONDS + 300)
    calls, whole = check_stacks(output)

    assert whole == calls and count("unloading class") > 100


@pytest.mark.parametrize("java", JAVAS)
def test_leaks_are_named_with_their_lines(java):
    tracked(java, "Svc", 100)
    held = collections.Counter()
    for site in detail("out")["sites"]:
        for name, file, line in lines(site, "java"):
            held[name, file, line] += site["live_bytes"]

    assert held["Svc.decodeLeaky", "Svc.java", 3] >= 100 * 32768
    assert held["Svc.bufferLeaky", "Svc.java", 5] >= 100 * 16384
    assert held["Svc.decodeOk", "Svc.java", 4] < 32768


@pytest.mark.parametrize("java", JAVAS[:1])
def test_off_gives_no_java_frames(java):
    tracked(java, "Svc", 10, flags=["--java", "off"])
    sites = detail("out")["sites"]

    assert any("inflate" in functions(site) for site in sites)
    assert not any(lines(site, "java") for site in sites)
