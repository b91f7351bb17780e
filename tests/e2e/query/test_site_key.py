"""One site has one key, in every command."""
import json
from pathlib import Path

import pytest

from exported import export, metrics
from harness import build, functions, nmt, run
from processes import started, tracked


def report(*arguments, status=0):
    return json.loads(nmt(*arguments, "--format", "json", status=status).stdout)


def key_of(sites, function):
    [key] = {site["site"] for site in sites if functions(site)[:1] == [function]}
    return key


def test_a_site_has_the_same_key_everywhere():
    Path("out").mkdir()
    with started(*tracked("bare", build("programs/live/survivors.c"), output="last")) as host:
        for step in range(4):
            print(file=host.stdin, flush=True)
            assert host.stdout.readline() == "grown\n"
            nmt("baseline", host.pid, "-o", f"out/{step}.nmt")
        detail, rss = report("detail", host.pid), report("rss", host.pid)
        lists = [detail["sites"], rss["pinning_sites"], report("trend", "out")["sites"],
                 report("diff", "out/0.nmt", host.pid)["sites"],
                 report("leaks", host.pid, status=1)["sites"]]
        page = export("prometheus", host.pid)
    [label] = [labels["site"] for name, labels, _ in metrics(page)
               if name == "nmt_site_live_bytes" and labels.get("function") == "lose"]
    assert [key_of(sites, "lose") for sites in lists] == [label] * 5
    assert key_of(detail["sites"], "churn") != label

    diff = report("diff", "out/0.nmt", "out/3.nmt")
    assert len({key_of(whole["mmap_sites"], "map_page") for whole in (detail, rss, diff)}) == 1


def test_the_key_outlasts_a_rebuild_and_the_id_does_not():
    sites = []
    for level in ("-O1", "-O2"):
        nmt("run", "-o", level[1:], "--", build("programs/live/survivors.c", level), input="\n")
        sites += [site for site in report("detail", level[1:])["sites"]
                  if functions(site)[0] == "lose"]
    assert (len({site["site"] for site in sites}), len({site["id"] for site in sites})) == (1, 2)


def run_with_library(name, *more):
    """Tracks a program that calls the same function in each of the libraries."""
    Path("part.c").write_text("#include <stdlib.h>\nvoid *fill(void) { return calloc(1, 1000); }")
    Path("host.c").write_text("""#include <dlfcn.h>
        int main(int n, char **w) {
            while (*++w) ((void *(*)(void))dlsym(dlopen(*w, RTLD_NOW), "fill"))();
        }""")
    for library in name, *more:
        run("cc", "-shared", "-fPIC", "-o", library, "part.c")
    run("cc", "-o", "host", "host.c", "-ldl")
    nmt("run", "-o", f"{name}.out", "--", "./host", *(f"./{part}" for part in (name, *more)))
    return f"{name}.out"


def changes_of_fill(old, new):
    return sorted(site["live_bytes_change"] for site in report("diff", old, new)["sites"]
                  if functions(site)[:1] == ["fill"])


@pytest.mark.parametrize("old, new", [
    ("unit-0123456789abcdef", "unit-fedcba9876543210"), ("libfoo.so.1.2.3", "libfoo.so.1"),
    ("libfoo-1.2.so", "libfoo-1.10.so"), ("libfoo-1a2b3c4d.so.5.0", "libfoo-99aabbcc.so.5.1")])
def test_hashes_and_versions_in_a_modules_name_change_no_key(old, new):
    sides = [run_with_library(name) for name in (old, new)]
    assert len({key_of(report("detail", side)["sites"], "fill") for side in sides}) == 1
    assert changes_of_fill(*sides) == [0]


def test_a_diff_follows_a_major_version_and_keeps_other_modules_apart():
    old = run_with_library("libfoo.so.1")
    assert changes_of_fill(old, run_with_library("libfoo.so.2")) == [0]
    assert changes_of_fill(old, run_with_library("libfoo2.so.1")) == [-1000, 1000]
    assert changes_of_fill(old, run_with_library("libfoo.so.3", "libfoo.so.1")) == [0, 1000]
