"""The library tracks a program on a newer glibc than it was built with."""
from glibc import build_on_new_glibc, needs_new_glibc
from harness import detail, held_by, nmt


@needs_new_glibc
def test_program_on_a_newer_glibc_is_tracked():
    result = nmt("run", "-o", "out", "--", build_on_new_glibc("programs/libc_version.c"))
    assert tuple(map(int, result.stdout.split(".")[:2])) >= (2, 43)
    assert held_by(detail("out"), "leak_here") == (1000, 1)
