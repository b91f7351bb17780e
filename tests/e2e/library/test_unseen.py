"""What reaches an allocator past malloc is counted, or else named in a note."""
import json

import pytest

from allocators import MIMALLOC, TCMALLOC
from glibc import on_oldest_glibc_too
from harness import BUILD, TESTS, build, detail, functions, held_by, nmt, note_codes, preloaded, run
from processes import ledgers

RAW = {"NMT_AT_EXIT": "raw"}
SHARED = ("-shared", "-fPIC", "-fno-builtin")
KEEP = "-Wl,--no-as-needed"
BINDINGS = {"lazy": ("-Wl,-z,lazy",), "now": ("-Wl,-z,now,-z,relro",),
            "no_plt": ("-fno-plt",), "no_pie": ("-fno-pie", "-no-pie")}


def program(name, *flags):
    return build(f"programs/unseen/{name}", *flags)


def blind_notes(target="out"):
    return {code for code in note_codes(detail(target)) if code.startswith(("blind", "missed"))}


def held_under(report, function):
    sites = [site for site in report["sites"] if function in functions(site)]
    return sum(site["live_bytes"] for site in sites), sum(site["live_blocks"] for site in sites)


def check_own_interface(*flags, env=None):
    kinds = int(preloaded(program("own_interface.c", *flags), env={**RAW, **(env or {})}).stdout)
    report = detail("out")
    assert held_by(report, "keep_each") == (100 * sum(range(1000, 1000 + kinds)), 100 * kinds)
    assert held_under(report, "free_each") == (0, 0)
    assert not {"unseen_frees", "nested_allocations"} & set(note_codes(report))
    assert blind_notes() == set()


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize("flags", [(f"-l:{MIMALLOC}",), (f"-l:{TCMALLOC}", "-DTCMALLOC")],
                         ids=["mimalloc", "tcmalloc"])
def test_own_interface_is_counted_once(flags, binding):
    check_own_interface(*flags, *BINDINGS[binding])


def test_own_interface_is_counted_under_a_limit():
    check_own_interface(f"-l:{MIMALLOC}", *BINDINGS["lazy"], env={"NMT_LIMIT": "1G:oom"})


@pytest.mark.full
def test_a_recent_mimalloc_is_counted():
    folder = BUILD / "mimalloc/lib"
    if not folder.exists():
        pytest.skip("`make setup-full` fetches it, where there is micromamba")
    check_own_interface(f"-L{folder}", f"-Wl,-rpath,{folder}", "-lmimalloc", "-DBESIDE_MALLOC")


def test_a_block_from_mi_malloc_is_found_lost():
    library = program("caller.c", *SHARED, "-DFUNCTION=mi_malloc", f"-l:{MIMALLOC}")
    nmt("run", "--error-exitcode", 7, "-o", "kept", "--", program("loader.c", KEEP, library))
    nmt("run", "--error-exitcode", 7, "-o", "out", "--",
        program("own_interface.c", f"-l:{MIMALLOC}", *BINDINGS["lazy"]), status=7)
    total = json.loads(nmt("leaks", "out", "--format", "json", status=1).stdout)["total"]
    assert total["lost_blocks"] + total["indirect_blocks"] == 1400


def test_no_allocator_appears_that_is_not_there():
    script = "from ctypes import *; print([hasattr(pythonapi, n) for n in ('mi_free', 'tc_free')])"
    assert preloaded("/usr/bin/python3", "-c", script, env=RAW).stdout == "[False, False]\n"
    assert blind_notes() == set()


def test_an_allocators_own_strdup_is_counted():
    allocator = program("stand_in.c", *SHARED, "-DREPLACES_MALLOC")
    preloaded(program("copies.c", "-fno-builtin", allocator), env=RAW)
    assert held_by(detail("out"), "keep_copies") == (1700, 300)
    assert blind_notes() == set()


@pytest.mark.parametrize("function, held, flags", [
    ("mi_malloc", (500, 1), set()),
    ("__libc_malloc", (500, 1), set()),
    ("mi_malloc_tomorrow", (0, 0), {"blind_interface"}),
])
@pytest.mark.parametrize("when", ["start", "dlopen"])
def test_a_librarys_constructor_is_counted_or_flagged(when, function, held, flags):
    allocator = program("stand_in.c", *SHARED)
    library = program("caller.c", *SHARED, "-Wl,-z,now", f"-DFUNCTION={function}", allocator)
    first = library if when == "start" else allocator
    preloaded(program("loader.c", KEEP, first), "lazy", library, env=RAW)
    assert held_by(detail("out"), "keep_early") == held
    assert blind_notes() == flags


