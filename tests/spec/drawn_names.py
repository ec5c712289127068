"""Specs whose names are drawn from the identifiers of generated code and of its headers.

Each name is refused where it stands, or the operator compiles and gives NumPy's answer. For a longer run than the
tests': `python tests/spec/drawn_names.py FIRST_SEED COUNT [WIDTH]`.
"""

import functools
import random
import re
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np

import ascendgen
from ascendgen.emit.folder import RUNTIME
from ascendgen.sim.build import CPP
from ascendgen.spec.names import snake_case
from ascendgen.spec.owned_names import MACROS

KINDS = ("generated", "hand-written", "pto")
HAND_WRITTEN = """\
#include "kernel_operator.h"
template <typename Element>
struct UsersKernel {
    void Run(GM_ADDR target, int64_t number) {
        AscendC::GlobalTensor<Element> tensor;
        tensor.SetGlobalBuffer(reinterpret_cast<__gm__ Element*>(target));
        tensor.SetValue(0, number);
        using namespace AscendC;
        DataCacheCleanAndInvalid<Element, CacheLine::SINGLE_CACHE_LINE>(tensor);
    }
};
"""


def template(kind, width):
    """`$role7` is a name to draw. Each role has about `width` of them."""
    each = range(width)
    shape = {"generated": "[$extent0, $extent1]", "hand-written": "[$extent0]", "pto": "[$extent0, $extent1]"}[kind]
    lines = ["op: $op0", "socs: [ascend910b]", "dtypes:", *(f"  $type{i}: [float32]" for i in each), "inputs:"]
    lines += [f"  $input{i}: $type{i}{shape}" for i in each]
    total = " + ".join(f"$input{i} * $attr{i}" for i in each)
    attrs = ["attrs:", *(f"  $attr{i}: float = {i + 2}" for i in each)]
    if kind == "pto":
        instance = ", ".join([*(f"$type{i}: float32" for i in each), "$param0: $mode1", "tile: [3, 8]"])
        lines += ["outputs:", f"  $output0: $type0{shape}", *attrs, "backend: pto", f"instances: [{{{instance}}}]"]
        lines += ["params: {$param0: {values: [$mode0, $mode1]}}", "compute: |", f"  $local0 = {total}"]
        return "\n".join([*lines, "  $output0 = $local0 if $param0 == $mode1 else -$local0", ""])
    params = ["params:", "  $param0:", "    values: [$mode0, $mode1]", "    choose: {$mode0: $attr0 < 0, $mode1: else}"]
    params += [f"  $param{i}: {{values: [$mode{i + 1}], bits: 1}}" for i in each[1:]]
    if kind == "hand-written":
        fields = " + ".join(f"tilingData.$field{i}" for i in each)
        lines += ["outputs:", "  $output0: $type0[1]", *attrs, *params, "sources: mine", "entry: {includes: [mine.h]}"]
        lines += ["tiling:", "  blocks: 1", "  fields:", *(f"    $field{i}: int64 = $extent0 + {i}" for i in each)]
        run = f'kernel: "::UsersKernel<$type0>", calls: ["Run($output0, {fields})"]'
        return "\n".join([*lines, f"dispatch: [{{when: $param0 == $mode0, empty: unused}}, {{{run}}}]", ""])
    lines += [f"  $input{width}: int32[$extent2]", "outputs:", "  $output0: $type0", "  $output1: $type0"]
    lines += [f"  $input0: $type0{shape}", *attrs, *params, "compute: |", f"  $local0 = {total}"]
    lines += ["  $local1 = tanh($local0 / 64) - mean($local0, axis=0, keepdims=True)"]
    lines += ["  $output0 = $local1 if $param0 == $mode1 else -$local1"]
    return "\n".join([*lines, f"  $output1 = $input0[$input{width}]", "  $input0 = $input0 + $extent1", ""])


