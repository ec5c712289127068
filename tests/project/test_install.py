"""Installed away from the checkout, the package finds its templates and gives the same bytes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def pip(*arguments):
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_generates_the_same_files(project, origin):
    for name in ("src", "templates", "runtime"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, name)
    if origin == "git":
        project.commit()
        source = f"git+{Path.cwd().as_uri()}"
    else:
        pip("wheel", ".", "--wheel-dir", "dist")
        [source] = Path("dist").glob("*.whl")
    pip("install", source, "--no-compile", "--target", "installed/lib")
    assert project.files("installed/lib/ascendgen").keys() >= project.files("src/ascendgen").keys()
    assert project.files("installed/lib/ascendgen/templates") == project.files("templates")
    assert project.files("installed/lib/ascendgen/runtime") == project.files("runtime")
    for name in ("src", "templates", "runtime"):
        shutil.rmtree(name)

    shutil.copy(ROOT / "specs/cdist_grad.yaml", "specs")
    shutil.copytree(ROOT / "specs/upstream", "specs/upstream")
    library = str(Path("installed/lib").resolve())
    script = f"import ascendgen.cli as cli; assert cli.__file__.startswith({library!r}); cli.main()"
    command = [sys.executable, "-c", script, "gen", "--out", "theirs"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": library, "ASCENDGEN_CACHE": "cache"}, check=True)
    assert project.run("gen", "--out", "ours").exit_code == 0
    assert project.files("theirs") == project.files("ours")
