#!/usr/bin/python3
"""Runs a command as root in an emulated arm64 machine, and exits with its status.

The machine has Debian's kernel, two processors and no network. It sees the checkout at the same
path, and forgets all else that it writes. Its compilers are the cross compilers outside.
`make setup-full` fetches the system, and `make aarch64` builds nmt for it."""
import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
SYSTEM = CHECKOUT / "build/arm64"
BUILD = CHECKOUT / "build/aarch64"
TARGET = "aarch64-linux-gnu"
COMPILERS = {"cc": [f"{TARGET}-gcc"], "c++": [f"{TARGET}-g++"],
             "gcc": [f"{TARGET}-gcc"], "g++": [f"{TARGET}-g++"],
             "clang": ["clang", f"--target={TARGET}", "--gcc-toolchain=/usr"],
             "clang++": ["clang++", f"--target={TARGET}", "--gcc-toolchain=/usr"]}
# The first two would clear or cover a checkout under /tmp.
MASKED_UNITS = ["systemd-tmpfiles-setup.service", "tmp.mount", "systemd-firstboot.service",
                "ldconfig.service"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", default="max,pauth-impdef=on,sve=off",
                        help="qemu's model; cortex-a72 is Armv8.0 (default: %(default)s)")
    parser.add_argument("--kernel", default="4k",
                        help="4k, 16k, or the file of a kernel that needs no modules")
    parser.add_argument("--cflags", default="", help="more flags for the tests' programs")
    parser.add_argument("--systemd", action="store_true", help="boot with systemd as PID 1")
    parser.add_argument("--timeout", type=float, default=3600, help="in seconds")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command:
        parser.error("name a command")
    if not SYSTEM.exists():
        parser.error(f"{SYSTEM} is missing; `make setup-full` fetches it")
    return options


def write_job(job: Path, options: argparse.Namespace) -> None:
    for name in "boot.sh", "compile.sh":
        shutil.copy(HERE / name, job)
    for name in "stdout", "stderr", "console":
        (job / name).touch()
    init = "/lib/systemd/systemd" if options.systemd else "/bin/sh /job/run.sh"
    (job / "settings").write_text(f"checkout={shlex.quote(str(CHECKOUT))}\ninit='{init}'\n")
    folder = Path.cwd() if Path.cwd().is_relative_to(CHECKOUT) else CHECKOUT
    command = ["env", "-i", "-C", str(folder), "HOME=/root", "LANG=C.UTF-8",
               f"PATH={BUILD}:/usr/local/bin:/usr/bin:/usr/sbin", f"TEST_BUILD={BUILD}",
               f"TEST_CFLAGS={options.cflags}", "setsid", "--wait", *options.command]
    (job / "run.sh").write_text("/sbin/ldconfig -X\n"
                                f"{shlex.join(command)} </dev/null >>/job/stdout 2>>/job/stderr\n"
                                "echo $? >/job/status\n/bin/busybox poweroff -f\n")


def qemu_command(job: Path, options: argparse.Namespace) -> list[str]:
    fetched = SYSTEM / options.kernel / "kernel"
    kernel = fetched if fetched.exists() else Path(options.kernel)
    initrd = (fetched.parent if fetched.exists() else SYSTEM / "4k") / "initrd"
    boot = ["console=ttyAMA0 quiet panic=-1 mitigations=off cryptomgr.notests",
            "systemd.run=\"/bin/sh /job/run.sh\" systemd.default_timeout_start_sec=600",
            *(f"systemd.mask={unit}" for unit in MASKED_UNITS)]
    command = ["qemu-system-aarch64", "-nodefaults", "-display", "none", "-nic", "none",
               "-no-reboot", "-machine", "virt", "-accel", "tcg", "-cpu", options.cpu,
               "-smp", "2", "-m", "3G", "-serial", f"file:{job}/console",
               "-kernel", str(kernel), "-initrd", str(initrd), "-append", " ".join(boot),
               "-drive", f"if=none,id=disk,format=raw,snapshot=on,file={SYSTEM}/disk",
               "-device", "virtio-blk-device,drive=disk"]
    for tag, path in ("job", job), ("checkout", CHECKOUT):
        command += ["-fsdev", f"local,id={tag},path={path},security_model=none,multidevs=remap",
                    "-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]
    return command


def compile_for_machine(request: Path) -> None:
    """Answers compile.sh."""
    name, *arguments = os.fsdecode((request / "arguments").read_bytes()).split("\0")[:-1]
    (request / "arguments").unlink()
    with open(request / "stdout", "wb") as stdout, open(request / "stderr", "wb") as stderr:
        status = subprocess.call([*COMPILERS[name], f"--sysroot={SYSTEM}/root", *arguments],
                                 cwd=request, stdin=subprocess.DEVNULL, stdout=stdout,
                                 stderr=stderr)
    (request / "status").write_text(f"{status}\n")


def serve(job: Path, qemu: "subprocess.Popen[bytes]", deadline: float) -> None:
    """Passes on the command's output and compiles for it, until the machine stops."""
    with open(job / "stdout", "rb") as stdout, open(job / "stderr", "rb") as stderr:
        running = True
        while running and time.monotonic() < deadline:
            time.sleep(0.03)
            running = qemu.poll() is None
            for source, sink in (stdout, sys.stdout), (stderr, sys.stderr):
                sink.buffer.write(source.read())
                sink.flush()
            for arguments in job.glob("compile.*/arguments"):
                compile_for_machine(arguments.parent)


def main() -> int:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="nmt-arm64-") as folder:
        job = Path(folder)
        write_job(job, options)
        with subprocess.Popen(qemu_command(job, options), stdin=subprocess.DEVNULL) as qemu:
            try:
                serve(job, qemu, time.monotonic() + options.timeout)
            finally:
                qemu.kill()
        if (job / "status").exists():
            return int((job / "status").read_text())
        print("The command did not end before the machine stopped or timed out. The console said:",
              (job / "console").read_text(errors="replace"), sep="\n", file=sys.stderr)
        return 125


if __name__ == "__main__":
    sys.exit(main())