@pytest.mark.parametrize("flags", [(), ("-s",), ("-rdynamic",)], ids=str)
def test_an_allocator_inside_the_executable_is_flagged(flags):
    sources = [TESTS / "programs/unseen" / name for name in ("stand_in.c", "caller.c")]
    preloaded(program("loader.c", *sources, "-DFUNCTION=mi_malloc", *flags), env=RAW)
    assert blind_notes() == {"blind_allocator"}


HIDDEN_JEMALLOC = ("-l:libjemalloc_pic.a", "-lm", "-Wl,--exclude-libs,ALL")


def check_hidden_allocator_fails_the_gate(*command):
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", *command, status=125)
    assert blind_notes() == {"blind_allocator"}


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-Wl,--hash-style=sysv",)], ids=str)
def test_a_jemalloc_hidden_in_a_stripped_executable_is_flagged(flags):
    check_hidden_allocator_fails_the_gate(program("loser.c", "-s", *HIDDEN_JEMALLOC, *flags))


@pytest.mark.parametrize("beside", [(), ("-ljemalloc",)], ids=str)
def test_a_jemalloc_hidden_in_a_library_is_flagged(beside):
    library = program("loser.c", *SHARED, *HIDDEN_JEMALLOC)
    check_hidden_allocator_fails_the_gate(program("loader.c", KEEP, *beside, library))


@pytest.mark.parametrize("flags", [
    HIDDEN_JEMALLOC, ("-ljemalloc",), ("-s", "-rdynamic", "-l:libjemalloc_pic.a", "-lm"),
    (f"-l:{TCMALLOC}",)], ids=str)
def test_an_allocator_that_is_counted_is_not_flagged(flags):
    preloaded(program("loser.c", *flags), env=RAW)
    assert held_under(detail("out"), "__libc_start_main") == (200000, 10)
    assert blind_notes() == set()


@pytest.mark.parametrize("message, flags", [("tcmalloc: allocation failed", {"blind_allocator"}),
                                            ("no memory", set())])
@pytest.mark.parametrize("place", ["executable", "dlopen"])
def test_a_hidden_tcmalloc_is_known_by_its_imports_and_messages(place, message, flags):
    options = ("-s", f'-DMESSAGE="{message}"')
    if place == "executable":
        preloaded(program("loader.c", TESTS / "programs/unseen/look_alike.c", *options), env=RAW)
    else:
        preloaded(program("loader.c"), "lazy", program("look_alike.c", *SHARED, *options), env=RAW)
    assert blind_notes() == flags


@pytest.mark.parametrize("way, library, flags", [
    ("lazy", TCMALLOC, {"blind_allocator"}),
    ("dlmopen", "libz.so.1", {"blind_namespace"}),
    ("lazy", "libz.so.1", set()),
])
def test_what_is_loaded_later_is_flagged_at_once(way, library, flags):
    preloaded(program("loader.c"), way, library, "killed", env=RAW, status=-9)
    assert blind_notes(*ledgers()) == flags


def test_no_gate_passes_on_another_namespace():
    command = (program("loader.c"), "dlmopen", "libz.so.1")
    assert "dlmopen" in nmt("run", "--error-exitcode", 7, "-o", "out", *command, status=125).stderr
    assert "dlmopen" in nmt("diff", "out", "out", "--fail-over", "1M", status=2).stderr


@pytest.mark.parametrize("way", ["deep", "deep,now"])
def test_a_library_with_deep_binding_is_counted(way):
    command = (program("loader.c"), way, program("plugin.cc", *SHARED))
    nmt("run", "--error-exitcode", 7, "-o", "out", "--", *command)
    assert held_under(detail("out"), "work") == (600, 3)


@pytest.mark.parametrize("binding", ["lazy", "now", "no_plt"])
@on_oldest_glibc_too
def test_mappings_and_threads_under_deep_binding_are_counted(binding):
    plugin = program("mapper.c", *SHARED, *BINDINGS[binding])
    preloaded(program("loader.c"), "deep", plugin, env=RAW)
    regions = [region for region in detail("out")["regions"] if region["kind"] != "allocator"]
    assert sorted(region["end"] - region["start"] for region in regions) == [1 << 20, 2 << 20]


def test_deep_binding_to_the_allocator_itself_is_counted():
    plugin = program("plugin.cc", *SHARED, KEEP, f"-l:{TCMALLOC}")
    preloaded(program("loader.c", KEEP, f"-l:{TCMALLOC}"), "deep", plugin, env=RAW)
    assert held_under(detail("out"), "work") == (600, 3)


@pytest.mark.parametrize("flags", [(), ("-DCOPIES",)], ids=str)
def test_nothing_of_the_executable_runs_before_it_is_relocated(flags):
    host = program("unready.c", "-fno-builtin", "-rdynamic", *flags, KEEP, f"-l:{MIMALLOC}")
    run(host)
    assert preloaded(host, env={"NMT_AT_EXIT": "leaks"}).stdout == ""
    assert detail("out")["processes"][0]["state"] == "exited"
