"""The README and the manual agree with the code, with CI and with each other."""

import re

import pytest
from commands import options_by_command
from manual import DOCS, README, ROOT, commands

HOW_TO = sorted((DOCS / "how-to").glob("*.md"))
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md"), *HOW_TO]
SOURCE_FOLDERS = ("marian_wmt", "tests", "benchmarks", "recipes", "docker", "third_party", ".ci")


def name_of(page):
    return str(page.relative_to(ROOT))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each relative link."""
    targets = [target for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in target]
    parts = [target.partition("#") for target in targets]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in parts]


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=name_of)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


@pytest.mark.parametrize("page", sorted(set(PAGES) - {ROOT / "CHANGELOG.md"}), ids=name_of)
def test_the_source_files_that_a_page_names_exist(page):
    """A path may leave out its first folders. A bare name may also be a file of the reader's on that page."""
    text = page.read_text()
    files = [f"/{path.relative_to(ROOT)}" for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
    named = re.findall(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, SOURCE_FOLDERS))})/[\w/.-]*\w", text)
    named += re.findall(r"(?<![\w/.-])[\w/]+\.py\b", text)
    readers_own = {"speakers.py", "drop_matching.py", "lower_case.py", "KIND.py", "FILE.py"}
    assert [n for n in set(named) - readers_own if not any(file.endswith(f"/{n}") for file in files)] == []


def test_no_page_holds_the_marks_of_a_merge():
    assert [name_of(page) for page in PAGES if re.search(r"^[<>]{7} ", page.read_text(), re.MULTILINE)] == []


def test_the_readme_links_to_every_page():
    assert {*DOCS.glob("*.md"), *HOW_TO} - {file for file, _ in links(README)} == set()


def test_ci_installs_and_tests_as_the_readme_does():
    steps = [line for line in (ROOT / ".ci/run").read_text().splitlines() if ".venv" in line]
    assert commands(README)[1] == f"{steps[0]} && {steps[-1]}"


def test_the_readmes_other_commands_are_run_with_a_how_to_page():
    others = commands(README)[2:]
    assert others and set(others) <= {command for page in HOW_TO for command in commands(page)}


def test_the_page_of_commands_lists_each_command_with_its_options_and_no_others():
    rows = re.findall(r"^\|(.*?)\|(.*)", (DOCS / "commands.md").read_text(), re.MULTILINE)
    listed, current = {}, []
    for first, rest in rows:
        if first.strip():
            current = [name.strip() for name in re.findall(r"`([a-z]+(?: [a-z]+\b)?)", first)]
        for name in current:
            listed.setdefault(name, set()).update(re.findall(r"(?<![\w-])--?[a-z][\w-]*", first + rest))
    actual = options_by_command()
    assert listed.keys() == actual.keys()
    for name, options in actual.items():
        assert [spellings for spellings in options if not listed[name] & set(spellings)] == [], name
        assert listed[name].difference(*options) == set(), name
