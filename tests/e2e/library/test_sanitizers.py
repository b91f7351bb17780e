"""A program built with gcc's AddressSanitizer runs, is tracked, and still has its errors found."""
from harness import build, detail, held_by, nmt


def test_address_sanitizer():
    program = build("programs/overflow.c", "-fsanitize=address", compiler="gcc")
    nmt("run", "-o", "out", "--", program, 999)
    assert held_by(detail("out"), "leak_here") == (1000, 1)
    assert "heap-buffer-overflow" in nmt("run", "--", program, 1000, status=1).stderr
