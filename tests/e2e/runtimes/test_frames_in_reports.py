"""What reports make of a runtime's frames: which are shown, whose they are, and how they compare
with a baseline that has none."""
import json
import re
import sysconfig
from pathlib import Path

import pytest

from exported import export, folded
from harness import TESTS, build, detail, functions, nmt, note_codes, run
from languages import DEBIAN_PYTHON, JAVAS, PYTHONS, fetched, lines, marked

HOLDER = TESTS / "programs/runtimes/holder.py"


def hold(output, *leaks, python=DEBIAN_PYTHON, flags=()):
    nmt("run", "--quiet", "--sample-seed", 1, *flags, "-o", output, "--", python, HOLDER, *leaks,
        env={"PYTHONHASHSEED": 0})
    return output


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    folder = tmp_path_factory.mktemp("held")
    return hold(folder / "out", flags=["--ledger-dir", folder])


def owned(report, mark, key="sites"):
    return [site for site in report[key] if site["owner"] is not None and
            (site["owner"]["file"], site["owner"]["line"]) == (str(HOLDER), marked(HOLDER, mark))]


@pytest.mark.parametrize("python", PYTHONS)
def test_a_baseline_without_frames_is_compared_without_them(python):
    # A run with --python off records what an earlier nmt did.
    old, new = hold("old", python=python, flags=["--python", "off"]), hold("new", python=python)
    for sides in (old, new), (new, old):
        report = json.loads(nmt("diff", *sides, "--fail-over", "64K", "--format", "json").stdout)
        assert "different_frames" in note_codes(report) and report["arena_sites"] == []
        assert not any(lines(site, "python") for site in report["sites"] + report["mmap_sites"])
        assert "Python objects" not in [category["name"] for category in report["categories"]]
        nmt("diff", *sides, "--fail-over", "2M", "--with-mappings")
    nmt("diff", old, hold("heap", "heap", python=python), "--fail-over", "5%", status=1)
    nmt("diff", old, hold("pool", "pool", python=python), "--fail-over", "2M")
    nmt("diff", old, "pool", "--fail-over", "2M", "--with-mappings", status=1)


def test_a_baseline_without_the_pool_keeps_its_frames(held):
    report = json.loads(nmt("diff", hold("old", flags=["--python", "frames"]), held, "--fail-over",
                            "2M", "--with-mappings", "--format", "json").stdout)
    assert owned(report, "malloc") and report["arena_sites"] == []


def test_a_lower_depth_cuts_only_native_frames(held):
    report = json.loads(nmt("diff", hold("old", flags=["--depth", 3]), held, "--fail-over", "64K",
                            "--format", "json").stdout)
    [site] = [site for site in owned(report, "nested") if site["live_bytes"] > 1_000_000]
    assert functions(site) == ["nested"] * 15 + ["<module>"]


def test_categories_are_those_of_the_native_frames(held):
    def heap(report):
        return {category["name"]: category["live_bytes"] for category in report["categories"]
                if category["live_bytes"] > 100_000}

    expected = heap(detail(hold("old", flags=["--python", "off"])))
    assert len(expected) == 2 and heap(detail(held)) == pytest.approx(expected, rel=0.05)


def test_the_interpreter_is_hidden_and_no_stack_is_too_deep(held):
    report = detail(held)
    with_frames = [site for site in report["sites"] if lines(site, "python")]
    assert not any("python3" in Path(frame["module"] or "").name
                   for site in with_frames for frame in site["frames"])
    assert len({json.dumps([site["frames"], site["category"], site["truncated_by"]])
                for site in with_frames}) == len(with_frames)
    assert functions(report["sites"][0]) == ["nested"] * 15 + ["<module>"]
    assert not report["sites"][0]["truncated"]
    assert "deflateInit2_" in functions(owned(report, "zlib")[0])
    assert functions(owned(report, "malloc")[0]) == ["malloc", "<module>"]
    assert "_PyEval_EvalFrameDefault" in functions(detail(held, "--show-hidden")["sites"][0])


