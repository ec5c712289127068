"""The Meta functions of the library's specs, against the interpreter's shapes. Nothing is compiled."""

import importlib
import shutil
from pathlib import Path

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from ascendgen.emit.folder import RUNTIME, Folder, Output
from ascendgen.emit.forms.launch.schema import argument_name
from ascendgen.emit.forms.torch import add_meta
from ascendgen.emit.host.infershape import resolved_shapes
from ascendgen.emit.renderer import Renderer
from ascendgen.formula.graph import walk
from ascendgen.spec import load_spec
from ascendgen.verify.cases.draw import bind_case, draw_cases
from ascendgen.verify.evaluate import each_member, members_of

SPECS = [load_spec(path) for path in sorted((Path(__file__).parents[2] / "specs").rglob("*.yaml"))]
CASES_OF_EACH = 6


def with_new_arithmetic(specs):
    """Those whose shapes or checks take an operation that no earlier one's did."""
    seen = set()
    for spec in specs:
        steps, shapes = resolved_shapes(spec)
        if operations := {node.op for node in walk([*steps, *shapes.values()])} - seen:
            seen |= operations
            yield spec.name, spec


GENERATED = dict(with_new_arithmetic(spec for spec in SPECS if spec.generates_kernel and spec.backend == "ascendc"))


@pytest.fixture
def operator(request, tmp_path, monkeypatch):
    """A spec, and an operator that has only its schema and Meta function."""
    spec = GENERATED[request.param]
    package = f"meta_of_{spec.name}"
    folder = Folder(Renderer(), Output("torch", package), spec.name)
    torch.library.define(f"{package}::{spec.name}", add_meta(spec, folder).text.removeprefix(spec.name))
    (tmp_path / package).mkdir()
    (tmp_path / package / "shapes.py").write_text(folder.files[f"{spec.name}_meta.py"])
    shutil.copy(RUNTIME / "torch/meta.py", tmp_path / package)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module(f"{package}.shapes")
    return spec, getattr(getattr(torch.ops, package), spec.name)


@pytest.mark.parametrize("operator", GENERATED, indirect=True)
def test_symbolic_shapes_have_the_interpreters_values(operator):
    spec, function = operator
    dtypes = spec.combinations[0].dtypes
    new = {name: tensor for name, tensor in spec.outputs.items() if name not in spec.inputs}
    cases = draw_cases(spec, dtypes)[:CASES_OF_EACH]
    assert cases
    for case in cases:
        call = bind_case(spec, case, dtypes)
        mode = FakeTensorMode(shape_env=ShapeEnv())
        arguments = dict(call.attrs)
        for name, tensor in spec.inputs.items():
            dtype = tensor.dtype_in(dtypes)

            def fake(shape, dtype=dtype, mode=mode):
                if dtype.name == "int4":
                    return mode.from_tensor(torch.empty((*shape[:-1], shape[-1] // 2), dtype=torch.uint8))
                return mode.from_tensor(torch.empty(shape, dtype=getattr(torch, dtype.name)))

            arguments[name] = each_member(tensor, call.shapes[name], fake)
        with mode:
            result = function(**{argument_name(name): value for name, value in arguments.items()})
        for (name, tensor), given in zip(new.items(), [result] if len(new) == 1 else result or (), strict=True):
            for member, shape in zip(
                members_of(tensor, given), members_of(tensor, call.output_shapes[name]), strict=True
            ):
                assert str(member.dtype) == f"torch.{tensor.dtype_in(dtypes)}"
                assert len(member.shape) == len(shape)
                for extent, wanted in zip(member.shape, shape, strict=True):
                    # One that comes from the data has no value here.
                    assert (extent if isinstance(extent, int) else extent.node.hint) in (wanted, None), case