def call(kind, width):
    """The inputs and the expected outputs, by their placeholders."""
    shape = (5,) if kind == "hand-written" else (3, 8)
    inputs = {f"input{i}": np.random.default_rng(i).normal(size=shape).astype(np.float32) for i in range(width)}
    total = sum(inputs[f"input{i}"] * (i + 2) for i in range(width))
    if kind != "generated":
        return inputs, {"output0": total if kind == "pto" else [sum(5 + i for i in range(width))]}
    first, index = inputs["input0"], np.array([2, 0], np.int32)
    expected = {"output0": np.tanh(total / 64) - total.mean(0), "output1": first[index], "input0": first + 8}
    return inputs | {f"input{width}": index}, expected


def identifiers(texts):
    code = re.sub(r"//.*", "", "\n".join(texts))
    return set(re.findall(r"\b[A-Za-z]\w*", code))


@functools.cache
def names_in_headers():
    headers = [
        *RUNTIME.rglob("*.h"),
        *(path for part in ("include", "host", "pto") for path in (CPP / part).rglob("*.h*")),
    ]
    return identifiers(path.read_text() for path in headers) | MACROS


def pick(names, draw):
    """By a hash, so that a seed goes on drawing the same name when the headers gain others."""
    salt = draw.getrandbits(32) | 1
    return min(names, key=lambda name: (zlib.crc32(name.encode()) * salt % 2**32, name))


def respelt(name, role, draw):
    """Generated code derives names from the spec's, so the parts and other spellings of its own are at risk too."""
    words = snake_case(name).strip("_").split("_")
    part = words[: draw.randint(1, len(words))]
    if role == "op":
        return draw.choice([name, "".join(map(str.title, part))])
    return draw.choice([name, name, name, "_".join(words), "_".join(part)])


class Sample:
    def __init__(self, kind, width, folder):
        self.kind, self.width, self.text = kind, width, template(kind, width)
        self.path = folder / "drawn.yaml"
        (folder / "mine/op_kernel").mkdir(parents=True, exist_ok=True)
        (folder / "mine/op_kernel/mine.h").write_text(HAND_WRITTEN)
        self.names = {slot: slot.title() if slot == "op0" else slot for slot in re.findall(r"\$(\w+)", self.text)}

    def load(self, names):
        self.path.write_text(re.sub(r"\$(\w+)", lambda slot: names[slot[1]], self.text))
        operator = ascendgen.load(self.path)
        return operator, operator.render()

    def draw(self, seed):
        """Gives each slot a name that is accepted, and checks the refusals on the way."""
        own = identifiers(text for path, text in self.load(self.names)[1].items() if "ascendgen/" not in path)
        for slot in self.names:
            for attempt in range(3):
                draw = random.Random(f"{seed} {slot} {attempt}")
                name = respelt(pick(draw.choice([own, own, names_in_headers()]), draw), slot.rstrip("0123456789"), draw)
                if name in self.names.values() or name in ("UsersKernel", "Run", "True", "False", "None"):
                    continue
                try:
                    self.load(self.names | {slot: name})
                except ascendgen.SpecError as error:
                    assert all(each.position.path == str(self.path) for each in error.findings), (slot, name, error)
                else:
                    self.names[slot] = name
                    break

    def check(self):
        inputs, expected = call(self.kind, self.width)
        run = self.load(self.names)[0].simulate({self.names[slot]: array for slot, array in inputs.items()})
        for slot, array in expected.items():
            np.testing.assert_allclose(run.outputs[self.names[slot]], array, atol=1e-4, err_msg=self.path.read_text())


def main(first, count, width=6):
    failures = 0
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            sample = Sample((*KINDS, KINDS[0], KINDS[0])[seed % 5], width, Path(folder))
            try:
                sample.draw(seed)
                sample.check()
            except (AssertionError, ascendgen.Error) as error:
                failures += 1
                print(f"seed {seed}, {sample.kind}: {sample.names}\n{str(error)[:900]}\n", flush=True)
    print(f"{count} specs, {failures} failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
