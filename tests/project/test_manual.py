"""The examples of the README and the docs run as they are printed, and their links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import pytest
from project.pages import ROOT, Section

import ascendgen

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
WHOLE_SPECS = [(page, text) for page in PAGES for text in Section(page).blocks("yaml") if text.startswith("op: ")]


@pytest.mark.parametrize(("page", "text"), WHOLE_SPECS, ids=[page for page, _ in WHOLE_SPECS])
def test_a_spec_that_is_shown_is_sound(project, page, text):
    project.write("specs/demo.yaml", text)
    for command in ("check", "gen"):
        result = project.run(command)
        assert result.exit_code == 0, result.output


def test_the_readme_shows_the_spec_that_make_verifies():
    assert "verify specs/rms_norm.yaml" in (ROOT / "Makefile").read_text()
    shown = Section("README.md").blocks("yaml")[0].splitlines()
    assert set(shown) <= set((ROOT / "specs/rms_norm.yaml").read_text().splitlines())


def test_the_first_operator(project):
    page = "docs/first-operator.md"
    Path("specs/demo.yaml").unlink()
    assert Section(page, "Write the spec").run_commands(project) == [0, 0]
    assert Section(page, "Generate and verify").run_commands(project) == [0, 0]
    Section(page, "Change it").make_edits(project, "specs/scaled_sum.yaml")
    assert Section(page, "Change it").run_commands(project) == [1, 0, 0]
    exec(Section(page, "From Python").blocks("python")[0], {})


@pytest.mark.parametrize("page", ["docs/hand-written-kernels.md", "docs/verify.md", "docs/profile.md"])
def test_the_pages_on_the_hand_written_example(project, page):
    shutil.copytree(ROOT / "specs", "specs", dirs_exist_ok=True)
    assert set(Section(page).run_commands(project)) == {0}
    for program in Section(page).blocks("python"):
        exec(program, {})


def test_the_example_of_define(tmp_path):
    """`define` reads a function's source, so the example has to be in a file."""
    (tmp_path / "example.py").write_text(Section("docs/spec.md").blocks("python")[0])
    op = runpy.run_path(tmp_path / "example.py", {"ascendgen": ascendgen})["op"]
    assert op.evaluate({"x": [1.0], "y": [2.0]}, {"a": 3})["z"].tolist() == [5]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub("```.*?```|`[^`\n]*`", "code", Section(page).text, flags=re.DOTALL)
    broken = []
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / (file or Path(page).name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in Section("README.md").text] == []
