"""Reads what nmt exports."""
import re

from harness import nmt, run

LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\])*)"'


def export(form, *arguments, command="detail"):
    return nmt(command, *arguments, "--format", form).stdout


def folded(text):
    """Each line as (frames, figure)."""
    lines = [line.rpartition(" ") for line in text.split("\n")[:-1]]
    return [(stack.split(";"), int(figure)) for stack, _, figure in lines]


def metrics(text):
    """Each series as (name, labels, value). None may come twice."""
    series = {}
    for line in text.split("\n")[:-1]:
        if not line.startswith("# "):
            match = re.fullmatch(rf"(\w+)(?:\{{((?:{LABEL},?)+)\}})? (\d+)", line)
            assert match and match.group(1, 2) not in series, line
            labels = {name: re.sub(r"\\(.)", r"\1", value)
                      for name, value in re.findall(LABEL, match[2] or "")}
            series[match.group(1, 2)] = (match[1], labels, int(match[5]))
    return list(series.values())


def values(text, metric, label):
    """The metric's values by one of its labels."""
    return {labels.get(label): value for name, labels, value in metrics(text) if name == metric}


def pprof(*arguments):
    result = run("go", "tool", "pprof", *arguments, env={"PPROF_TMPDIR": "pprof"})
    assert "symboliz" not in result.stderr, result.stderr
    return result.stdout


def pprof_flat(source, sample_type="inuse_space"):
    """What each function allocated itself, where that is not 0."""
    unit = ["-unit=B"] if sample_type.endswith("space") else []
    top = pprof("-top", "-nodefraction=0", f"-sample_index={sample_type}", *unit, source)
    rows = re.findall(r"^ *(-?\d+)B? +\S+% +\S+% +\S+ +\S+% +(.*?)(?: \(inline\))?$", top, re.M)
    return {name: int(figure) for figure, name in rows if figure != "0"}


def check_metrics(text):
    run("promtool", "check", "metrics", input=text)
