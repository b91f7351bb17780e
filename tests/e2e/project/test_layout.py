"""The tests keep their own shape."""
import ast

from harness import TESTS


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module or "").split(".")
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from (part for alias in node.names for part in alias.name.split("."))


def test_no_module_imports_a_test_module():
    modules = list(TESTS.glob("e2e/**/*.py"))
    tests = {path.stem for path in modules if path.name.startswith("test_")}
    assert __name__ in tests
    assert [(path.name, name) for path in modules for name in imported_by(path)
            if name in tests] == []
