"""Each supported way of installing Bellmanite gives something that works outside the checkout.

`./dev test-packaging` runs these after building. Those that clone take the last commit.
"""

import json
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
MPI_PAGE = ROOT / "docs" / "mpi.md"


def run(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_python_install(requirement: str | Path, folder: Path) -> None:
    venv.create(folder / "venv", with_pip=True)
    scripts = folder / "venv" / "bin"
    run(scripts / "pip", "install", "--no-compile", requirement, cwd=folder)
    model = folder / "model.csv"
    model.write_text("state,action,next_state,probability,reward\nhome,stay,home,1,1\n")
    answer = run(scripts / "bellmanite", "solve", model, "--discount", "0.9", "--json", cwd=folder)
    assert json.loads(answer)["values"] == pytest.approx([10])


def check_cpp_example(folder: Path, *definitions: str) -> None:
    run("cmake", "-S", ROOT / "examples" / "cpp", "-B", "build", *definitions, cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    assert "worn: repair" in run(folder / "build" / "machine", cwd=folder)


def test_wheel(tmp_path: Path) -> None:
    # Reusing the build saves minutes; the install from git builds from nothing, in isolation.
    run(
        *(sys.executable, "-m", "pip", "wheel", ROOT, "--no-deps", "--no-build-isolation"),
        f"--config-settings=build-dir={BUILD}",
        "--config-settings=cmake.define.BELLMANITE_BUILD_TESTS=OFF",
        cwd=tmp_path,
    )
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        suffixes = {Path(name).suffix for name in archive.namelist()}
    assert ".pyi" in suffixes
    assert not suffixes & {".a", ".hpp", ".cmake"}
    check_python_install(wheel, tmp_path)


def test_pip_install_from_git(tmp_path: Path) -> None:
    check_python_install(f"git+{ROOT.as_uri()}", tmp_path)


def test_find_package(tmp_path: Path) -> None:
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix", cwd=tmp_path)
    check_cpp_example(
        tmp_path,
        f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}",
        "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON",
        "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON",
    )


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def build_on_the_installed_library(folder: Path) -> None:
    run("cmake", "--install", BUILD, "--prefix", folder / "prefix", cwd=folder)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}", cwd=folder)
    run("cmake", "--build", "build", cwd=folder)


def one_program(examples: list[str]) -> str:
    """Each example is its includes, and then the body of a function."""
    include = re.compile(r"^#include .*\n", re.MULTILINE)
    head = "".join(line for example in examples for line in include.findall(example))
    bodies = "".join(f"{{\n{include.sub('', example)}}}\n" for example in examples)
    return f"#undef NDEBUG\n{head}int main() {{\n{bodies}}}\n"


def test_the_cpp_examples_of_the_manual(tmp_path: Path) -> None:
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    examples = [block for page in pages if page != MPI_PAGE for block in blocks(page, "cpp")]
    assert examples
    shutil.copy(ROOT / "examples" / "cpp" / "CMakeLists.txt", tmp_path)
    (tmp_path / "machine.cpp").write_text(one_program(examples))
    build_on_the_installed_library(tmp_path)
    run("build/machine", cwd=tmp_path)


def test_the_mpi_example_of_the_manual(tmp_path: Path) -> None:
    for name, language in (("CMakeLists.txt", "cmake"), ("ring.cpp", "cpp")):
        (tmp_path / name).write_text(blocks(MPI_PAGE, language)[0])
    build_on_the_installed_library(tmp_path)
    printed = run("mpiexec", "-n", "2", "build/ring", cwd=tmp_path)
    assert sorted(printed.splitlines()) == ["state 0 is worth 20", "state 500 is worth 20"]


def test_fetch_content(tmp_path: Path) -> None:
    # No other test builds without optimisation, which is also the quickest.
    check_cpp_example(
        tmp_path,
        f"-DBELLMANITE_GIT_URL={ROOT.as_uri()}",
        f"-DFETCHCONTENT_SOURCE_DIR_BELLMANITE={ROOT}",
        "-DCMAKE_BUILD_TYPE=Debug",
        "-DCMAKE_CXX_FLAGS_DEBUG=-O0",
    )


def test_fetch_content_is_optimised_without_a_build_type(tmp_path: Path) -> None:
    run(
        *("cmake", "-S", ROOT / "examples" / "cpp", "-B", "build"),
        f"-DBELLMANITE_GIT_URL={ROOT.as_uri()}",
        f"-DBELLMANITE_GIT_TAG={run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        cwd=tmp_path,
    )
    compiled = json.loads((tmp_path / "build" / "compile_commands.json").read_text())
    unoptimised = [Path(unit["file"]).name for unit in compiled if "-O3" not in unit["command"]]
    assert unoptimised == ["machine.cpp"]
