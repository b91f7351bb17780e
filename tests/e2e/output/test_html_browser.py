"""The HTML report in Chromium. Every test also checks that the page asked for nothing and logged
nothing."""
import re
from pathlib import Path

import pytest

from browser import requests_of, started_browser
from harness import TESTS, NMT, build, detail, nmt
from hostile import NASTY_SHOWN, hostile_run
from processes import eventually, started
from puppet import puppet

pytestmark = pytest.mark.full

# WebDriver's codes.
ENTER, ESCAPE, TAB, END, HOME = "\ue007", "\ue00c", "\ue004", "\ue010", "\ue011"
UP, RIGHT, DOWN = "\ue013", "\ue014", "\ue015"
FRAME_HEIGHT = 20


class Page:
    def __init__(self, driver):
        self.driver, self.script, self.opened = driver, driver.execute_script, set()

    def open(self, *arguments):
        path = Path(f"report-{len(self.opened)}.html").absolute()
        nmt(*arguments, "--format", "html", "-o", path)
        self.visit(path.as_uri())

    def visit(self, url):
        self.opened.add(url)
        self.driver.get(url)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def choose(self, menu, title):
        self.driver.find_element("xpath", f"//*[@id='{menu}']/option[.='{title}']").click()

    def sort(self, title):
        self.driver.find_element("xpath", f"//*[@id='columns']//button[.='{title}']").click()

    def rows(self):
        """The function and the first figure of each row that exists."""
        return [tuple(row) for row in self.script(
            "return [...document.querySelectorAll('#rows .row')].map(row =>"
            "  [row.querySelector('b').textContent, row.firstChild.textContent])")]

    def color(self, share, depth):
        """Of the flame graph, at a share of its width. Chromium warns of a canvas that is read
        twice, so a copy is read."""
        return self.script(
            "const canvas = document.getElementById('flame');"
            "const copy = new OffscreenCanvas(1, 1).getContext('2d');"
            "copy.drawImage(canvas, -Math.round(canvas.width * arguments[0]), -arguments[1]);"
            "return [...copy.getImageData(0, 0, 1, 1).data]",
            share, depth * FRAME_HEIGHT + 2)

    def click_frame(self, share, depth):
        box = self.script("return document.getElementById('flame').getBoundingClientRect()")
        for kind in ("mousePressed", "mouseReleased"):
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
                "type": kind, "button": "left", "clickCount": 1,
                "x": box["x"] + share * box["width"], "y": box["y"] + depth * FRAME_HEIGHT + 5})

    def emulate(self, scheme="light", width=1280):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 1200, "deviceScaleFactor": 1, "mobile": False})


@pytest.fixture(scope="module")
def driver():
    with started_browser() as browser:
        yield browser


@pytest.fixture
def page(driver):
    page = Page(driver)
    driver.get("about:blank")
    requests_of(driver)
    page.emulate()
    yield page
    assert driver.get_log("browser") == []
    assert {url for url in requests_of(driver) if not url.startswith("data:")} == page.opened


@pytest.fixture
def out():
    """Three snapshots. The cache is at its peak in the second, and gone in the last."""
    Path("out").mkdir()
    with puppet() as host:
        for step, cache in enumerate([500, 9000, 0]):
            host.do(cache=cache, leak=1000 * (step + 1), tooth=1000)
            nmt("baseline", host.pid, "-o", f"out/{step}.nmt")
    return "out"


def test_measures(page, out):
    page.open("detail", "out/2.nmt")
    assert page.rows()[:2] == [("leak", "2.93 MB"), ("tooth", "1000 KB")]
    assert "3,072,000 bytes" in page.text("#stack") and "puppet.c:" in page.text("#stack")
    assert not page.find("#history").is_displayed()
    page.choose("measure", "Bytes at the peak")
    assert page.rows()[:2] == [("cache", "8.79 MB"), ("leak", "1.95 MB")]
    page.choose("measure", "Allocations")
    assert page.rows()[:2] == [("cache", "9,000"), ("leak", "3,000")]
    page.open("detail", "out/2.nmt", "--at-peak")
    assert page.rows()[0] == ("cache", "8.79 MB") and "Live" not in page.text("#measure")


def test_frames_of_python_and_its_sampled_objects(page):
    page.open("detail", TESTS / "stored/snapshot-2.nmt")
    assert page.rows()[0][0] == "keep" and "sample.py:6" in page.text("#stack")
    page.choose("measure", "Arena bytes in use (estimated)")
    assert page.rows()[0][0] == "<listcomp>"


def test_zoom_by_mouse_narrows_the_table(page, out):
    page.open("detail", out)
    page.choose("direction", "From allocators")
    page.click_frame(0.9, 1)
    assert page.rows() == [("tooth", "1000 KB")]
    assert page.text("#site-count") == "1 site under tooth"
    page.find("#reset").click()
    assert page.rows()[0] == ("leak", "2.93 MB")


def test_keyboard(page, out):
    page.open("detail", out)
    page.choose("direction", "From allocators")
    page.find("#flame-view").send_keys(DOWN, RIGHT)
    assert page.text("#flame-status").startswith("toothLive bytes: 1000 KB (2")
    page.find("#flame-view").send_keys(ENTER)
    assert len(page.rows()) == 1
    page.find("#flame-view").send_keys(ESCAPE, TAB, DOWN)
    assert page.text("#stack li b") == "tooth"
    page.find("#table").send_keys(UP, "/", "CACHE")
    assert page.rows() == [("cache", "0 B")]


