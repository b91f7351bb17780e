"""Checks that includes run one way between the folders of src/."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself, `format`, and the folders in later layers of its own program.
PROGRAMS = [
    [{"preload"}, {"track"}, {"unwind"}, {"sys"}],
    [{"cli"}, {"report", "inspect"}, {"symbols"}, {"profile"}],
]
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"/]+)/')


def allowed_from(folder: str) -> set[str]:
    allowed = {folder, "format"}
    for layers in PROGRAMS:
        for depth, layer in enumerate(layers):
            if folder in layer:
                allowed.update(*layers[depth + 1:])
    return allowed


def violations(source: Path) -> Iterator[str]:
    for path in sorted(source.glob("*/**/*.[ch]")):
        folder = path.relative_to(source).parts[0]
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and match[1] not in allowed_from(folder):
                yield f"{path}:{number}: {folder} may not include {match[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
