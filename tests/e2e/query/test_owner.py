"""Whose line a stack is."""
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import TESTS, build, detail, nmt, run


def marked(name, mark):
    """The (line, rest of the comment) of each line that has the mark."""
    lines = (TESTS / "programs/owners" / name).read_text().splitlines()
    return [(number, found.group(1)) for number, line in enumerate(lines, 1)
            if (found := re.search(rf"/[*/] {mark}\W*(\w*)", line))]


def owners(report, key):
    return {site["owner"][key] for site in report["sites"] + report["mmap_sites"]
            if site["owner"] and (site.get("live_bytes") or site.get("committed_bytes"))}


def track(program, output="out"):
    nmt("run", "-o", output, "--", program)
    return output


@pytest.mark.parametrize("compiler, level", [("cc", "-O0"), ("cc", "-O2"), ("clang", "-O2")])
def test_wrappers_are_passed_over_and_plain_functions_are_not(compiler, level):
    program = shutil.copy(build("programs/owners/wrapped.c", level, compiler=compiler), "wrapped")
    track(f"./{program}")
    Path(program).unlink()  # the snapshot must do
    expected = {line for line, _ in marked("wrapped.c", "owner")}
    assert owners(detail("out"), "line") == expected
    assert owners(detail("out", "--group", "owner"), "line") == expected


def test_without_debug_information_names_tell():
    report = detail(track(build("programs/owners/wrapped.c", "-g0")))
    assert owners(report, "function") == {
        function for _, function in marked("wrapped.c", "owner:")} | {"obtain", "by_type"}


def test_flags_overrule_the_guess():
    track(build("programs/owners/wrapped.c"))
    assert "my_alloc" in owners(detail("out", "--own", "my_alloc"), "function")
    assert owners(detail("out", "--own", "^main$"), "function") == {"main"}
    assert owners(detail("out", "--own", "wrapped.c"), "line") == owners(detail("out"), "line")
    hidden = owners(detail("out", "--hide", "make_node"), "function")
    assert "make_node" not in hidden and "main" in hidden
    assert "--own is empty" in nmt("detail", "out", "--own", "", status=2).stderr


def test_a_stripped_program_has_no_owner_and_keeps_its_sums():
    run("strip", "-o", "bare", build("programs/owners/wrapped.c"))
    report = detail(track("./bare"), "--group", "owner")
    assert [site["owner"] for site in report["sites"]] == [None] * len(report["sites"])
    assert sum(site["live_bytes"] for site in report["sites"]) == report["total"]["live_bytes"]


@pytest.mark.parametrize("compiler, level", [("c++", "-O0"), ("c++", "-O2"), ("clang++", "-O2")])
def test_one_line_of_cxx_is_one_site(compiler, level):
    track(build("programs/owners/spread.cc", level, compiler=compiler))
    [(line, _)] = marked("spread.cc", "owner")
    sites = [site for site in detail("out")["sites"] if (site["owner"] or {}).get("line") == line]
    first = detail("out", "--group", "owner")["sites"][0]
    assert len(sites) >= 8
    assert (first["owner"]["line"], first["live_blocks"]) == (line, 800)
    assert first["live_bytes"] == sum(site["live_bytes"] for site in sites)
    assert detail("out", "--group", "owner", "--own", "shop::")["sites"][0]["live_blocks"] >= 400


@pytest.mark.parametrize("compiler, level", [("c++", "-O0"), ("c++", "-O2"), ("clang++", "-O0")])
def test_the_copy_of_a_lambda_belongs_to_the_line_that_made_it(compiler, level):
    report = detail(track(build("programs/owners/captured.cc", level, compiler=compiler)))
    assert [(report["sites"][0]["owner"]["line"], "")] == marked("captured.cc", "owner")


def test_cxx_without_debug_information():
    report = detail(track(build("programs/owners/spread.cc", "-O0", "-g0")), "--filter", "record")
    assert {name.split("<")[0] for name in owners(report, "function")} == {"shop::History"}


@pytest.mark.full
@pytest.mark.parametrize("flags", [["-g"], ["-g", "-O"], [], ["-Csymbol-mangling-version=v0"]])
def test_one_line_of_rust_is_one_site(flags):
    run("rustc", *flags, TESTS / "programs/owners/sessions.rs")
    nmt("run", "-o", "out", "--depth", 48, "--", "./sessions")
    first = detail("out", "--group", "owner")["sites"][0]
    assert (first["owner"]["function"], first["live_blocks"]) == ("sessions::remember", 4001)


def test_owners_match_across_a_rebuild_that_moves_lines():
    source = (TESTS / "programs/owners/wrapped.c").read_text()
    for side, text in ("old", source), ("new", "\n" + source.replace("1003", "1013")):
        Path("moved.c").write_text(text)
        run("cc", "-g", "-pthread", "-o", "moved", "moved.c")
        track("./moved", side)

    def changes(*sides):
        report = json.loads(nmt("diff", *sides, "--group", "owner", "--format", "json").stdout)
        return [(site["owner"]["function"], site["live_bytes_change"]) for site in report["sites"]]

    assert [change for change in changes("old", "new") if change[1]] == [("cache_put", 10)]
    assert changes("old", "old").count(("cache_put", 0)) == 3


def test_an_installed_library_owns_only_what_the_user_did_not_call():
    Path("prefix/lib").mkdir(parents=True)
    library = Path("prefix/lib/libpart.so").resolve()
    Path("part.c").write_text("""#include <stdlib.h>
        void *kept;
        void open_part(void) { kept = malloc(1000); }""")
    Path("host.cc").write_text("""extern "C" void open_part();
        namespace core { void load() { open_part(); } }
        int main() { core::load(); }""")
    run("cc", "-shared", "-fPIC", "-o", library, "part.c")
    run("c++", "-o", "host", "host.cc", library)
    track("./host")

    def owner(*flags):
        return owners(detail("out", "--filter", "open_part", *flags), "function")

    assert owner() == {"open_part"}
    Path("prefix/conda-meta").mkdir()
    assert owner() == {"core::load()"}
    assert owner("--own", "libpart") == owner("--hide", "load", "--hide", "main") == {"open_part"}
