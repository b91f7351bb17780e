"""The manual's links lead somewhere, its commands exist, and it has every setting and flag."""
import functools
import re

from harness import ROOT, nmt

PAGES = [ROOT / "README.md", ROOT / "reports/README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", CODE.sub("", page.read_text()))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", CODE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_pages_that_the_source_names_exist():
    files = [path for folder in ("include", "mk", "packaging", "scripts", "src")
             for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"]
    named = {(path.name, page) for path in files
             for page in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named and [(name, page) for name, page in named if not (ROOT / page).exists()] == []


def test_each_page_and_sample_is_in_an_index():
    for index, files in (PAGES[0], "docs/*.md"), (PAGES[1], "reports/*.*"):
        listed = {index.parent / path for path, _ in links(index)}
        assert set(ROOT.glob(files)) - listed - {index} == set()


def test_shell_examples_use_commands_and_flags_that_exist():
    @functools.cache
    def flags_of(command):
        return set(re.findall(r"--[a-z-]+", nmt(command, "--help").stdout))

    examples = [example for page in PAGES for kind, code in CODE.findall(page.read_text())
                if kind == "sh"
                for example in re.findall(r"^(?:\S*/)?nmt ([a-z.]+)(.*?)(?= -- |[|&;#\n])", code,
                                          re.MULTILINE)]
    assert examples
    for command, rest in examples:
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags_of(command), (command, rest)


def test_the_table_of_settings_has_each_variable_with_its_flag():
    source = (ROOT / "src/format/settings.c").read_text()
    settings = dict(re.findall(r'\{"(NMT_\w+)",\s+"([\w-]+)"', source))
    table = re.findall(r"^\| `(NMT_\w+)` \|[^|]*`--([\w-]+)` \|",
                       (ROOT / "docs/running.md").read_text(), re.MULTILINE)
    assert settings.keys() == set(re.findall(r'"(NMT_\w+)"', source)) != set()
    assert dict(table) == settings


def test_every_command_and_flag_is_in_the_manual():
    manual = " ".join(page.read_text() for page in PAGES)
    commands = re.findall(r"^  ([a-z.]+)  ", nmt("--help").stdout, re.MULTILINE)
    assert commands
    for command in commands:
        flags = set(re.findall(r"--[a-z-]+", nmt(command, "--help").stdout))
        assert f"nmt {command}" in manual
        assert flags <= set(re.findall(r"--[a-z-]+", manual)), command


def test_samples_name_no_private_folder():
    for sample in ROOT.glob("reports/*"):
        assert not re.search(r"/(tmp|home|root)/", sample.read_text()), sample.name
