"""Builds test programs, runs them under nmt, and reads the reports."""
import functools
import hashlib
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build"))
NMT = BUILD / "nmt"
LIBRARY = BUILD / "libnmt.so"
ON_ARM = os.uname().machine == "aarch64"


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command and checks its status, unless that is None. `env` adds variables."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        capture_output=True, text=True, errors="replace", timeout=timeout, **options)
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


def nmt(*arguments, **options):
    return run(NMT, *arguments, **options)


def preloaded(*command, output="out", env=None, **options):
    """Runs a command under the bare library."""
    return run(*command, env={"LD_PRELOAD": LIBRARY, "NMT_OUTPUT": output, **(env or {})},
               **options)


def detail(target, *flags):
    return json.loads(nmt("detail", target, "--format", "json", *flags).stdout)


def functions(site):
    return [frame["function"] for frame in site["frames"]]


def note_codes(report):
    return [note["code"] for note in report["notes"]]


def held_by(report, function):
    """The live (bytes, blocks) that `function` allocated directly."""
    sites = [site for site in report["sites"] if functions(site)[:1] == [function]]
    return sum(site["live_bytes"] for site in sites), sum(site["live_blocks"] for site in sites)


def build(source, *flags, compiler=None):
    """Compiles tests/SOURCE, once for each set of flags, and returns the program's path."""
    return compile_once(source, (*os.environ.get("TEST_CFLAGS", "").split(), *flags), compiler)


@functools.lru_cache(maxsize=None)
def compile_once(source, flags, compiler):
    path = TESTS / source
    compiler = compiler or ("c++" if path.suffix == ".cc" else "cc")
    variant = hashlib.sha256(repr((source, flags, compiler)).encode()).hexdigest()[:8]
    program = BUILD / "programs" / variant / path.stem
    program.parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O2", "-g", "-pthread", "-fomit-frame-pointer", f"-I{ROOT / 'include'}",
        f"-I{TESTS}", "-o", program, path, *flags)
    return program
