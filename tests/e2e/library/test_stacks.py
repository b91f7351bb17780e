"""Stacks equal libgcc's, walked or predicted. The checking build compares each as it is taken."""
import itertools
import json
import re
from pathlib import Path

import pytest

import shapes
from harness import BUILD, ON_ARM, TESTS, build, detail, functions, held_by, nmt, preloaded

# On aarch64, the unwind data of glibc's resolver of lazy calls is wrong, and misleads libgcc.
ALL_KINDS = set(shapes.KINDS) - ({"lazy_binding"} if ON_ARM else set())
VARIANTS = list(itertools.product(
    ["gcc", "clang"], ["-O0", "-O2"], ["-fomit-frame-pointer", "-fno-omit-frame-pointer"]))


def statistics(target):
    return json.loads(nmt("statistics", target, "--format", "json").stdout)


def checked(*command, env=None, **options):
    """Returns the number of allocations, whose stacks all agreed, and the number of walks."""
    output = Path("out").resolve()
    result = preloaded(*command, output=output, timeout=600, **options, env={
        "LD_PRELOAD": BUILD / "libnmt-checking.so", "NMT_AT_EXIT": "raw", **(env or {})})
    agreed = int(re.fullmatch(r"oracle: (\d+) stacks agree\n", result.stderr)[1])
    figures = statistics(output)
    blocks = figures["total"]["allocated_blocks"]
    assert agreed >= blocks  # calls of mmap and pthread_create are compared too
    return blocks, figures["events"]["walks"]


@pytest.mark.full
@pytest.mark.parametrize("command, at_least", [
    ("lua5.4 trees.lua", 1_000_000),
    ("/usr/bin/python3 records.py", 2_000_000),
    ("sqlite3 -init orders.sql :memory: .quit", 1_000_000),
    ("perl words.pl", 750_000),
    ("clang -x c++ -fsyntax-only unit.cc", 100_000),
], ids=["lua", "python", "sqlite", "perl", "clang"])
def test_real_workload(command, at_least):
    agreed, _ = checked(*command.split(), cwd=TESTS / "workloads", env={"PYTHONMALLOC": "malloc"})
    assert agreed >= at_least


def test_python_starting_up():
    agreed, walked = checked("/usr/bin/python3", "-c", "import decimal, json",
                             env={"PYTHONMALLOC": "malloc"})
    assert agreed > 20_000 and walked < agreed / 50


def test_stack_of_a_library_constructor_is_complete():
    preloaded(build("programs/word_index.cc"), env={"NMT_DEPTH": 256})
    sites = detail("out")["sites"]
    assert any(Path(site["frames"][-1]["module"]).name.startswith("ld-linux") for site in sites)
    assert not any(site["truncated"] for site in sites)


@pytest.fixture(scope="module", params=range(len(VARIANTS)),
                ids=["".join(variant) for variant in VARIANTS])
def program(request, tmp_path_factory):
    """The program, and its seed."""
    compiler, *flags = VARIANTS[request.param]
    generated = tmp_path_factory.mktemp("shapes") / "generated.c"
    generated.write_text(shapes.source(request.param))
    plugin = build("programs/shapes/lazy.c", "-shared", "-fPIC", "-Wl,-z,now")
    return build("programs/shapes/driver.c", generated, plugin, "-Wl,-z,lazy", *flags,
                 compiler=compiler), request.param


def follow(program, kinds, count, rounds, **env):
    path, seed = program
    Path("paths").write_bytes(shapes.paths(seed, kinds, count))
    return checked(path, "paths", rounds, env=env)


@pytest.mark.parametrize("depth", [1, 32, 256])
def test_random_shapes(program, depth):
    agreed, _ = follow(program, ALL_KINDS, 80, 4, NMT_DEPTH=depth, LD_BIND_NOT=1)
    assert agreed >= 3 * 80 * 4


@pytest.mark.parametrize("depth", [32, 256])
def test_alternating_shapes_are_mostly_predicted(program, depth):
    kinds = ALL_KINDS - shapes.UNPREDICTED - {"thread"}
    agreed, walked = follow(program, kinds, 25, 80, NMT_DEPTH=depth)
    assert agreed >= 3 * 25 * 80 and walked < agreed / 4


def test_stack_goes_on_past_the_resolver_of_a_lazy_call(program):
    Path("paths").write_bytes(shapes.paths(0, {"lazy_binding"}, 1))
    preloaded(program[0], "paths", 1, env={"LD_BIND_NOT": 1})
    stacks = [functions(site) for site in detail("out", "--sort", "allocations")["sites"]]
    callers = [stack[stack.index("by_lazy_binding"):] for stack in stacks
               if "by_lazy_binding" in stack]
    assert {stack[1] for stack in callers} == {"follow_shuffled"}
    assert any(stack[2] == "main" for stack in callers)


def test_signal_at_every_instruction(program):
    kinds = ALL_KINDS - {"signal", "alternate_stack", "thread", "fiber", "recursive"}
    # gcc's unwind data is wrong at the end of a function with a DRAP, and libgcc faults there.
    agreed, _ = follow(program, kinds - {"drap"}, 25, "step_bound" if ON_ARM else "step")
    assert agreed > 2000

    Path("paths").write_bytes(shapes.paths(0, {"drap", "registers"}, 10))
    preloaded(program[0], "paths", "step", env={"NMT_AT_EXIT": "raw"})


@pytest.mark.parametrize("case, cause", [
    ("no_unwind_data", "no_unwind_data"),
    ("cfa_far_away", "bad_stack"),
    ("cfa_backwards", "bad_stack"),
    ("cfa_from_junk", "bad_stack"),
    ("cfa_behind_junk", "bad_stack"),
    ("cfa_in_lost_register", "unsupported_rule"),
    ("unknown_instruction", "unsupported_rule"),
    ("false_signal_frame", "bad_stack"),
    ("junk_return_address", "bad_stack"),
])
def test_failed_walk_is_counted_and_harmless(case, cause):
    preloaded(build("programs/broken_stacks.c"), case, env={"NMT_AT_EXIT": "raw"})
    assert held_by(detail("out"), "leak_here") == (100_000, 100)
    assert statistics("out")["truncated"][cause]["allocated_blocks"] >= 25
