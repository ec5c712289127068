import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendgen.cli import main

DEMO = """\
op: Demo
dtypes:
  T: [float16, float32]
inputs:
  x: T[...]
outputs:
  y: T[...]
params:
  MODE: {values: [FAST, EXACT]}
tiling:
  fields: {size: int64}
dispatch:
  - kernel: Demo<T, MODE>
"""


class Project:
    """A user's project in the current folder, with one spec to begin with."""

    def __init__(self):
        self.write("specs/demo.yaml", DEMO)

    def run(self, *arguments):
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def write(self, path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")

    def edit(self, old, new, path="specs/demo.yaml"):
        text = Path(path).read_text(encoding="utf-8")
        assert old in text
        self.write(path, text.replace(old, new))

    def files(self, folder="generated"):
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout

    def commit(self):
        self.git("init", "--quiet")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Release")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project()
