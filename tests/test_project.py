"""Files that are made from others still agree with them."""

import re
import tomllib

import polib
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bench.rig.site import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PROJECT["project"]["optional-dependencies"]


def pins(file):
    lines = (ROOT / file).read_text().splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


@pytest.mark.parametrize(
    ("file", "wanted"),
    [
        ("requirements.txt", PROJECT["project"]["dependencies"]),
        ("requirements.txt", EXTRAS["cluster"] + EXTRAS["sso"]),
        ("requirements-dev.txt", PROJECT["dependency-groups"]["dev"]),
    ],
)
def test_the_pins_satisfy_pyproject(file, wanted):
    for need in map(Requirement, wanted):
        found = [pin for pin in pins(file) if pin.name == canonicalize_name(need.name)]
        assert found, f"{need.name} is not pinned: run bin/lock"
        assert all(next(iter(pin.specifier)).version in need.specifier for pin in found)


def test_the_tests_run_on_the_versions_that_users_get():
    def versions(file):
        return {(pin.name, str(pin.specifier)) for pin in pins(file)}

    assert versions("requirements.txt") <= versions("requirements-dev.txt")


def test_the_german_catalogue_is_whole_and_compiled():
    catalogue = ROOT / "meshsite/locale/de/LC_MESSAGES/django"
    source, compiled = polib.pofile(f"{catalogue}.po"), polib.mofile(f"{catalogue}.mo")

    def translations(entries):
        return {entry.msgid: entry.msgstr or entry.msgstr_plural for entry in entries}

    assert source.percent_translated() == 100
    assert translations(compiled) == translations(source)


def test_the_manuals_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = [*(ROOT / "docs").glob("*.md")]

    def links(page):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            yield (page.parent / (target or page.name)).resolve(), anchor

    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
        return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

    dead = [
        (page.name, target.name, anchor)
        for page in (*ROOT.glob("*.md"), *pages)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]

    assert dead == []
    assert set(pages) <= {target for target, _ in links(ROOT / "README.md")}
