"""What the documentation shows must work, and the type stub must be current."""

import ast
import doctest
import io
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from nanobind.stubgen import StubGen

import bellmanite as bm
from bellmanite.cli import main
from test_mpi import run as run_on_ranks

ROOT = Path(__file__).parents[2]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def python_in(page):
    return blocks(page, "python")


def commands_in(page):
    """The number of MPI ranks, the arguments and the output of each: in a block, or in the text."""
    whole = r"^(?:\$ )?(?:mpiexec -n (\d+) )?bellmanite (.*)\n"
    output = r"((?:(?!```|\$ |bellmanite ).*\n)*)"
    found = re.findall(whole + output, "```\n".join(blocks(page, r"\w*")), re.MULTILINE)
    inline = re.findall(r"`bellmanite (\w+ [^`]+)`", page.read_text())
    return found + [("", line, "") for line in inline]


def pages_with(examples_in):
    pages = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    return [pytest.param(page, id=page.name) for page in pages if examples_in(page)]


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", pages_with(python_in))
def test_python_blocks(page):
    """A page's blocks run in order. Those with >>> must also print what they show."""
    names = {}
    for block in python_in(page):
        if ">>>" not in block:
            exec(compile(block, page.name, "exec"), names)
            continue
        unbroken = re.sub(r"\n+", "\n", block)  # A blank line would end the expected output.
        session = doctest.DocTestParser().get_doctest(unbroken, names, page.name, page.name, 0)
        runner = doctest.DocTestRunner(optionflags=LOOSELY)
        assert runner.run(session, clear_globs=False).failed == 0
        names = session.globs


@pytest.mark.parametrize("page", pages_with(commands_in))
def test_commands(page, capsys, monkeypatch):
    """A page's commands run in order, and print what is shown below them."""
    for ranks, line, shown in commands_in(page):
        words = shlex.split(line, comments=True)
        if "cuda" in words:
            continue
        if ranks:
            code, printed, errors = run_on_ranks(ranks, "-m", "bellmanite", *words, cwd=".")
        else:
            monkeypatch.setattr("sys.stdin", io.StringIO("3\nq\n"))  # One move, for `play`.
            code, (printed, errors) = main(words), capsys.readouterr()
        assert code == 0, (line, errors)
        assert doctest.OutputChecker().check_output(shown or "...", printed, LOOSELY), printed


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
