"""The examples of docs/pto.md."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from project.pages import Section

import ascendgen
from ascendgen.cli import main

PAGE = Section("docs/pto.md")


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = Path("specs/bias_relu.yaml")
    path.parent.mkdir()
    path.write_text(PAGE.blocks("yaml")[0])
    return path


def test_the_commands_run(spec):
    project = SimpleNamespace(run=lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False))
    assert PAGE.run_commands(project) == [0, 0, 0]


def test_the_code_that_is_shown_is_what_is_generated(spec):
    (code,) = ascendgen.load(spec).render().values()
    arm, caller = PAGE.blocks("cpp")
    assert arm in re.sub(r"(?m)^ +", "", code)
    assert re.search(r"template <.*\n.*\)", caller)[0] in code
    assert "template void " + re.search(r"LaunchBiasRelu<.*>", caller)[0] in code
