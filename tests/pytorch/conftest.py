"""These tests need PyTorch, so only `make test-torch` runs them. They never skip: what is missing fails them."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

SPECS = Path(__file__).parent / "specs"
PACKAGE = "sample_ops"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my project")
    run(sys.executable, "-m", "ascendgen", "gen", SPECS, "--form", "torch", "--package", PACKAGE, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def install(project, tmp_path_factory):
    """Has pip build the project for the CPU model, and returns the folder that it is then in."""

    def install():
        folder = tmp_path_factory.mktemp("site")
        settings = {"ASCENDGEN_MODEL": "ascend910b", "ASCENDGEN_CACHE": str(tmp_path_factory.getbasetemp() / "cache")}
        pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--target", folder]
        run(*pip, project, env=os.environ | settings | {"CXXFLAGS": "-Wall -Wextra -Werror"})
        return folder

    return install


@pytest.fixture(scope="session")
def site(install):
    return install()


@pytest.fixture(scope="session")
def ops(site):
    sys.path.insert(0, str(site))
    importlib.import_module(PACKAGE)
    return getattr(importlib.import_module("torch").ops, PACKAGE)
