"""What the documentation shows must work, and the type stub must be current."""

import ast
import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from nanobind.stubgen import StubGen

import bellmanite as bm
from bellmanite.cli import main

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    return [pytest.param(page, id=page.name) for page in pages if blocks(page, language)]


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_blocks(page):
    """A page's blocks run in order. Those with >>> must also print what they show."""
    names = {}
    for block in blocks(page, "python"):
        if ">>>" not in block:
            exec(compile(block, page.name, "exec"), names)
            continue
        unbroken = re.sub(r"\n+", "\n", block)  # A blank line would end the expected output.
        session = doctest.DocTestParser().get_doctest(unbroken, names, page.name, page.name, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert runner.run(session, clear_globs=False).failed == 0
        names = session.globs


def test_console_blocks_of_the_manual(capsys):
    commands = "".join(blocks(ROOT / "docs/command-line.md", "console")).split("$ bellmanite ")[1:]
    assert commands
    for command in commands:
        line, _, shown = command.partition("\n")
        assert main(shlex.split(line)) == 0
        printed = capsys.readouterr().out
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, printed, flags), printed


def test_the_manual_lists_every_command(capsys):
    main([])
    commands = re.findall(r"^    (\w+)", capsys.readouterr().out, re.MULTILINE)
    table = (ROOT / "docs/command-line.md").read_text().partition("##")[0]
    assert re.findall(r"^\| `(\w+)", table, re.MULTILINE) == commands


def test_package_docstring():
    assert doctest.testmod(bm) == (0, 3)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_runs(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_stub_is_current():
    generator = StubGen(bm._core, quiet=True)
    generator.put(bm._core)
    committed = (ROOT / "python/bellmanite/_core.pyi").read_text()
    assert ast.unparse(ast.parse(committed)) == ast.unparse(ast.parse(generator.get())), (
        "run: python -m nanobind.stubgen -m bellmanite._core -o python/bellmanite/_core.pyi"
    )