def test_python_in_another_program_hides_only_what_is_plainly_its_own():
    library = Path(sysconfig.get_config_var("LIBPL")) / sysconfig.get_config_var("LIBRARY")
    program = build("programs/runtimes/linked.c", f"-I{sysconfig.get_path('include')}", "-no-pie",
                    "-rdynamic", str(library), *sysconfig.get_config_var("MODLIBS").split(), "-lm")
    nmt("run", "--quiet", "-o", "out", "--", program)
    site = detail("out")["sites"][0]
    assert functions(site)[:4] == ["hoard", "script", "<module>", "main"]
    assert site["owner"]["function"] == "hoard"


def test_a_chain_that_is_cut_says_so():
    program = ("import os\ndef f(n): return f(n - 1) if n else bytes(5_000_000)\n"
               "kept = f(300)\nos._exit(0)")
    nmt("run", "--quiet", "-o", "out", "--", DEBIAN_PYTHON, "-c", program)
    assert detail("out")["sites"][0]["truncated_by"] == "runtime_depth"
    statistics = json.loads(nmt("statistics", "out", "--format", "json").stdout)
    assert statistics["truncated"]["runtime_depth"]["stacks"] >= 1


def test_the_owner_is_the_users_line(held):
    [site] = [site for site in owned(detail(held), "library") if site["live_bytes"] > 1_000_000]
    assert functions(site)[:3] == ["b64encode", "standard_b64encode", "work"]
    by_owner = detail(held, "--group", "owner")
    assert len(owned(by_owner, "zlib")) == 1
    for pattern, function in ("base64.py", "b64encode"), ("^standard_", "standard_b64encode"):
        sites = detail(held, "--own", pattern, "--filter", "b64encode")["sites"]
        assert sites[0]["owner"]["function"] == function


def test_patterns_match_functions_and_files(held):
    for pattern in "^b64encode", "base64.py":
        assert functions(detail(held, "--filter", pattern)["sites"][0])[0] == "b64encode"
        Path("rules").write_text(f"leak:{pattern}\n")
        assert detail(held, "--suppressions", "rules")["suppressions"][0]["live_bytes"] > 2_000_000
    for pattern, first in ("^b64encode", "standard_b64encode"), ("base64.py", "work"):
        site = detail(held, "--filter", "b64encode", "--hide", pattern)["sites"][0]
        assert functions(site)[0] == first


@pytest.mark.parametrize("pattern, hides", [
    ("standard_b64", False), ("*standard_b64*", False), ("ard_b64encode$", False),
    ("ase64.py", False), ("holder", False), ("standard_b64encode", True), ("^standard_", True),
    ("standard_*encode$", True), ("runtimes/*.py", True), ("*/runtimes/holder.py", True)])
def test_a_suppression_must_plainly_mean_a_runtimes_frame(held, pattern, hides):
    Path("rules").write_text(f"leak:{pattern}\n")
    sites = detail(held, "--suppressions", "rules")["sites"]
    assert any("b64encode" in functions(site) for site in sites) != hides


def test_a_filter_takes_a_line(held):
    line = marked(HOLDER, "zlib")
    report = detail(held, "--filter", f"holder.py:{line}")
    assert report["sites"] and report["sites"] == owned(report, "zlib")
    for pattern in f"holder.py:{line // 10}", f"holder.py:{line}0", f"holder:{line}":
        assert not owned(detail(held, "--filter", pattern), "zlib")


