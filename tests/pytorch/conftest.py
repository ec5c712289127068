"""These tests need PyTorch, and fail without it: `make test-torch` installs it."""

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
def site(project, tmp_path_factory):
    """Where pip has installed the project, built for the CPU model."""
    folder = tmp_path_factory.mktemp("site")
    settings = {"ASCENDGEN_MODEL": "ascend910b", "ASCENDGEN_CACHE": str(tmp_path_factory.getbasetemp() / "cache")}
    install = ["install", "--no-build-isolation", "--no-deps", "--target", folder, project]
    run(sys.executable, "-m", "pip", *install, env=os.environ | settings | {"CXXFLAGS": "-Wall -Wextra -Werror"})
    return folder


@pytest.fixture(scope="session")
def ops(site):
    sys.path.insert(0, str(site))
    importlib.import_module(PACKAGE)
    return getattr(importlib.import_module("torch").ops, PACKAGE)
