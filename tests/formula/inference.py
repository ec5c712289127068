"""Compiles the generated shape inference of several specs into one program, with overflow trapped, and calls it."""

import os
import struct
import subprocess
from pathlib import Path

from ascendgen.emit.folder import Folder, Output
from ascendgen.emit.forms.cann import add_shape_adapter
from ascendgen.emit.host.infershape import add_shapes
from ascendgen.emit.renderer import Renderer
from ascendgen.sim.build import CPP

FLAGS = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-fsanitize-undefined-trap-on-error"]
FLAGS += ["-fsanitize=signed-integer-overflow,integer-divide-by-zero,shift,bounds,float-cast-overflow"]
PACKING = {"int": "q", "float": "f", "bool": "?"}


class Inference:
    def __init__(self, specs, folder):
        self.specs = {spec.op: spec for spec in specs}
        sources = [Path(__file__).with_name("infer_main.cpp")]
        for spec in specs:
            files = Folder(Renderer(), Output(), spec.name)
            assert add_shapes(spec, files)
            add_shape_adapter(spec, files)
            for path, text in files.finish().items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text)
            sources.append(folder / f"op_host/{spec.name}_infershape.cpp")
        (folder / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
        self.program = folder / "infer"
        includes = [f"-I{CPP / 'host'}", f"-I{CPP / 'host/op_common'}"]
        command = [os.environ.get("CXX", "c++"), *FLAGS, *includes, folder / "all.cpp", "-o", self.program]
        built = subprocess.run(command, capture_output=True, text=True)
        assert built.returncode == 0, built.stderr[:3000]

    def __call__(self, op, shapes, attrs=None, combination=0):
        return self.run([(op, shapes, attrs or {}, combination)])[0]

    def run(self, calls):
        """For each call, the shapes of its outputs, or the message that it was refused with."""
        text = "\n".join(" ".join(map(str, self._words(*call))) for call in calls)
        lines = subprocess.run([self.program], input=text, capture_output=True, text=True, check=True).stdout
        return [
            [tuple(map(int, shape.split())) for shape in line.split("=")[1:]] if line.startswith("=") else line
            for line in lines.splitlines()
        ]

    def _words(self, op, shapes, attrs, combination=0):
        spec = self.specs[op]
        length = max((len(shapes[name]) for name, x in spec.inputs.items() if x.presence == "list"), default=1)
        outputs = {name: [()] * length if y.presence == "list" else () for name, y in spec.outputs.items()}
        yield op
        for tensors, given in ((spec.inputs, shapes), (spec.outputs, outputs)):
            yield len(tensors)
            for name, tensor in tensors.items():
                members = given[name] if tensor.presence == "list" else [given[name]] if name in given else []
                yield len(members)
                for shape in members:
                    yield from (tensor.dtype_in(spec.combinations[combination].dtypes).number, len(shape), *shape)
        yield len(spec.attrs)
        for name, attr in spec.attrs.items():
            value, is_list = attrs.get(name, attr.default), attr.type.endswith("[]")
            values = value if is_list else [value]
            code = PACKING.get(attr.type.removesuffix("[]"))
            packed = struct.pack(f"{len(values)}{code}", *values) if code else value.encode()
            yield from (len(values) if is_list else -1, len(packed), *packed)
