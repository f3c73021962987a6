"""Writes the API reference from the docstrings and the public headers: `./dev reference`."""

import inspect
import re
import typing
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType

import bellmanite as bm

FOLDER = Path(__file__).resolve().parent
HEADERS = FOLDER.parents[1] / "include"
NOTICE = "<!-- Made by ./dev reference from the docstrings and the headers. Edit those. -->\n"


def public(module: ModuleType) -> dict[str, object]:
    return {name: getattr(module, name) for name in module.__all__ if not name.startswith("_")}


def modules(module: ModuleType = bm, name: str = "bm") -> Iterator[tuple[str, ModuleType]]:
    yield name, module
    for inner, member in public(module).items():
        if inspect.ismodule(member):
            yield from modules(member, f"{name}.{inner}")


def parameters(function: object) -> str:
    """Without annotations, and with the keywords of a `**options` spelled out."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # A class of the extension.
        return ""
    shown = []
    for parameter in signature.parameters.values():
        if parameter.name != "self" and not parameter.name.startswith("_"):
            shown += keywords(function, parameter) or [parameter]
    plain = [each.replace(annotation=each.empty) for each in shown]
    return str(inspect.Signature(plain)).replace("=Ellipsis", "=...")


def keywords(function: object, parameter: inspect.Parameter) -> list[inspect.Parameter]:
    unpacked = re.match(r"(?:Unpack\[|\*<class '[\w.]*\.)(\w+)", str(parameter.annotation))
    # A type that is imported only for the type checker is not there.
    options = unpacked and vars(inspect.getmodule(function)).get(unpacked[1])
    names = options.__annotations__ if options else []
    return [inspect.Parameter(name, parameter.KEYWORD_ONLY, default=...) for name in names]


def docstring(member: object) -> str:
    """Without the signature that dataclasses, named tuples and the extension put there."""
    return re.sub(
        r"\A(\w+\(.*\)( -> .*)?|Alias for field.*)(\n\n|\Z)", "", inspect.getdoc(member) or ""
    )


def prose(member: object) -> str:
    """The first line as text. The rest keeps its layout, which lines up equations and options."""
    first, _, rest = docstring(member).partition("\n\n")
    return f"{inline(first)}\n\n```text\n{rest}\n```\n" if rest else f"{inline(first)}\n"


def inline(text: str) -> str:
    pieces = " ".join(text.split()).split("`")
    pieces[::2] = [re.sub(r"([*<_])", r"\\\1", piece) for piece in pieces[::2]]
    return "`".join(pieces).replace("|", r"\|")


def members(kind: type) -> str:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("bellmanite")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    fields, rows = [], []
    for name in sorted(name for name in names if not name.startswith("_") or name == "__call__"):
        member = getattr(kind, name, None)
        if inspect.isfunction(member) or inspect.ismethod(member):
            rows.append(f"| `{name}{parameters(member)}` | {inline(docstring(member))} |\n")
        elif isinstance(member, property | cached_property) and docstring(member):
            rows.append(f"| `{name}` | {inline(docstring(member))} |\n")
        else:
            fields.append(f"`{name}`")
    listed = f"\nAttributes: {', '.join(fields)}.\n" if fields else ""
    return listed + ("\n| Member | |\n|---|---|\n" + "".join(rows) if rows else "")


def entry(name: str, member: object) -> str:
    if typing.get_args(member):
        kinds = ", ".join(f"`{kind.__name__}`" for kind in typing.get_args(member))
        return f"## {name}\n\nAny of {kinds}.\n"
    if not callable(member):
        return f"## {name}\n\nA `{type(member).__name__}`.\n"
    text = f"## {name}\n\n`{name}{parameters(member)}`\n\n{prose(member)}"
    return text + members(member) if inspect.isclass(member) else text


def page(name: str, module: ModuleType) -> str:
    found = sorted(public(module).items(), key=lambda item: (inspect.isclass(item[1]), item[0]))
    entries = [entry(*item) for item in found if not inspect.ismodule(item[1])]
    return "\n".join([NOTICE, f"# {name}\n", prose(module), *entries])


def declarations(header: Path) -> str:
    """The types and functions at namespace scope, outside `detail`."""
    text = re.sub(r"^namespace detail \{.*?^\}  // namespace detail", "", header.read_text(),
                  flags=re.MULTILINE | re.DOTALL)  # fmt: skip
    pattern = r"^(?:(?:class|struct|enum class) (\w+)[^;\n]*\{|(?!using)[\w\[][^(={\n]*?\b(\w+)\()"
    names = (kind or call for kind, call in re.findall(pattern, text, re.MULTILINE))
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def index() -> str:
    lines = [NOTICE, "# API reference\n", "## Python\n", "| Module | |\n|---|---|"]
    for name, module in modules():
        lines.append(f"| [`{name}`]({name}.md) | {inline(docstring(module).splitlines()[0])} |")
    lines += [
        "\n## C++\n",
        "The headers are the reference: a comment gives each equation, guarantee and cost.",
        "`bellmanite/bellmanite.hpp` includes all but `mpi.hpp`.\n",
        "| Header | Declares |\n|---|---|",
    ]
    for header in sorted(HEADERS.rglob("*.hpp")):
        if names := declarations(header):
            path = header.relative_to(HEADERS)
            lines.append(f"| [`{path}`](../../include/{path}) | {names} |")
    return "\n".join(lines) + "\n"


def pages() -> dict[str, str]:
    return {"README.md": index()} | {f"{name}.md": page(name, each) for name, each in modules()}


if __name__ == "__main__":
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for file, content in pages().items():
        (FOLDER / file).write_text(content)
