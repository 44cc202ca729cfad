"""Imports point one way, and light commands stay light."""

import ast
import re
import subprocess
import sys

import pytest
from conftest import ROOT

# A package may import those after it. The modules at the top of zhtk/ come last, and are for all.
LAYERS = ("commands", "report", "explore", "experiment", "models", "steps", "features", "text", "io", "")
HEAVY = {"numpy", "scipy", "numba", "sklearn", "torch", "transformers", "gensim", "rich", "jieba", "rjieba"}
HEAVY |= {"regex", "opencc", "charset_normalizer", "python_calamine", "xlsxwriter", "pyarrow", "spacy", "distributed"}
HEAVY |= {"multiprocessing"}


def imported(node):
    """Also the `module:name` strings that are resolved on demand, but not what only type checkers import."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.Call) and ast.unparse(node.func) == "resolve":
        yield "zhtk." + re.match(r"f?'([\w.]*)", ast.unparse(node.args[0]))[1]
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_imports_point_down():
    def depth(package):
        return LAYERS.index(package if (ROOT / "zhtk" / package).is_dir() else "")

    upward = [
        (str(path), name)
        for path in (ROOT / "zhtk").rglob("*.py")
        if path.parent.name != "zhtk" or path.name not in ("__init__.py", "__main__.py")
        for name in imported(ast.parse(path.read_text(encoding="utf-8")))
        if name.startswith("zhtk.") and depth(name.split(".")[1]) < depth(path.relative_to(ROOT / "zhtk").parts[0])
    ]
    assert not upward


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        *((words, "") for words in ("--help", "seg --help", "norm", "lower", "desym", "convert", "dedup")),
        *((words, "rjieba") for words in ("seg", "stop", "nonum", "hash", "run seg|stop|desym")),
        ("show", "rich"),
        ("split", "numpy"),
        *((f"{name} -m {{}}", "numpy rjieba") for name in ("predict", "eval", "explain")),
        ("info {}", "numpy"),
    ],
)
def test_what_each_light_command_may_import(words, allowed, model_file):
    command = [sys.executable, "-v", "-m", "zhtk", *words.format(model_file).split()]
    done = subprocess.run(command, input='{"text": "发票丢了", "label": "a"}\n', capture_output=True, encoding="utf-8")
    modules = set(re.findall(r"^import '(\w+)", done.stderr, re.MULTILINE))
    assert done.returncode == 0 and "zhtk" in modules
    assert modules & HEAVY <= set(allowed.split())
