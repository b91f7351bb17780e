"""Builds test programs that run on the glibc of Debian unstable, which `make setup-full` fetches.

Mark a test that uses it with `needs_new_glibc`. The programs are compiled against this machine's
headers, so they find a newer function with dlsym. libnmt.so loads into them as it is, and the
programs that they start, nmt among them, run on the machine's own glibc."""
import pytest

from harness import BUILD, build

FOLDER = BUILD / "glibc"
LOADER = FOLDER / "ld-linux-x86-64.so.2"

needs_new_glibc = pytest.mark.full


def build_on_new_glibc(source, *flags, **options):
    """As harness.build."""
    assert LOADER.exists(), "`make setup-full` fetches the newer glibc"
    return build(source, *flags,
                 f"-Wl,--dynamic-linker={LOADER},--disable-new-dtags,-rpath={FOLDER}", **options)
