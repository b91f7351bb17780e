"""A program under a sanitizer or valgrind runs, and still has its errors found."""
import os
import re
from pathlib import Path

import pytest

from harness import LIBRARY, NMT, build, detail, held_by, nmt, preloaded, run
from processes import started, tracked

SANITIZERS = [(compiler, name) for compiler in ("gcc", "clang")
              for name in ("address", "thread", "leak", "undefined")] + [("clang", "memory")]


def greeter(*flags, **options):
    return build("programs/harm/greeter.c", *flags, **options)


def threads(*flags, **options):
    return build("programs/harm/threads.c", *flags, **options)


def working(program):
    if run(program, status=None).stdout != "hello\n":
        pytest.skip("the sanitizer does not work on this kernel")
    return program


def notes():
    return {note["code"] for note in detail("out")["notes"]}


def test_address_sanitizer():
    program = build("programs/overflow.c", "-fsanitize=address", compiler="gcc")
    nmt("run", "-o", "out", "--", program, 999)
    assert held_by(detail("out"), "leak_here") == (1000, 1)
    assert "heap-buffer-overflow" in nmt("run", "--", program, 1000, status=1).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_address_sanitizer_keeps_the_programs_own_options(compiler):
    folder = run("clang", "-print-runtime-dir").stdout.strip()
    shared = ("-shared-libasan", f"-Wl,-rpath,{folder}") if compiler == "clang" else ()
    result = preloaded(greeter("-fsanitize=address", "-DOWN_OPTIONS", "-DLEAKS", *shared,
                               compiler=compiler))
    assert (result.stdout, result.stderr) == ("hello\n", "")
    assert held_by(detail("out"), "allocate_here") == (1000, 10)


@pytest.mark.parametrize("compiler, name", SANITIZERS)
def test_sanitizer_gives_the_same_verdict(compiler, name):
    program = greeter(f"-fsanitize={name}", "-DLEAKS", compiler=compiler)
    untracked = run(program, status=None)
    if untracked.stdout != "hello\n":
        pytest.skip("the sanitizer does not work on this kernel")
    result = nmt("run", "--quiet", "-o", "out", "--", program, status=untracked.returncode)
    assert result.stdout == "hello\n"
    assert re.findall("SUMMARY.*", result.stderr) == re.findall("SUMMARY.*", untracked.stderr)
    assert "blind_malloc" in notes() or held_by(detail("out"), "allocate_here") == (1000, 10)


def test_address_sanitizer_still_pairs_new_with_delete():
    program = build("programs/harm/mismatch.cc", "-fsanitize=address", compiler="g++")
    nmt("run", "-o", "out", "--", program)
    assert held_by(detail("out"), "allocate_here") == (400, 1) and "unseen_frees" not in notes()
    assert "alloc-dealloc-mismatch" in nmt("run", "--", program, "free", status=1).stderr


@pytest.mark.parametrize("name", ["address", "leak"])
def test_sanitizer_still_knows_the_loaders_blocks(name):
    program = build("programs/harm/loads_library.c", f"-fsanitize={name}", compiler="gcc")
    result = nmt("run", "--quiet", "--", program)
    assert (result.stdout, result.stderr) == ("hello\n", "")


@pytest.mark.parametrize("name", ["address", "leak"])
@pytest.mark.parametrize("flags", [(), ("--limit", "1G")], ids=str)
def test_sanitizers_suppressions_still_match(name, flags):
    Path("rules").write_text("leak:^allocate_here$\n")
    program = greeter(f"-fsanitize={name}", "-DLEAKS", "-fno-omit-frame-pointer", compiler="gcc")
    result = nmt("run", "--quiet", *flags, "--", program,
                 env={"LSAN_OPTIONS": "suppressions=rules"})
    assert re.search(r"\d+ +\d+00 \^allocate_here", result.stderr)


@pytest.mark.parametrize("env", [{}, {"NMT_AT_EXIT": "leaks"}, {"NMT_INTERVAL": "1s"}], ids=str)
def test_memcheck_sees_one_clean_process(env):
    result = preloaded("valgrind", "--error-exitcode=9", "--leak-check=full", greeter(), env=env)
    assert result.stdout == "hello\n" and result.stderr.count("ERROR SUMMARY: 0 errors") == 1
    assert len({line.split()[0] for line in result.stderr.splitlines()}) == 1
    assert "blind_malloc" in notes()


def test_gate_under_memcheck_does_not_pass():
    result = nmt("run", "--error-exitcode", 7, "--", "valgrind", greeter("-DLEAKS"), status=125)
    assert "definitely lost: 1,000 bytes" in result.stderr


def test_valgrind_tool_that_leaves_malloc_alone():
    preloaded("valgrind", "--tool=callgrind", greeter("-DLEAKS"))
    assert held_by(detail("out"), "allocate_here") == (1000, 10)
    assert len(list(Path().glob("callgrind.out.*"))) == 1


def test_library_imports_nothing_that_a_sanitizer_intercepts():
    lines = run("nm", "-D", "--undefined-only", LIBRARY).stdout.splitlines()
    names = {line.split()[-1].partition("@")[0] for line in lines}
    # abort is the host's to intercept, and dlopen is called only under musl.
    assert {name for name in names if name[0] != "_"} == {
        "abort", "dlopen", "environ", "strerrordesc_np"}
    assert "__sigsetjmp" not in names


@pytest.mark.parametrize("compiler, name", SANITIZERS)
def test_sanitizer_finds_nothing_in_clean_threads(compiler, name):
    result = preloaded(working(threads(f"-fsanitize={name}", compiler=compiler)))
    assert (result.stdout, result.stderr) == ("hello\n", "")


def test_thread_sanitizer_still_finds_a_race():
    program = working(threads("-fsanitize=thread", compiler="gcc"))
    result = preloaded(program, "race", status=66)
    assert set(re.findall(r"SUMMARY.* in (\w+)", result.stderr)) == {"race"}


@pytest.mark.parametrize("tool", ["helgrind", "drd"])
def test_race_checker_finds_only_the_programs_race(tool):
    command = "valgrind", "-q", f"--tool={tool}", "--error-exitcode=9", threads()
    result = preloaded(*command)
    assert (result.stdout, result.stderr) == ("hello\n", "")
    assert " race (threads.c" in preloaded(*command, "race", status=9).stderr


def test_other_valgrind_tools_get_no_request():
    assert preloaded("valgrind", "-q", "--tool=dhat", threads()).stderr == ""


def test_sanitizer_still_ignores_mlockall():
    program = build("programs/harm/locked.c", "-fsanitize=address", compiler="gcc")
    current_on_fault = 5
    result = preloaded(program, current_on_fault, "early", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.stdout == "0\n"


@pytest.mark.skipif([int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [6, 7],
                    reason="needs PAGEMAP_SCAN")
def test_scan_passes_over_unused_shadow():
    program = working(greeter("-fsanitize=thread", "-DLEAKS", "-DWAITS", compiler="gcc"))
    with started(*tracked("bare", program)) as host:
        assert host.stdout.readline() == "hello\n"
        result = run("strace", "-f", "-o", "trace", "-e", "trace=ioctl,pread64",
                     NMT, "leaks", host.pid, status=1)
    assert "allocate_here" in result.stdout
    assert len(Path("trace").read_text().splitlines()) < 10000
