"""The HTML report as a file. test_html_browser.py has what the page does."""
import base64
import hashlib
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from harness import build, detail, functions, nmt
from hostile import NASTY_SHOWN, hostile_run
from puppet import puppet


class Page(HTMLParser):
    def __init__(self, *arguments):
        super().__init__()
        self.tags, self.texts = [], {}
        self.source = nmt(*arguments, "--format", "html").stdout
        self.feed(self.source)
        self.data = json.loads(self.texts["data"])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.cdata_elem:
            self.texts[self.tags[-1][1].get("id", self.cdata_elem)] = text

    def heap_sites(self):
        """Each site's live bytes, category and functions; see the page's model.js."""
        numbers, texts, stack = iter(self.data["lists"]["heap"]["rows"]), self.data["texts"], []
        for live in numbers:
            *_, category, _, _, shared, own = (next(numbers) for _ in range(10))
            stack = stack[:shared] + [self.data["calls"][next(numbers)][0] for _ in range(own)]
            yield live, texts[category], [texts[i] if i >= 0 else None for i in reversed(stack)]


def test_the_sites_are_those_of_the_json_report():
    nmt("run", "-o", "out", "--", "sqlite3", ":memory:", "create table t(a); select 1")
    expected = [(site["live_bytes"], site["category"], functions(site))
                for site in detail("out")["sites"]]
    assert len(expected) > 100
    assert sorted(Page("detail", "out").heap_sites(), key=repr) == sorted(expected, key=repr)


def test_the_policy_allows_the_pages_own_script_and_style_alone():
    nmt("run", "-o", "out", "--", build("programs/many_stacks.c"), 1)
    page = Page("detail", "out")
    policy, = (found["content"] for _, found in page.tags if "http-equiv" in found)
    assert policy.startswith("default-src 'none';")
    for tag in ("script", "style"):
        digest = base64.b64encode(hashlib.sha256(page.texts[tag].encode()).digest()).decode()
        assert f"{tag}-src 'sha256-{digest}';" in policy
    assert not re.search(r"https?:|@import|url\(", page.source)


def test_names_cannot_leave_the_data():
    page = Page("detail", hostile_run())
    assert page.source.isascii() and "<" not in page.texts["data"]
    assert (1000, "tag" + NASTY_SHOWN) in [site[:2] for site in page.heap_sites()]
    assert {stack[0] for _, _, stack in page.heap_sites()} == {"fn" + NASTY_SHOWN}


@pytest.mark.full
def test_a_long_run_is_thinned_and_keeps_its_ends(monkeypatch):
    monkeypatch.setenv("NMT_LEVEL", "summary")
    Path("out").mkdir()
    with puppet() as host:
        for step in range(250):
            host.do(leak=step)
            nmt("baseline", host.pid, "-o", f"out/{step}.nmt")
        history = Page("detail", "out").data["history"]
    held = [sum(moment["shares"]) for moment in history["moments"]]
    assert (history["count"], len(set(held)), held[-1] - held[0]) == (250, 240, 249 * 1024)
    assert held == sorted(held) and all(moment["rss"] > 0 for moment in history["moments"])
