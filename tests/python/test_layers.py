"""Dependencies run one way: a layer uses only the earlier layers that its CMake target names."""

import ast
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "python" / "bellmanite"


class Layer(NamedTuple):
    folder: Path
    objects: list[str]
    may_use: set[str]


@pytest.fixture(scope="module")
def layers():
    found = {}
    for line in (ROOT / "build/release/src/layersRelease.txt").read_text().splitlines():
        name, folder, uses, objects = line.split("|")
        uses = set(filter(None, uses.split(";")))
        assert uses <= set(found), f"{name} uses a layer that comes after it"
        may_use = {name}.union(*(found[used].may_use for used in uses))
        found[name] = Layer(Path(folder), objects.split(";"), may_use)
    return found


def includes_of(path):
    return re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE)


def symbols_of(layer, kinds):
    listed = subprocess.check_output(["nm", "--demangle", *layer.objects], text=True)
    return set(re.findall(rf"^.{{16}} [{kinds}] (.*)", listed, re.MULTILINE))


def test_a_layer_includes_only_those_that_it_may_use(layers):
    by_folder = {layer.folder: name for name, layer in layers.items()}

    def owner(path):
        return next((by_folder[folder] for folder in path.parents if folder in by_folder), None)

    edges = {
        (owner(path), owner(ROOT / "src" / included), f"{path.name} includes {included}")
        for path in (ROOT / "src").rglob("*.[ch]pp")
        for included in includes_of(path)
        if (ROOT / "src" / included).is_file()
    }
    assert len(edges) > 500
    wrong = [why for user, used, why in edges if user and used and used not in layers[user].may_use]
    assert not wrong, "\n".join(wrong)


def test_a_layer_calls_only_those_that_it_may_use(layers):
    homes = {symbol: name for name, layer in layers.items() for symbol in symbols_of(layer, "TDBR")}
    assert len(homes) > 500
    wrong = [
        f"{name} needs {symbol} of {homes[symbol]}"
        for name, layer in layers.items()
        for symbol in symbols_of(layer, "U")
        if homes.get(symbol, name) not in layer.may_use
    ]
    assert not wrong, "\n".join(wrong)


def test_public_headers_need_only_the_standard_library():
    outside = {
        (path.name, included)
        for path in (ROOT / "include").rglob("*.hpp")
        for included in includes_of(path)
        if not re.fullmatch(r"[a-z_]+|bellmanite/.*", included)
    }
    assert outside == {("mpi.hpp", "mpi.h")}


def test_bindings_see_only_public_headers():
    private = [
        (path.name, included)
        for path in (ROOT / "python" / "bindings").rglob("*.[ch]pp")
        for included in includes_of(path)
        if (ROOT / "src" / included).is_file()
    ]
    assert private == []


def test_the_package_does_not_use_its_command_line():
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and "cli" in (node.module or "").split(".")
    }
    assert users <= {"__main__.py", "cli"}
