"""Builds test programs that run on other releases of glibc, which `make setup-full` fetches.

A test under `on_glibcs` runs once for each, and harness.build then builds for that one. libnmt.so
loads into the programs as it is, and those that they start, nmt among them, run on the machine's
own glibc. Programs for the newer releases are compiled against this machine's headers, so they find
a newer function with dlsym."""
import pytest

from harness import BUILD, build

OWN, OLDEST, NEWEST = "own", "2.28", "sid"
OTHERS = [OLDEST, "2.34", "trixie", NEWEST]

# For what test programs use and 2.28 lacks.
STAND_INS = ["-D_Fork=fork", "-D_SC_MINSIGSTKSZ=_SC_THREAD_STACK_MIN", "-Dmallinfo2=mallinfo",
             "-DSYS_clone3=__NR_clone3", "-Dgettid()=syscall(__NR_gettid)", "-includeasm/unistd.h"]

needs_new_glibc = pytest.mark.full


def root_of(name):
    root = BUILD / "glibc" / name
    assert root.exists(), f"`make setup-full` fetches glibc {name}"
    return root


def flags_for(name):
    root = root_of(name)
    libraries = root / "libraries"
    (loader,) = libraries.glob("ld-linux-*")
    flags = [f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath={libraries}"]
    if (root / "usr/include").exists():
        flags += [f"--sysroot={root}", f"-isystem{root}/kernel", f"-B{root}/usr/lib64",
                  f"-L{root}/usr/lib64", f"-L{libraries}",
                  "-Wl,--push-state,--as-needed,-ldl,-lrt,--pop-state"]
    return flags + (STAND_INS if name == OLDEST else [])


def on_glibcs(*names):
    """The fixture is in conftest.py."""
    each = pytest.mark.parametrize("glibc_release", [
        pytest.param(name, marks=[] if name == OWN else pytest.mark.full) for name in names],
        indirect=True)
    return lambda test: pytest.mark.usefixtures("glibc_release")(each(test))


on_every_glibc = on_glibcs(OWN, *OTHERS)
on_oldest_glibc_too = on_glibcs(OWN, OLDEST)


def build_on_new_glibc(source, *flags, **options):
    """As harness.build."""
    return build(source, *flags, *flags_for(NEWEST), **options)
