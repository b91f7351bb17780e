"""Generates functions with random kinds of frame, and paths through them, for programs/shapes."""
import random

END = 255
VARIANTS = 5

# Each body calls FOLLOW(rest), and has random numbers put in.
BODIES = {
    "bare": "FOLLOW(rest);",
    "fixed": "char room[{size}]; use(room); FOLLOW(rest);",
    "two_calls": "if (vary(2)) {{ FOLLOW(rest); use(0); }} else {{ use(&rest); FOLLOW(rest); }}",
    "pushes": "use(0, 1, 2, 3, 4, 5, 6, {size}); FOLLOW(rest);",
    # Keeps six numbers across the call: without frame pointers, rbp and rbx hold two of them.
    "registers": "long a = vary(9), b = vary(99), c = vary(999), d = vary(9), e = vary(9), "
                 "f = vary(9); FOLLOW(rest); use(0, a, b, c, d, e, f);",
    # In equal steps, so that frames of different sizes often add up to the same stack pointer.
    "alloca": "use(__builtin_alloca({size} + 64 * vary(3))); FOLLOW(rest);",
    "realigned": "_Alignas({alignment}) char room[{size}]; use(room); FOLLOW(rest);",
    "huge": "char room[{huge}]; use(room); FOLLOW(rest);",
    "recursive": "static _Thread_local int level; if (level++ < {levels}) {name}(rest); "
                 "else FOLLOW(rest); use(&rest); level--;",
    # gcc finds this frame through a saved pointer to its arguments, the DRAP.
    "drap": "_Alignas({alignment}) char room[{size}]; "
            "use(room, __builtin_alloca(1 + vary(200))); FOLLOW(rest);",
    "huge_alloca": "use(__builtin_alloca({huge} + 64 * vary(3))); FOLLOW(rest);",
}
IN_DRIVER = ["qsort", "signal", "alternate_stack", "lazy_binding", "thread", "fiber"]
KINDS = [kind for kind in BODIES for _ in range(VARIANTS)] + IN_DRIVER

# A stack with one of these is walked every time.
UNPREDICTED = {"drap", "signal", "alternate_stack", "lazy_binding"}
# More would overflow the stack, or replace an alternate stack that is in use.
MOST_IN_A_PATH = {"huge": 3, "huge_alloca": 2, "alternate_stack": 1}


def source(seed):
    generator = random.Random(seed)
    names = [f"by_{kind}" if kind in IN_DRIVER else f"{kind}_{index}"
             for index, kind in enumerate(KINDS)]
    lines = ['#include "programs/shapes/shapes.h"']
    for name, kind in zip(names, KINDS):
        if kind in BODIES:
            body = BODIES[kind].format(
                name=name, size=generator.randint(1, generator.choice([40, 400, 9000])),
                alignment=generator.choice([32, 64, 256]), huge=generator.randint(263_000, 600_000),
                levels=generator.choice([1, 3, 20, 300]))
            lines.append(f"__attribute__((noinline)) void {name}(path rest) {{ {body} }}")
    lines.append(f"shape *const shapes[] = {{{', '.join(names)}}};")
    return "\n".join(lines) + "\n"


def paths(seed, kinds, count):
    """A path for each kind, then mutations: stacks that differ in one place mislead predictions."""
    generator = random.Random(seed)
    kinds = sorted(kinds)

    def pick(kind):
        return generator.choice([index for index, other in enumerate(KINDS) if other == kind])

    def fits(path):
        used = [KINDS[index] for index in path]
        return all(used.count(kind) <= most for kind, most in MOST_IN_A_PATH.items())

    found = [[pick(kind)] for kind in kinds]
    while len(found) < count:
        path = list(generator.choice(found[-8:] if generator.random() < 0.7 else found))
        place = generator.randint(0, len(path))
        path[place:place + generator.randint(0, 1)] = [
            pick(generator.choice(kinds)) for _ in range(generator.randint(1, 3))]
        if fits(path):
            found.append(path)
    return bytes(index for path in found for index in [*path, END])
