"""Whether the tracker's memory stays flat under a steady load."""
import time

from benchmarks.harness import (MIB, Options, print_heading, print_row, read, scratch, started,
                                tracking)

READINGS = 10


def main(options: Options) -> None:
    print_heading("A steady load", "After", "Allocations", "Tracker, resident", "Ledger", "RSS")
    resident = []
    with scratch() as out, started([*tracking(options, out),
                                    options.program("scale"), "steady", 8]) as host:
        start = time.monotonic()
        for reading in range(1, READINGS + 1):
            due = options.steady_seconds * reading / READINGS
            time.sleep(max(0, start + due - time.monotonic()))
            rss, statistics = read(options, "rss", host.pid), read(options, "statistics", host.pid)
            resident.append(rss["parts"]["tracker"])
            sizes = (resident[-1], statistics["memory"]["ledger_bytes"], rss["rss_bytes"])
            print_row(f"{due:.0f} s", f"{statistics['total']['allocated_blocks']:,}",
                      *(f"{size / MIB:.2f} MiB" for size in sizes))
    print(f"\nThe tracker's last reading is {resident[-1] / resident[0]:.3f}x its first.")