def test_search_marks_frames_and_sums_them(page, out):
    page.open("detail", out)
    page.choose("direction", "From allocators")
    before = page.color(0.5, 1), page.color(0.9, 1)
    page.find("#search").send_keys("tooth")
    assert re.fullmatch(r"1000 KB \(2\d\.\d%\) in 1 site", page.text("#matched"))
    assert page.color(0.5, 1) == before[0] and page.color(0.9, 1) != before[1]
    page.find("#search").send_keys("(")
    assert (page.rows(), page.text("#stack")) == ([], "No site to show.")


def test_sorting(page, out):
    page.open("detail", out, "--filter", "^leak$", "--filter", "^cache$", "--filter", "^tooth$")
    assert "--filter" in page.find("#notes").text
    for title, names in [("Live", "cache tooth leak"), ("Site", "cache leak tooth"),
                         ("Site", "tooth leak cache"), ("At peak", "cache leak tooth")]:
        page.sort(title)
        assert [name for name, _ in page.rows()] == names.split()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_diff_is_red_and_blue(page, out, scheme):
    page.emulate(scheme)
    page.open("diff", "out/0.nmt", "out/2.nmt")
    page.choose("direction", "From allocators")
    grew, gone = page.color(0.4, 1), page.color(0.9, 1)
    assert grew[0] > grew[2] + 50 and gone[2] > gone[0] + 50
    assert (sum(grew[:3]) < 384) == (scheme == "dark")
    assert (page.rows()[0], page.rows()[-1]) == (("leak", "+1.95 MB"), ("cache", "\u2212500 KB"))
    page.choose("width", "Width: size now")
    assert len(set(page.color(0.9, 1)[:3])) == 1  # the tooth, unchanged and grey


def test_the_chart_follows_the_snapshots(page, out):
    page.open("detail", out, "--filter", "^leak$")
    assert page.text("#chart-status") == "3 moments"
    assert re.search(r"RSS[\d.]+ MBpuppet2.93 MB$", page.text("#legend"))
    page.find("#chart").send_keys(HOME, RIGHT)
    assert page.text("#legend").endswith("puppet1.95 MB")


def test_a_damaged_snapshot_costs_the_chart_alone(page, out):
    first = Path("out/0.nmt")
    first.write_bytes(first.read_bytes()[:-20])
    page.open("detail", out)
    assert re.search(r"the chart is incomplete: .*0\.nmt", page.find("#notes").text)
    assert page.rows()[0] == ("leak", "2.93 MB")


def test_top_and_summary_keep_the_total(page, out):
    page.open("detail", out)
    totals, count = page.text("#totals"), page.text("#site-count")
    page.open("detail", out, "--top", "1")
    assert (page.text("#totals"), page.text("#site-count")) == (totals, count)
    assert re.fullmatch(r"\[\d other sites\]", page.rows()[1][0])
    page.open("summary", out)
    assert page.text("#totals") == totals and page.rows()[0][0] == "puppet"


def test_a_run_that_allocated_nothing(page):
    nmt("run", "-o", "out", "--", "true")
    page.open("detail", "out")
    page.find("#flame-view").send_keys(DOWN, RIGHT, ENTER, TAB, END)
    assert page.rows() == [] and page.find("#notes").is_displayed()


def test_names_stay_text(page):
    page.open("detail", hostile_run())
    page.find("#search").send_keys("</script><!--")
    assert {name for name, _ in page.rows()} == {"fn" + NASTY_SHOWN}
    assert "tag" + NASTY_SHOWN in page.text("#rows")
    file_name = NASTY_SHOWN.replace("/", "")
    assert f"src{file_name}.c" in page.text("#stack")
    assert page.text("#program") == "exe" + file_name


def test_a_narrow_window_does_not_scroll_sideways(page, out):
    page.emulate(width=360)
    page.open("diff", "out/0.nmt", out)
    assert page.script("return document.body.scrollWidth <= document.body.clientWidth")
    assert page.find("#rows .site").size["width"] > 150


def test_a_hundred_thousand_sites(page):
    nmt("run", "-o", "out", "--at-exit", "raw", "--", build("programs/wide_tree.c"))
    page.open("detail", "out")
    assert Path("report-0.html").stat().st_size < 4 << 20
    assert page.text("#site-count") == "100,000 sites"
    assert f"{detail('out', '--top', 1)['total']['live_blocks']:,} blocks" in page.text("#totals")
    assert page.rows()[0] == ("step9", "1.00 MB")
    page.find("#table").send_keys(END)
    assert page.find("#rows [aria-selected=true]").get_attribute("aria-rowindex") == "100001"
    assert page.rows()[-1][1] == "1 B"
    assert page.script("return document.querySelectorAll('*').length") < 500
    page.find("#search").send_keys("step7")
    assert page.text("#matched").endswith(f" in {10 ** 5 - 9 ** 5:,} sites")


def test_the_served_page(page):
    with started(NMT, "serve", "--port", 0) as server:
        url = re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        page.visit(url)
        assert page.rows() == []
        with puppet() as first, puppet() as second:
            first.do(leak=100)
            second.do(leak=200)
            page.visit(url)
        assert page.rows()[0] == ("leak", "300 KB")
        assert "Sum of 2 processes" in page.text("#heading")


def test_a_periodic_page(page):
    with puppet() as host:
        host.do(leak=100)
        with started(NMT, "watch", host.pid, "--every", "1s", "--format", "html", "-o", "pages"):
            eventually(lambda: list(Path("pages").glob("[!.]*.html")))
    page.visit(min(Path("pages").glob("[!.]*.html")).absolute().as_uri())
    assert page.rows()[0] == ("leak", "100 KB")
