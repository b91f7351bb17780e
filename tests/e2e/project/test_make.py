"""`make`, `make demo`, `make install` and `make deb` do what the README says."""
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, detail, functions, run

SHIPPER = BUILD / "demo/log_shipper"
NOBODY = 65534


def make(*arguments, source=ROOT):
    return run("make", "-s", "-C", source, *arguments, env={"MAKEFLAGS": ""}, timeout=600)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def check_shipper_leak(target):
    sites = [site for site in detail(target)["sites"] if "compress_batch" in functions(site)]
    assert sum(site["live_blocks"] for site in sites) * 25 == sum(
        site["allocated_blocks"] for site in sites) > 0
    assert {site["category"] for site in sites} == {"libz.so.1"}


@pytest.fixture
def public():
    """A folder that any user can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def check_main_job(prefix, public):
    """Hunts the leak with what is installed: as this user and, for root, as an ordinary one."""
    for user in [None, NOBODY] if os.getuid() == 0 else [None]:
        home = Path(tempfile.mkdtemp(dir=public))
        shutil.copy(SHIPPER, home)
        identity = {}
        if user is not None:
            os.chown(home, user, user)
            identity = {"user": user, "group": user, "extra_groups": []}

        def do(*command, **variables):
            return run(*command, cwd=home, env={"NMT_LEDGER_DIR": home, **variables}, **identity)

        assert "compress_batch" in do(prefix / "bin/nmt", "run", "-o", "out", "--",
                                      "./log_shipper").stderr
        check_shipper_leak(home / "out")
        do("./log_shipper", LD_PRELOAD=prefix / "lib/libnmt.so", NMT_OUTPUT="bare")
        assert "compress_batch" in next(home.glob("bare/*.txt")).read_text()
        gate = prefix / "bin/nmt-diff", "--fail-over", "1M", "base.nmt", "--", "./log_shipper"
        assert "recorded" in do(*gate).stderr
        assert "Baseline:" in do(*gate).stdout


def unpack_deb(source, folder):
    version = run(source / "build/nmt", "--version").stdout.split()[1]
    package = source / f"build/nmt_{version}_amd64.deb"
    run("dpkg-deb", "--raw-extract", package, folder)
    return package


def test_make_prints_a_line_for_each_file_unless_told_otherwise(tmp_path):
    def printed(*flags):
        return run("make", "--no-print-directory", "-C", ROOT, "--always-make", f"BUILD={tmp_path}",
                   *flags, tmp_path / "plain/src/format/settings.o", env={"MAKEFLAGS": ""}).stdout

    assert printed() == printed("V=0") == "CC src/format/settings.c\n"
    assert re.fullmatch(r".* -std=c11 .* -c -o \S+ src/format/settings.c\n", printed("V=1"))
    assert printed("-s") == printed("-ks", "-j2") == ""


def test_every_built_file_has_its_short_line(tmp_path):
    """A dry run prints each command, so it shows whether the short line stands before it."""
    commands = run("make", "--no-print-directory", "-C", ROOT, "--dry-run", f"BUILD={tmp_path}",
                   "test-build", env={"MAKEFLAGS": ""}).stdout.replace("\\\n", "").splitlines()
    assert len(commands) > 100
    assert [command for command in commands
            if not re.match(r"mkdir -p |rm -f |echo (CC|LINK|AR|GEN) \S+;", command)] == []


def test_demo_ends_with_the_leak_on_one_screen():
    rows = [row for line in make("demo").stdout.splitlines()
            for row in re.findall(r".{1,80}", line) or [""]]
    screen = "".join(rows[-23:])  # the shell's prompt takes the 24th
    for answer in ("compress_batch in log_shipper (log_shipper.c:24)", "type=libz.so.1 #200",
                   "// the leak"):
        assert answer in screen
    check_shipper_leak(BUILD / "demo/out")


def test_installed_files_find_each_other_after_a_move(tmp_path, public):
    make("install", f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/nmt")
    prefix = shutil.move("stage/opt/nmt", public / "moved")
    check_main_job(prefix, public)

    flags = run("pkg-config", "--cflags", "--libs", "nmt",
                env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout.split()
    assert [Path(flag.removeprefix("-I")).resolve() for flag in flags] == [prefix / "include"]
    run("cc", *flags, "-xc", "-", input="#include <nmt.h>\nint main(void) { nmt_tag_pop(); }")
    run("./a.out")


def test_uninstall_removes_what_install_put_and_no_more(tmp_path):
    make("install", f"PREFIX={tmp_path}/my prefix")
    assert files_in("my prefix") >= {
        "bin/nmt", "bin/nmt-diff", "lib/libnmt.so", "include/nmt.h", "lib/pkgconfig/nmt.pc",
        "share/man/man1/nmt.1", "share/man/man1/nmt-diff.1", "share/man/man3/nmt.3",
        "share/bash-completion/completions/nmt", "share/doc/nmt/README.md",
        "share/nmt/nmt-alerts.yml"}
    for page in Path("my prefix/share/doc/nmt").rglob("*.md"):
        for link in re.findall(r"\]\((?!https?:)([^)#\s]+)[^)\s]*\)", page.read_text()):
            assert (page.parent / link).exists(), (page.name, link)
    Path("my prefix/bin/other").touch()
    make("uninstall", f"PREFIX={tmp_path}/my prefix")
    assert files_in("my prefix") == {"bin/other"}
    assert not Path("my prefix/share/doc/nmt").exists()


def test_deb(public):
    make("deb")
    root = public / "root"
    package = unpack_deb(ROOT, root)
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert {"libc6", "libdw1", "libjansson4", "libmicrohttpd12"} <= {
        name.split()[0].removesuffix("t64") for name in depends.split(",")}
    for line in run("dpkg-deb", "--contents", package).stdout.splitlines():
        assert re.match(r"(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--) root/root ", line)
    run("md5sum", "--check", "DEBIAN/md5sums", cwd=root)
    check_main_job(root / "usr", public)


@pytest.mark.full
def test_what_a_clone_installs_works_with_the_source_gone(tmp_path, public):
    """The origin is a new repository, so that uncommitted changes are tested too."""
    git = "git", f"--git-dir={tmp_path}/origin", f"--work-tree={ROOT}"
    run("git", "init", "--bare", "origin")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All", cwd=ROOT)
    source = tmp_path / "clone"
    run("git", "clone", f"file://{tmp_path}/origin", source)

    make("-j2", "install", f"PREFIX={public}/prefix", source=source)
    make("deb", source=source)
    unpack_deb(source, public / "root")
    shutil.rmtree(source)
    for prefix in public / "prefix", public / "root/usr":
        check_main_job(prefix, public)
