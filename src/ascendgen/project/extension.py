"""One operator as a function of PyTorch tensors: a project in the form `torch`, built in the cache and loaded."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ascendgen.base.cache import cache_folder
from ascendgen.base.errors import SetupError
from ascendgen.emit.folder import RUNTIME, Output
from ascendgen.emit.operator import Plan, render_plan, render_project
from ascendgen.emit.renderer import Renderer
from ascendgen.sim import toolkit
from ascendgen.sim.build import digest
from ascendgen.sim.compiler import find_compiler

_STEP = re.compile(r"\[ *(\d+%|\d+/\d+)\]")
_LINES_OF_AN_ERROR = 40


def as_function(planned: Plan, renderer: Renderer, soc: str) -> Callable[..., Any]:
    """`soc` is the chip whose model takes CPU tensors. Builds for the device that is likelier to be wanted."""
    if importlib.util.find_spec("torch") is None:
        raise SetupError("`to_torch` needs PyTorch and CMake: install ascendgen with its extra `torch`")
    import torch

    spec = planned.table.spec
    has_chip = bool(os.environ.get("ASCEND_HOME_PATH") and importlib.util.find_spec("torch_npu"))
    usual = "npu" if has_chip and not os.environ.get("ASCENDGEN_MODEL") else "cpu"
    packages: dict[str, str] = {}

    def package_for(device: str) -> str:
        if device not in packages:
            packages[device] = _load(planned, renderer, soc if device == "cpu" else "")
        return packages[device]

    name = spec.name
    operator: Callable[..., Any] = getattr(getattr(torch.ops, package_for(usual)), name)
    if not has_chip:
        return operator
    constant_for = torch.compiler.assume_constant_result(package_for)

    def function(*args: Any, **kwargs: Any) -> Any:
        members = [
            each for arg in (*args, *kwargs.values()) for each in (arg if isinstance(arg, list | tuple) else [arg])
        ]
        devices = [each.device.type for each in members if isinstance(each, torch.Tensor)]
        device = devices[0] if devices and devices[0] in ("cpu", "npu") else usual
        return getattr(getattr(torch.ops, constant_for(device)), name)(*args, **kwargs)

    function.__name__, function.__doc__ = name, spec.doc
    return function


def _load(planned: Plan, renderer: Renderer, model: str) -> str:
    """Imports the package of one operator, and returns its name. It is built for a chip if `model` is empty."""
    import torch

    setting = [find_compiler(), torch.__version__, torch.__file__]
    setting += [toolkit.identity()] if model else [os.environ.get("ASCEND_HOME_PATH"), _torch_npu_version()]
    chip = model or os.environ.get("ASCENDGEN_SOC")
    package = f"ascendgen_{digest(_files(planned, renderer, 'unnamed'), setting, chip, bool(model))}"
    if package in sys.modules:
        return package
    home = cache_folder().absolute() / "torch"
    try:
        home.mkdir(parents=True, exist_ok=True)
        with _locked(home / f"{package}.lock"):
            if not (home / package).is_dir():
                binding = home / f"binding_{digest(_runtime_identity(), setting, bool(model))}.o"
                _build(planned.table.spec.name, _files(planned, renderer, package), home / package, binding, model)
    except OSError as error:
        raise SetupError(f"cannot build in the cache: {error}; $ASCENDGEN_CACHE names another folder") from None
    found = importlib.util.spec_from_file_location(package, home / package / "__init__.py")
    assert found is not None and found.loader is not None
    sys.modules[package] = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(sys.modules[package])
    except (ImportError, OSError) as error:
        del sys.modules[package]
        raise SetupError(f"cannot load {home / package}: {error}; remove that folder to have it built again") from None
    return package


def _files(planned: Plan, renderer: Renderer, package: str) -> dict[str, str]:
    name, output = planned.table.spec.name, Output("torch", package)
    own = {f"{name}/{path}": text for path, text in render_plan(planned, renderer, output, name).items()}
    files = render_project({name: name}, renderer, output) | own
    return {path: text for path, text in files.items() if not path.startswith(("tests/", f"{name}/tests/"))}


def _build(name: str, files: dict[str, str], target: Path, binding: Path, model: str) -> None:
    """`binding` is the object of the one source that includes PyTorch, which all operators can share."""
    work = target.with_suffix(".work")  # it stays after a failure, since the messages name its files
    shutil.rmtree(work, ignore_errors=True)
    for path, text in files.items():
        (work / path).parent.mkdir(parents=True, exist_ok=True)
        (work / path).write_text(text, encoding="utf-8")
    package = work / "python" / target.name
    with _progress(f"ascendgen: building {name} for {f'the CPU model of {model}' if model else 'the chip'}") as show:
        try:
            runpy.run_path(str(work / "ascendgen/torch/build.py"))["build"](
                work,
                work / "build",
                package,
                model=model,
                definitions={"BINDING_OBJECT": binding} if binding.exists() else {},
                run=functools.partial(_run, show),
            )
        except SystemExit as stop:
            raise SetupError(str(stop)) from None
    for compiled in work.glob("build/**/binding.cpp.o"):
        compiled.replace(binding)
    package.replace(target)
    shutil.rmtree(work)


def _run(show: Callable[[], None], command: Sequence[str]) -> None:
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as cmake:
        for line in cmake.stdout or ():
            lines.append(line)
            if _STEP.match(line):
                show()
    if cmake.returncode != 0:
        first = next((at for at, line in enumerate(lines) if "error" in line.lower()), 0)
        raise SetupError(f"the build fails:\n{''.join(lines[max(first - 3, 0) :][:_LINES_OF_AN_ERROR])}")


@contextlib.contextmanager
def _progress(title: str) -> Iterator[Callable[[], None]]:
    """One line on stderr, which grows by a dot for each step."""
    started = time.monotonic()
    print(f"{title} ", end="", file=sys.stderr, flush=True)
    try:
        yield lambda: print(".", end="", file=sys.stderr, flush=True)
    finally:
        print(f" {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The processes of one job often all ask at once. The lock ends with its holder."""
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _runtime_identity() -> str:
    paths = sorted(path for folder in ("host", "launch", "torch") for path in (RUNTIME / folder).glob("*.*"))
    return digest([path.read_bytes() for path in paths])


def _torch_npu_version() -> str:
    return str(importlib.import_module("torch_npu").__version__)
