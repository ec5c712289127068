import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendgen.cli import main

SPECS = Path(__file__).parents[2] / "specs"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def replaced(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def scaled_add(tmp_path):
    """Copies the worked example, for one chip and one dtype, with edits to its spec, its kernel or its host."""

    def make(spec=None, kernel=None, host=None):
        shutil.copytree(SPECS / "scaled_add", tmp_path / "scaled_add", dirs_exist_ok=True)
        header = tmp_path / "scaled_add/op_kernel/scaled_add.h"
        header.write_text(replaced(header.read_text(), kernel or {}))
        if host is not None:
            (tmp_path / "scaled_add/op_host").mkdir(exist_ok=True)
            tiling = (Path(__file__).parent / "scaled_add_tiling.cpp").read_text()
            (tmp_path / "scaled_add/op_host/scaled_add_tiling.cpp").write_text(replaced(tiling, host))
        narrowed = {"dtypes:\n  T: [float32, float16]": "socs: [ascend910b]\ndtypes:\n  T: [float32]"}
        path = tmp_path / "scaled_add.yaml"
        path.write_text(replaced(replaced((SPECS / "scaled_add.yaml").read_text(), narrowed), spec or {}))
        return path

    return make