def test_sampled_objects_are_estimates_and_the_heap_is_not(held):
    report = detail(held)
    site = owned(report, "objects", "arena_sites")[0]
    assert site["estimated"] and not report["estimated"]
    assert abs(site["live_bytes"] - 40_000 * 233) < site["live_error_bytes"] < 2_000_000
    assert report["usage"]["arena_blocks"]["live_error_bytes"] > site["live_error_bytes"]
    assert "live_error_bytes" not in report["sites"][0]
    marks = [line for line in nmt("detail", held).stdout.splitlines() if "(estimate ±" in line]
    assert marks and all("in use" in line for line in marks)
    others, objects = nmt("detail", held, "--tree").stdout.split("Arena blocks by caller")
    assert "(estimate)" not in others
    assert re.search(r"#\d+ \(estimate\)  work\(\)", objects)

    exact = hold("exact", flags=["--python", "exact"])
    assert "estimate" not in nmt("detail", exact, "--tree").stdout
    assert not detail(exact)["arena_sites"][0]["estimated"]
    assert "estimate" not in nmt("detail", exact).stdout
    change = json.loads(nmt("diff", exact, held, "--format", "json").stdout)
    site = owned(change, "objects", "arena_sites")[0]
    assert abs(site["live_bytes_change"]) < site["live_change_error_bytes"]


def test_the_pools_mappings_have_no_line(held):
    [site] = [site for site in detail(held)["mmap_sites"] if site["category"] == "Python objects"]
    assert site["committed_bytes"] > 10_000_000 and not lines(site, "python")


def test_exports_carry_the_frames(held):
    assert ["<module>", "malloc"] in [stack for stack, _ in folded(export("folded", held))]
    assert 'function="nested"' in export("prometheus", held)
    assert '"Python"' in export("html", held)
    assert "  <module> in holder.py\n" in nmt("detail", held, "--tree").stdout


@pytest.mark.parametrize("python", [fetched("python-freethreading-3.14", "python3")])
def test_an_unknown_build_has_a_note_that_changes_no_verdict(python):
    folders = hold("off", python=python, flags=["--python", "off"]), hold("out", python=python)
    assert ["unknown_runtime" in note_codes(detail(folder)) for folder in folders] == [False, True]
    # Its own mimalloc may keep the gate from judging.
    off, out = (nmt("diff", folder, folder, "--fail-over", "0", status=None) for folder in folders)
    assert out.returncode == off.returncode and "cannot read" not in out.stderr


@pytest.mark.parametrize("java", JAVAS[:1])
@pytest.mark.parametrize("flags", [[], ["-XX:+PreserveFramePointer"]], ids=["plain", "pointers"])
def test_generated_code_gives_way_to_java(java, flags):
    run(Path(java).with_name("javac"), "-d", ".", TESTS / "programs/runtimes/Svc.java")
    for mode in "off", "frames":
        nmt("run", "--quiet", "--java", mode, "-o", mode, "--", java, *flags, "Svc", 100)
    site = detail("frames", "--filter", "decodeLeaky")["sites"][0]
    assert not site["truncated"] and site["owner"]["function"] == "Svc.decodeLeaky"
    assert all(frame["module"] or frame["language"] for frame in site["frames"])
    report = json.loads(nmt("diff", "off", "frames", "--filter", "inflate", "--fail-over", "64K",
                            "--format", "json").stdout)
    assert not any(lines(site, "java") for site in report["sites"])


def test_the_gate_names_the_line(held):
    text = nmt("diff", held, hold("new", "heap", "pool"), "--fail-over", "100K", "--with-mappings",
               status=1).stderr
    assert re.search(rf": <\w+> grew by .*, at holder.py:{marked(HOLDER, 'heap')}\b", text)
    assert re.search(rf"Python objects grew .*, most at holder.py:{marked(HOLDER, 'pool')}\n", text)


def test_an_edit_that_keeps_the_memory_passes_the_gate():
    for name, text in ("old", "def keep(): return bytes(5_000_000)\nkept = keep()"), (
            "new", "\ndef keep(): return bytes(5_000_000)\ndef via(): return keep()\nkept = via()"):
        Path("app.py").write_text(f"import os\n{text}\nos._exit(0)")
        nmt("run", "--quiet", "-o", name, "--", DEBIAN_PYTHON, "app.py")
    for group in "stack", "owner":
        nmt("diff", "old", "new", "--fail-over", "1M", "--group", group)
