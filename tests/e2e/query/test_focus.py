"""Hiding, grouping, sorting and filtering."""
import pytest

from harness import build, detail, functions, held_by, nmt

MB = 1 << 20


@pytest.fixture(params=[(), ("-DREBUILT",)], ids=["called", "inlined"])
def out(request):
    nmt("run", "-o", "out", "--", build("programs/diffs/service.c", *request.param))
    return "out"


def leading(report):
    return [functions(site)[0] for site in report["sites"]]


def test_wrappers_are_hidden_by_default(out):
    report, whole = detail(out), detail(out, "--show-hidden")
    assert held_by(report, "fill_cache") == (MB, 1)
    assert held_by(report, "keep_names") == (500, 100)
    assert held_by(whole, "xmalloc") == (MB + 1000, 2)
    assert held_by(whole, "strdup") == (500, 100)
    assert "xmalloc" not in nmt("detail", out).stdout


def test_hiding_merges_sites_and_keeps_categories_and_stacks(out):
    report = detail(out)
    assert leading(report).count("pool_get") == 2
    assert leading(detail(out, "--hide", "^pool_*")).count("load_table") == 1
    everything = detail(out, "--hide", "*")
    assert everything["categories"] == report["categories"]
    assert all(site["frames"] for site in everything["sites"])


def test_grouping_sorting_and_filtering(out):
    by_function = detail(out, "--group", "Function")
    [pool] = [site for site in by_function["sites"] if functions(site) == ["pool_get"]]
    assert (pool["live_bytes"], pool["frames"][0]["line"]) == (3000, None)
    [library] = detail(out, "--group", "library")["sites"]
    assert library["live_bytes"] == by_function["total"]["live_bytes"]

    for order, first in [("live", "fill_cache"), ("blocks", "keep_names"), ("allocated", "churn")]:
        assert leading(detail(out, "--sort", order))[0] == first
    assert "allocated in all: 102400KB #100)" in nmt("detail", out, "--sort", "allocated").stdout

    filtered = detail(out, "--filter", "load_table", "--filter", "^keep_names$")
    assert filtered["total"]["live_bytes"] == 3500
    for flag in ("--group", "--sort", "--filter", "--hide"):
        assert flag in nmt("detail", out, flag, "", status=2).stderr


@pytest.mark.parametrize("compiler, level", [("c++", "-O0"), ("c++", "-O2"), ("clang++", "-O2")])
def test_a_containers_public_call_leads(compiler, level):
    nmt("run", "-o", "out", "--", build("programs/diffs/containers.cc", level, compiler=compiler))
    sites = detail("out", "--filter", "^fill")["sites"]
    assert sites
    for site in sites:
        first, second = functions(site)[:2]
        assert "::push_back" in first or "::insert" in first
        assert second.startswith("fill")
