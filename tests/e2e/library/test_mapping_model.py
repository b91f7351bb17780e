"""Seeded sequences of mmap, munmap, mprotect and mremap, against a model that knows every page."""
import os
import random
import resource
import subprocess
from collections import Counter

import pytest

from harness import LIBRARY, build, detail, functions

WINDOW, PAGE, PAGES = 0x200000000000, resource.getpagesize(), 400
PROTECTIONS = [0, 0, 1, 3]


def run_from(pages, first, most, same):
    """How many pages from `first` on, up to `most`, are mapped, and with `same`, by one call."""
    count = 0
    while (count < most and first + count in pages
           and (not same or pages[first + count] == pages[first])):
        count += 1
    return count


def drop(pages, first, count):
    for page in range(first, first + count):
        pages.pop(page, None)


def next_call(chance, pages, serial):
    """Applies a call that will succeed to `pages`, a map to (site, protection, serial)."""
    letter = chance.choice("abuppprrx")
    first, count = chance.randrange(PAGES), chance.choice([1, 2, 5, 20, 90])
    protection = chance.choice(PROTECTIONS)
    if letter in "ab":
        pages.update(dict.fromkeys(range(first, first + count),
                                   (f"map_{letter}", protection, serial)))
    elif letter == "u":
        drop(pages, first, count)
    elif letter in "pr" and first not in pages:
        return ""
    elif letter == "p":
        count = run_from(pages, first, count, same=False)
        for page in range(first, first + count):
            pages[page] = (pages[page][0], protection, pages[page][2])
    elif letter == "r":
        count = run_from(pages, first, count, same=True)
        to, size = chance.randrange(PAGES), chance.randint(1, 30)
        if to < first + count and first < to + size:
            to, size = first, min(size, count)
        protection = pages[first][1]
        drop(pages, first, count)
        pages.update(dict.fromkeys(range(to, to + size), ("remap", protection, serial)))
        return f"r {first} {count} {to} {size}\n"
    return f"{letter} {first} {count} {protection}\n"


def check(report, pages):
    listed = [((address - WINDOW) // PAGE, region["committed"]) for region in report["regions"]
              for address in range(region["start"], region["end"], PAGE)]
    assert sorted(listed) == sorted((page, bool(entry[1])) for page, entry in pages.items())

    reserved, committed = Counter(), Counter()
    for site in report["mmap_sites"]:
        reserved[functions(site)[0]] += site["reserved_bytes"] // PAGE
        committed[functions(site)[0]] += site["committed_bytes"] // PAGE
    assert +reserved == Counter(site for site, _, _ in pages.values())
    assert +committed == Counter(site for site, protection, _ in pages.values() if protection)


@pytest.mark.parametrize("seed", range(4))
def test_regions_equal_a_page_level_model(seed):
    chance, pages = random.Random(seed), {}
    env = {**os.environ, "LD_PRELOAD": str(LIBRARY), "NMT_OUTPUT": "out", "NMT_DEPTH": "1"}
    with subprocess.Popen([build("programs/mapper.c")], env=env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        for batch in range(8):
            host.stdin.writelines(next_call(chance, pages, (batch, i)) for i in range(250))
            print("?", file=host.stdin, flush=True)
            assert host.stdout.readline() == "ok\n"
            check(detail(host.pid), pages)
    assert host.returncode == 0 and pages
    check(detail("out"), pages)
