"""Python's frames and objects, against Python's own account of them."""
import collections
import json
import mmap
import sysconfig

import pytest

from harness import TESTS, build, detail, functions, nmt, note_codes, preloaded, run
from languages import DEBIAN_PYTHON, PYTHONS, fetched, lines

STACKS = TESTS / "programs/runtimes/stacks.py"
OBJECTS = TESTS / "programs/runtimes/objects.py"
TWINS = TESTS / "programs/runtimes/twins.py"


def tracked(mode, *command, flags=(), shown=(), **options):
    result = nmt("run", "--quiet", "--python", mode, *flags, "-o", "out", "--", *command, **options)
    return result.stdout, detail("out", "--show-hidden", *shown)


def bytes_by_stack(mode, *command):
    """Of the large blocks: as the program printed them, and as nmt reports them."""
    output, report = tracked(mode, *command, shown=["--top", 400])
    expected, found = collections.Counter(), collections.Counter()
    for line in output.splitlines():
        for size, stack in json.loads(line).items():
            expected[json.dumps(stack)] += int(size)
    for site in report["sites"]:
        if site["live_bytes"] > 1_000_000:
            found[json.dumps(lines(site, "python"))] += site["live_bytes"]
    return expected, found


@pytest.mark.parametrize("mode", ["frames", "exact"])
@pytest.mark.parametrize("python", PYTHONS)
def test_stacks_equal_tracebacks(python, mode):
    expected, found = bytes_by_stack(mode, python, STACKS, 7, 150)
    assert len(expected) > 150 and found == expected


@pytest.mark.parametrize("python", PYTHONS)
def test_a_stack_is_not_taken_for_the_one_before(python):
    expected, found = bytes_by_stack("frames", python, TWINS)
    assert len(expected) == 11 and found == expected


@pytest.mark.parametrize("python", PYTHONS)
def test_frames_lie_between_the_native_ones_that_ran_them(python):
    _, report = tracked("frames", python, STACKS, 3, 60, flags=["--depth", 256])
    callbacks = 0
    for site in report["sites"]:
        names = [name for name, frame in zip(functions(site), site["frames"])
                 if frame["language"] or name == "qsort_r"]
        if site["live_bytes"] > 1_000_000 and "by_callback" in names:
            for index in (index for index, name in enumerate(names) if name == "by_callback"):
                assert names[index - 2:index] == ["<lambda>", "qsort_r"]
            callbacks += 1
    assert callbacks > 5


def test_frames_use_none_of_the_native_depth():
    _, report = tracked("frames", DEBIAN_PYTHON, STACKS, 1, 0, flags=["--depth", 2])
    [site, *_] = report["sites"]
    assert [frame["language"] for frame in site["frames"]] == [None] * 2 + ["python"] * 5


def bytes_by_line(report):
    held = collections.Counter()
    for site in report["sites"] + report["arena_sites"]:
        for _, file, line in lines(site, "python")[:1]:
            held[str(line)] += site["live_bytes"] * (file == str(OBJECTS))
    return held


@pytest.mark.parametrize("mode, tolerance", [("exact", 0.05), ("sampled", 0.5)])
@pytest.mark.parametrize("python", PYTHONS)
def test_bytes_by_line_equal_those_of_tracemalloc(python, mode, tolerance):
    expected = json.loads(run(python, OBJECTS, "trace").stdout)
    large = {line: size for line, size in expected.items() if size > 1_000_000}
    found = bytes_by_line(tracked(mode, python, OBJECTS, flags=["--sample-seed", 1],
                                  shown=["--filter", "fill"])[1])

    assert len(large) >= 5
    assert {line: found[line] for line in large} == pytest.approx(large, rel=tolerance)


def tells_of_reuse(python):
    return run(python, "-c", "import sys; print(sys.version_info >= (3, 13))").stdout == "True\n"


def leak_after_a_temporary(mode, python, made, count):
    """Returns the blocks of the temporary's line, those of the leak's, and the notes."""
    program = (f"kept = []\nfor number in [0] * {count}:\n    {made}\n    kept.append({made})\n"
               "import os; os._exit(0)")
    held = collections.Counter()
    _, report = tracked(mode, python, "-S", "-c", program, flags=["--sample-seed", 1])
    for site in report["arena_sites"]:
        for _, file, line in lines(site, "python")[:1]:
            held[file, line] += site["live_blocks"]
    return held["<string>", 3], held["<string>", 4], note_codes(report)


@pytest.mark.parametrize("made", ["[]", "(number, None)", "{}", "float(number)"])
@pytest.mark.parametrize("python", PYTHONS)
def test_an_object_from_a_free_list_belongs_to_the_line_that_made_it(python, made):
    innocent, leaked, _ = leak_after_a_temporary("exact", python, made, 9000)
    assert leaked >= 9000 and innocent < 5


@pytest.mark.parametrize("python", PYTHONS)
def test_so_does_a_sampled_one_or_a_note_says_that_it_may_not(python):
    innocent, leaked, notes = leak_after_a_temporary("sampled", python, "(number, None)", 600_000)
    if tells_of_reuse(python):
        assert leaked > 400_000 and innocent < 20_000 and "runtime_setting" not in notes
    else:
        assert leaked + innocent > 400_000 and "runtime_setting" in notes


@pytest.mark.parametrize("python", PYTHONS)
def test_an_object_from_a_free_list_is_no_allocation(python):
    program = "for _ in [0] * 500_000: kept = []"
    mode = "exact" if tells_of_reuse(python) else "sampled"
    _, report = tracked(mode, python, "-S", "-c", program)
    assert 0 < sum(site["allocated_blocks"] for site in report["arena_sites"]) < 100_000


