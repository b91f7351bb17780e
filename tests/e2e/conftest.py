import signal

import pytest

import glibc


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with its ledgers in ./ledgers."""
    ledgers = tmp_path / "ledgers"
    ledgers.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NMT_LEDGER_DIR", str(ledgers))
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "debuginfod"))


@pytest.fixture
def glibc_release(request, monkeypatch):
    """See glibc.on_glibcs."""
    if request.param != glibc.OWN:
        monkeypatch.setenv("TEST_CFLAGS", " ".join(glibc.flags_for(request.param)))
        monkeypatch.setenv("GCONV_PATH", str(glibc.root_of(request.param) / "libraries/gconv"))
    return request.param


def pytest_configure():
    """A shell's background job ignores SIGINT, and so would each program that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
