"""The manual's recipes, on ctest, cargo and PostgreSQL."""
import contextlib
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TESTS, nmt, note_codes, run
from processes import AS_NOBODY, eventually, public_folder, started

pytestmark = pytest.mark.full

DEBIAN = {"PATH": f"{BUILD}:/usr/bin:/bin", "CARGO_NET_OFFLINE": "true"}


def recipe(tool, runner, status):
    """Runs the line of the manual in which `tool` runs `runner`."""
    [line] = re.findall(rf"^{tool} .*--only .* -- {runner}\b.*",
                        (ROOT / "docs/diffs.md").read_text(), re.MULTILINE)
    return run("sh", "-c", f"exec {line}", env={**DEBIAN, "CARGO_HOME": Path("home").absolute()},
               status=status).stderr


def test_ctest():
    def build_tests(flags):
        run("cmake", ".", f"-DSMALL={flags}", env=DEBIAN)
        run("make", env=DEBIAN)

    shutil.copy(TESTS / "programs/gates/unit.c", ".")
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.13)
project(suite C)
enable_testing()
add_compile_options(-g -O1)
add_executable(test_small unit.c)
target_compile_definitions(test_small PRIVATE ${SMALL})
add_executable(test_large unit.c)
target_compile_definitions(test_large PRIVATE KILOBYTES=100000)
add_test(small test_small)
add_test(large test_large)
add_test(wrapped bash -c "./test_large | cat")
""")
    build_tests("KILOBYTES=100")
    recipe("nmt run", "ctest", 0)
    assert "recorded the baseline" in recipe("nmt-diff", "ctest", 0)
    assert "nmt" not in recipe("nmt-diff", "ctest", 0).replace(str(Path.cwd()), "")
    build_tests("KILOBYTES=2800;LEAK")
    assert "use_scratch in test_small grew by 2700KB" in recipe("nmt-diff", "ctest", 1)
    assert re.search(r"Lost by use_scratch\(\) at unit.c:\d+ in process \d+: .*/test_small\n",
                     recipe("nmt run", "ctest", 1))


def test_cargo():
    def write_crate(version, kilobytes, ending):
        Path("src").mkdir(exist_ok=True)
        Path("Cargo.toml").write_text(
            f'[package]\nname = "my_crate"\nversion = "{version}"\nedition = "2021"\n')
        Path("src/lib.rs").write_text(f"""/// ```
/// let rows = my_crate::fill(); {ending}
/// ```
pub fn fill() -> Vec<u8> {{
    vec![1; {kilobytes} << 10]
}}

#[test]
fn fills() {{
    assert_eq!(fill()[0], 1);
}}
""")
        run("cargo", "test", "--no-run", env={**DEBIAN, "CARGO_HOME": Path("home").absolute()})

    write_crate("0.1.0", 1000, "drop(rows);")
    recipe("nmt run", "cargo", 0)
    recipe("nmt-diff", "cargo", 0)
    write_crate("0.2.0", 1000, "drop(rows);")
    assert len(list(Path("target/debug/deps").glob("my_crate-*.d"))) == 4
    recipe("nmt-diff", "cargo", 0)
    write_crate("0.2.0", 3000, "std::mem::forget(rows);")
    assert "my_crate::fill in my_crate-" in recipe("nmt-diff", "cargo", 1)
    assert re.search(r"Lost .*in process \d+: .*/rust_out\n", recipe("nmt run", "cargo", 1))


@contextlib.contextmanager
def postgres():
    """Yields the server's folder, which has its socket and its reports, and a client's flags."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    with public_folder() as folder:
        owner = {"cwd": folder, **(AS_NOBODY if os.geteuid() == 0 else {})}
        client = ["-h", folder, "-p", 5432, "-U", "tester"]
        run(programs / "initdb", "-D", "data", "-U", "tester", "--auth=trust", "--no-sync",
            "--locale=C", **owner)
        with open("server.log", "w") as log, started(
                folder / "nmt", "run", "--quiet", "--every", "1s", "-o", "out", "--ledger-dir",
                "ledgers", "--", programs / "postgres", "-D", "data", "-k", folder, "-p", 5432,
                "-c", "listen_addresses=", "-c", "fsync=off", "-c", "shared_buffers=16MB",
                "-c", "autovacuum=off", stdout=log, stderr=log, **owner) as server:
            try:
                eventually(lambda: run("pg_isready", *client, status=None).returncode == 0)
                run("pgbench", *client, "-i", "postgres")
                yield folder, client
            finally:
                # Backends leave the server's session, so only it can end them.
                server.send_signal(signal.SIGQUIT)
                server.wait()


def prepare_more(session, batch):
    """Prepares statements, and never deallocates them."""
    for number in range(200):
        session.stdin.write(
            f"prepare p_{batch}_{number}(int) as select * from pgbench_accounts a join "
            f"pgbench_branches b using(bid) where aid = $1 + {number}; "
            f"execute p_{batch}_{number}(1) \\g /dev/null\n")
    print("select pg_backend_pid() from pg_sleep(1);", file=session.stdin, flush=True)
    return int(session.stdout.readline())


def test_postgres_with_one_growing_backend_among_many_that_exit():
    with postgres() as (folder, client), \
            started("psql", *client, "-qAtX", "postgres") as session, \
            started("pgbench", *client, "-C", "-c", 2, "-R", 20, "-T", 600, "postgres"):
        out, ledgers = folder / "out", ["--ledger-dir", folder / "ledgers"]
        master = (folder / "data/postmaster.pid").read_text().split()[0]
        backend = prepare_more(session, 0)
        eventually(lambda: list(out.glob(f"postgres-{backend}-*.nmt")))
        nmt("baseline", out, "-o", "base.nmt")
        ask = [BUILD / "nmt", "why", master, *ledgers]
        with started(*ask, "-o", "why.txt") as as_text, \
                started(*ask, "--format", "json", "-o", "why.json") as as_json:
            batch = 0
            while as_text.poll() is None or as_json.poll() is None:
                prepare_more(session, batch := batch + 1)
        titles = nmt("ps", *ledgers).stdout
        with_ended = json.loads(nmt("diff", "base.nmt", out, "--format", "json").stdout)
        text = nmt("diff", "base.nmt", out, "--running", "--top", 1).stdout

    first = json.loads(Path("why.json").read_text())["findings"][0]
    answer = Path("why.txt").read_text()
    assert (first["kind"], first["pid"]) == ("growing", backend)
    assert len(answer.splitlines()) <= 30
    assert re.search(rf"\b{backend}\b", finding := answer.split("\n\n")[1]), answer
    assert "PrepareQuery" in finding, answer
    assert re.search(rf"^ *{backend} .* postgres: tester postgres \[local\]", titles, re.M)
    assert "ended_processes" in note_codes(with_ended)
    assert f"process {backend} grew most" in text and "PrepareQuery" in text
