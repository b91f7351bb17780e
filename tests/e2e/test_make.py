"""`make demo` and `make install` do what the README says."""
import shutil
from pathlib import Path

from harness import BUILD, ROOT, detail, functions, run

SHIPPER = BUILD / "demo/log_shipper"


def make(*arguments):
    return run("make", "-s", "-C", ROOT, *arguments, env={"MAKEFLAGS": ""})


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def check_shipper_leak(target):
    sites = [site for site in detail(target)["sites"] if "compress_batch" in functions(site)]
    assert sum(site["live_blocks"] for site in sites) * 25 == sum(
        site["allocated_blocks"] for site in sites) > 0
    assert {site["category"] for site in sites} == {"libz.so.1"}


def test_demo_finds_the_leak():
    assert "in log_shipper (log_shipper.c:" in make("demo").stdout
    check_shipper_leak(BUILD / "demo/out")


def test_installed_programs_find_each_other_after_a_move(tmp_path):
    make(SHIPPER.relative_to(ROOT), "install", f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/nmt")
    prefix = shutil.move("stage/opt/nmt", tmp_path / "moved")

    run(prefix / "bin/nmt", "run", "-o", "out", "--", SHIPPER)
    check_shipper_leak("out")
    run(SHIPPER, env={"LD_PRELOAD": prefix / "lib/libnmt.so", "NMT_OUTPUT": "bare"})
    assert "compress_batch" in next(Path("bare").glob("*.txt")).read_text()


def test_uninstall_removes_what_install_put(tmp_path):
    make("install", f"PREFIX={tmp_path}/my prefix")
    assert {"bin/nmt", "lib/libnmt.so"} <= files_in("my prefix")
    make("uninstall", f"PREFIX={tmp_path}/my prefix")
    assert files_in("my prefix") == set()
