"""The manual points only at things that exist, and its reference is current."""

import re
import runpy
from operator import attrgetter
from pathlib import Path

import pytest

import bellmanite as bm

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    without_code = re.sub(r"`[^`]*`", "", prose_of(page))
    for link in re.findall(r"\]\(([^):]+)\)", without_code):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


@each_page
def test_names_exist(page):
    for name in re.findall(r"`bm\.([\w.]*\w)", prose_of(page)):
        assert attrgetter(name)(bm) is not None


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links_of(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - linked == set()


def test_the_reference_is_current():
    folder = ROOT / "docs" / "reference"
    written = {page.name: page.read_text() for page in folder.glob("*.md")}
    is_current = written == runpy.run_path(str(folder / "generate.py"))["pages"]()
    assert is_current, "run: ./dev reference"
