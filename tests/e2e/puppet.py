"""A tracked program whose sites hold what a test tells them to."""
import contextlib

from harness import build
from processes import started, tracked


class Puppet:
    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline())

    def do(self, **orders):
        """See puppet.c. Sizes are in KB."""
        for order, count in orders.items():
            print(order, count, file=self.process.stdin, flush=True)
            assert int(self.process.stdout.readline()) == self.pid

    def end(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


@contextlib.contextmanager
def puppet(*arguments, program=None):
    program = program or build("programs/live/puppet.c")
    with started(*tracked("bare", program, *arguments)) as process:
        yield Puppet(process)