@pytest.mark.parametrize("python", PYTHONS)
def test_by_default_cycles_are_collected_as_often_as_untracked(python):
    program = ("import gc; gc.collect(); runs = []\n"
               "gc.callbacks.append(lambda phase, _: runs.append(phase))\n"
               "for _ in range(100): [(number, None) for number in range(1500)]\n"
               "print(len(runs))")
    assert tracked("sampled", python, "-S", "-c", program)[0] == run(
        python, "-S", "-c", program).stdout


@pytest.mark.parametrize("python", PYTHONS)
def test_deeply_nested_objects_die_without_recursion(python):
    program = ("for wrap in (lambda x: [x], lambda x: (x,), lambda x: {0: x}):\n"
               "    nest = None\n"
               "    for _ in range(300_000): nest = wrap(nest)\n"
               "del nest; print('done')")
    assert tracked("exact", python, "-S", "-c", program)[0] == "done\n"


def test_objects_change_no_total():
    def totals(mode):
        report = tracked(mode, DEBIAN_PYTHON, "-S", OBJECTS, env={"PYTHONHASHSEED": 0},
                         shown=["--top", 9])[1]
        has_frames = any(lines(site, "python") for site in report["sites"])
        return report["total"]["allocated_blocks"], has_frames, bool(report["arena_sites"])

    blocks = pytest.approx(totals("off")[0], abs=2)  # the pool's index depends on its addresses
    assert [totals(mode) for mode in ("off", "frames", "sampled", "exact")] == [
        (blocks, False, False), (blocks, True, False), (blocks, True, True), (blocks, True, True)]


def test_a_forked_child_counts_only_its_own_objects():
    program = ("import os; old = [bytes(100) for _ in range(50_000)]\n"
               "if os.fork() == 0:\n"
               "    del old[10_000:]; new = [bytes(100) for _ in range(20_000)]\n"
               "else: os.wait()\n"
               "os._exit(0)")
    held = collections.Counter()
    for site in tracked("exact", DEBIAN_PYTHON, "-S", "-c", program)[1]["arena_sites"]:
        for _, _, line in lines(site, "python")[:1]:
            held[line] += site["live_blocks"]

    assert (held[1], held[3]) == pytest.approx((50_000, 20_000), abs=1000)


def test_a_pool_that_moves_on_leaves_little_behind():
    program = ("import mmap; holes = []\n"
               "for _ in range(30):\n"
               "    [bytes(400) for _ in range(50_000)]\n"
               "    holes += [mmap.mmap(-1, 1 << 20) for _ in range(24)]\n"
               "print(open('/proc/self/statm').read().split()[1])")
    exact, frames = (int(tracked(mode, DEBIAN_PYTHON, "-S", "-c", program)[0]) * mmap.PAGESIZE
                     for mode in ("exact", "frames"))
    assert exact - frames < 30_000_000  # the pool has been in 600 MB


def test_objects_on_the_heap_are_counted_once():
    report = tracked("exact", DEBIAN_PYTHON, OBJECTS, env={"PYTHONMALLOC": "malloc"},
                     shown=["--filter", "fill"])[1]
    assert report["arena_sites"] == [] and bytes_by_line(report)["10"] > 3_000_000


def test_code_that_is_made_again_and_again_fills_no_ledger():
    def ledger_bytes(count):
        tracked("exact", DEBIAN_PYTHON, "-c", f"for _ in range({count}): eval('bytes(900)')")
        return json.loads(nmt("statistics", "out", "--format", "json").stdout)["memory"]

    assert ledger_bytes(20_000)["ledger_bytes"] < 1.2 * ledger_bytes(2000)["ledger_bytes"]


def test_names_outlive_their_code_and_a_kill():
    program = ("import os\nexec('def gone(): return bytearray(7_000_000)')\nkept = gone()\n"
               "del gone\nos.kill(os.getpid(), 9)")
    report = tracked("frames", DEBIAN_PYTHON, "-c", program, status=137)[1]
    assert lines(report["sites"][0], "python") == [["gone", "<string>", 1],
                                                   ["<module>", "<string>", 3]]


@pytest.mark.parametrize("python", [fetched("python-freethreading-3.14", "python3")])
def test_an_unknown_build_keeps_its_native_frames(python):
    output, report = tracked("exact", python, STACKS, 1, 5)
    assert len(output.splitlines()) == 2 and report["arena_sites"] == []
    assert report["sites"] and not any(lines(site, "python") for site in report["sites"])


def test_a_library_that_is_started_ended_and_loaded_again():
    report = tracked("sampled", build("programs/runtimes/embedder.c"),
                     sysconfig.get_config_var("INSTSONAME"),
                     shown=["--sort", "allocated", "--filter", "turn*"])[1]
    assert {site["allocated_bytes"]: lines(site, "python")[0][0] for site in report["sites"]} == {
        1_000_000 + turn: f"turn{turn}" for turn in range(6)}


@pytest.mark.parametrize("python", PYTHONS)
def test_daemon_threads_may_allocate_while_python_ends(python):
    program = """import ctypes, threading, time, zlib
def work():
    while True:
        ctypes.CDLL(None).malloc(1)
        zlib.compress(bytes(9000))
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.02)"""
    for _ in range(5):
        preloaded(python, "-c", program, env={"NMT_PYTHON": "exact", "NMT_AT_EXIT": "raw"})
