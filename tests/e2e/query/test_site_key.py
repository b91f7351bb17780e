"""One site has one key, in every command."""
import json
from pathlib import Path

from exported import export, metrics
from harness import build, functions, nmt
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
