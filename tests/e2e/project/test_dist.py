"""The archive of `make dist` needs nothing of the system, wherever it is unpacked."""
import json
import os
import re
import shutil
import urllib.request
from pathlib import Path

import pytest

from attached import KEPT, busy, host, tell
from glibc import OLDEST, on_glibcs, root_of
from harness import BUILD, ROOT, build, detail, held_by, run
from processes import needs_ptrace, require_namespaces, started

pytestmark = [pytest.mark.full,
              pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs Debian's packages")]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    run("make", "-s", "-C", ROOT, "dist", env={"MAKEFLAGS": ""}, timeout=600)
    folder = tmp_path_factory.mktemp("any where")
    run("tar", "-xf", *BUILD.glob("dist/*.tar.gz"), "-C", folder, "--strip-components=1")
    return folder


def test_each_library_comes_with_its_licence(unpacked):
    for name in "bin/nmt-diff", "include/nmt.h", "share/man/man1/nmt.1", "share/doc/nmt/README.md":
        assert (unpacked / name).is_file()
    licences = unpacked / "share/doc/nmt/bundled"
    listing = run("dpkg-query", "--search", "*-linux-gnu/lib*.so.*").stdout.splitlines()
    owners = {line.rpartition("/")[2]: line.partition(":")[0] for line in listing
              if re.search(r"/lib/[^/]*-linux-gnu/[^/]*$", line)}
    packages = {owners[path.name] for path in unpacked.glob("libexec/lib*")}
    assert "libc6" in packages
    for package in packages:
        assert (licences / package).stat().st_size > 0
        assert f"{package}: apt-get source " in (licences / "SOURCES").read_text()


@on_glibcs(OLDEST)
def test_the_demo_runs_in_a_root_with_only_the_oldest_glibc(unpacked):
    require_namespaces()
    root = Path("root")
    shutil.copytree(unpacked, root / "opt/nmt")
    shutil.copytree(root_of(OLDEST) / "lib64", root / "lib64", symlinks=True,
                    ignore=shutil.ignore_patterns("libgcc*", "libstdc++*", "libjemalloc*", "gconv"))
    for name in "dev", "proc", "tmp":
        (root / name).mkdir()
    (loader,) = root.glob("lib64/ld-linux-*")
    shutil.copy(build("jobs/log_shipper.c", "-idirafter/usr/include",
                      run("cc", "-print-file-name=libz.a").stdout.strip(),
                      f"-Wl,--dynamic-linker=/lib64/{loader.name}"), root)

    def inside(*command, **variables):
        enter = 'mount -R /dev root/dev && mount -R /proc root/proc && exec chroot root "$@"'
        return run("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", enter, "sh",
                   *command, env={"NMT_LEDGER_DIR": "/tmp", **variables})

    nmt = "/opt/nmt/bin/nmt"
    assert "compress_batch" in inside(nmt, "run", "-o", "out", "--", "/log_shipper").stderr
    assert re.search(r"compress_batch.*log_shipper\.c:\d+", inside(nmt, "detail", "out").stdout)
    assert "Lost: " in inside(nmt, "run", "--at-exit", "leaks", "-o", "scanned", "--",
                              "/log_shipper").stderr
    inside("/lib64/" + loader.name, "--preload", "/opt/nmt/lib/libnmt.so", "/log_shipper",
           NMT_OUTPUT="bare")
    assert "compress_batch" in next(root.glob("bare/*.txt")).read_text()


def test_serve_loads_nothing_from_outside(unpacked):
    with started(unpacked / "bin/nmt", "serve", "--port", 0, "--debuginfod",
                 env={**os.environ, "DEBUGINFOD_URLS": "file:///absent"}) as process:
        address = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"nmt_" in client.open(address + "metrics", timeout=60).read()
        code = re.findall(r"r-xp .*? (/.*)", Path(f"/proc/{process.pid}/maps").read_text())
    assert {Path(path).parent for path in code} == {unpacked / "libexec"}
    assert {"libmicrohttpd.so.12", "libdebuginfod.so.1"} <= {Path(path).name for path in code}


def test_the_loaders_variables_reach_the_program_and_not_nmt(unpacked):
    env = {"LD_LIBRARY_PATH": "/absent", "LD_PRELOAD": "absent.so", "NMT_AT_EXIT": "raw"}
    assert run(unpacked / "bin/nmt", "--version", env=env).stderr == ""
    shown = run(unpacked / "bin/nmt", "run", "--", "env", env=env).stdout
    assert re.search(r"^LD_PRELOAD=.*libnmt.so:absent.so$", shown, re.M)
    assert re.search(r"^LD_LIBRARY_PATH=/absent", shown, re.M) and "nmt-launcher" not in shown


@needs_ptrace
def test_a_process_is_attached_to_and_inspected(unpacked):
    nmt = unpacked / "bin/nmt"
    with host(busy()) as process:
        run(nmt, "attach", process.pid, "-o", "out")
        tell(process, "keep")
        assert json.loads(run(nmt, "ps", "--format", "json").stdout)["processes"]
        for command in "rss", "threads", "leaks", "baseline", "diff":
            assert run(nmt, command, process.pid).stdout
        run(nmt, "detach", process.pid)
    assert held_by(detail("out"), "keep") == KEPT


def test_a_launcher_that_was_moved_alone_says_so(unpacked):
    shutil.copy(unpacked / "bin/nmt", ".")
    assert "keep the archive's folders together" in run("./nmt", status=2).stderr
