"""Compiles generated entry points against stand-ins that print each call, and runs every key."""

import itertools
import re
import subprocess
import textwrap
from pathlib import Path

from ascendgen.emit.operator import plan, render_plan
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import load_spec, parse_spec

STAND_INS = Path(__file__).with_name("stand_ins")
UPSTREAM = Path(__file__).parents[2] / "specs" / "upstream"


def recorder(name, parameters="typename T"):
    base = f"recording::Kernel<{name}<{', '.join(each.split()[-1] for each in parameters.split(','))}>>"
    return f"template <{parameters}> struct {name} : {base} {{ using {base}::Kernel; }};\n"


def run_every_key(spec, classes, folder, *flags):
    """What the entry does for each key. The addresses it is given are `a0`, `a1` and so on."""
    planned = plan(spec)
    files = render_plan(planned, Renderer())
    own = [name for name in (*spec.entry.includes, spec.tiling.header) if name and not name.startswith("<")]
    files = {f"op_kernel/{name}": '#include "classes.h"\n' for name in own} | files
    addresses = ", ".join(f'"a{place}"' for place in range(len(spec.tensors) + 2))
    launches = []
    for variant in planned.table.variants:
        arguments = [
            next(v.dtype.ctype for v in param.values if v.number == number) if param.kind == "datatype" else str(number)
            for param, number in zip(spec.params.values(), variant.params.values(), strict=True)
            if param.kind != "key"
        ]
        entry = f"{spec.name}<{', '.join(arguments)}>" if arguments else spec.name
        launches.append(f'recording::key = {variant.key}; {entry}({addresses}); std::puts("");')
    files["classes.h"] = f'#pragma once\n#include "kernel_operator.h"\n{classes}'
    files["main.cpp"] = f'#include "op_kernel/{spec.entry.file}"\nint main() {{ {" ".join(launches)} }}\n'
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    strict = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{STAND_INS}", "-I."]
    subprocess.run(["c++", *strict, *flags, "main.cpp", "-o", "main"], cwd=folder, check=True)
    printed = subprocess.run([folder / "main"], check=True, capture_output=True, text=True).stdout
    lines = re.sub(r"(?<=\d)ul?\b", "", printed).splitlines()
    return {variant.key: line.strip("; ") for variant, line in zip(planned.table.variants, lines, strict=True)}


def test_add_v2(tmp_path):
    classes = f"namespace NsAddV2 {{ {recorder('AddV2')} }}"
    assert run_every_key(load_spec(UPSTREAM / "add_v2.yaml"), classes, tmp_path) == {
        key: f"register(AddV2TilingData); fetch(a4); NsAddV2::AddV2<{ctype}>(); "
        "Init(a0, a1, a2, &AddV2TilingData); Process()"
        for key, ctype in enumerate(["float", "int", "short", "half"])
    }


def test_cdist_grad(tmp_path):
    modes = ["P1", "P2", "PInf", "PGeneral"]
    kernels = "".join(recorder(f"CdistGrad{mode}") for mode in modes)
    classes = f"struct CdistGradTilingData {{}}; namespace NsCdistGrad {{ {kernels} }}"
    assert run_every_key(load_spec(UPSTREAM / "cdist_grad.yaml"), classes, tmp_path) == {
        dtype + 256 * place: f"register(CdistGradTilingData); fetch(a6); NsCdistGrad::CdistGrad{mode}<{ctype}>(); "
        "Init(a0, a1, a2, a3, a4, &CdistGradTilingData); Process()"
        for dtype, ctype in enumerate(["float", "half"])
        for place, mode in enumerate(modes)
    }


def test_upsample_nearest3d(tmp_path):
    struct = "UpsampleNearest3dRegBaseTilingData"
    kernels = recorder("Nearest3dDataCopy") + recorder("Nearest3dSimt", "typename T, typename I, bool e, uint64_t id")
    classes = f"struct {struct} {{}}; namespace UpsampleNearest3d {{ {kernels} }}"
    start = f"default(KERNEL_TYPE_AIV_ONLY); register({struct}); fetch(a3); TPipe()"
    copy = f"UpsampleNearest3d::Nearest3dDataCopy<half>(); Init(a0, a1, &AscendC::TPipe, &{struct}); Process()"
    expected = {0: f"{start}; {copy}", 4: start}
    for schedule, (narrow, index) in itertools.product([1, 2, 3], enumerate(["unsigned long", "unsigned int"])):
        kernel = f"UpsampleNearest3d::Nearest3dSimt<half, {index}, false, {schedule}>"
        expected[schedule + 256 * narrow] = f"{start}; {kernel}(); Init(a0, a1, &{struct}); Process()"
    spec = load_spec(UPSTREAM / "upsample_nearest3d.yaml")
    assert run_every_key(spec, classes, tmp_path, "-DDTYPE_X=half", "-Wno-unused-variable") == expected


def test_reduce_var(tmp_path):
    classes = f"""
        namespace Ops::Base::ReduceOpTmpl::__reduceType {{
        template <typename> struct GetPromoteType {{ using T = float; }};
        }}
        namespace ReduceOpTmpl {{}}
        {recorder("ReduceVarEmpty")} {recorder("ReduceVarPureMove")}
        {recorder("ReduceVarSch", "typename T, typename P, uint32_t id, uint32_t outer, uint32_t inner, bool isStd")}
    """
    calls = run_every_key(load_spec(UPSTREAM / "reduce_var.yaml"), classes, tmp_path, "-DDTYPE_X=bfloat16_t")
    start = "default(KERNEL_TYPE_MIX_AIV_1_0); fetch(a4); TPipe()"
    simple = "InitTiling(&HostMacroTiling); Init(&AscendC::TPipe, a0, a1, a2); Process()"
    assert len(calls) == 102
    assert calls.pop(0) == f"{start}; ReduceVarEmpty<bfloat16_t>(bfloat16_t nan); {simple}"
    assert calls.pop(100 + 256 * 10) == f"{start}; ReduceVarPureMove<bfloat16_t>(); {simple}"
    for key, made in calls.items():
        pattern, outer, inner = key.to_bytes(3, "little")
        kernel = f"ReduceVarSch<bfloat16_t, float, {pattern}, {outer}, {inner}, false>(&HostMacroTiling)"
        assert made == f"{start}; {kernel}; Init(&AscendC::TPipe, a0, a1, a2, a3); Process()"


CLASSES = "struct DemoTilingData {}; struct Small {};\n" + recorder("K", "typename T, int n")


def demo(body, folder, *flags):
    """For each key, the arguments of `K` and the tiling struct that it was given."""
    head = "op: Demo\ndtypes: {T: [float16, float32]}\ninputs: {x: T}\noutputs: {y: T}\ntiling: {header: demo.h}\n"
    calls = run_every_key(parse_spec(head + textwrap.dedent(body)), CLASSES, folder, *flags)
    return {key: " ".join(re.findall(r"(?<=K<).*?(?=>)|(?<=&)\w+|Repeat\d", made)) for key, made in calls.items()}


def test_an_untemplated_entry_tests_each_key(tmp_path):
    body = """\
        params: {KEY: {kind: key, values: {TINY: 100, LARGE: 200, UNUSED: 300}}}
        select: [{KEY: TINY, tiling_struct: Small}, {KEY: [LARGE, UNUSED]}]
        dispatch:
          - {when: KEY == UNUSED, empty: kept for old hosts}
          - {when: KEY == LARGE and T == float16, kernel: "K<T, -1>"}
          - kernel: K<T, KEY + TINY>
        """
    assert demo(body, tmp_path, "-DDTYPE_X=float") == {
        100: "float, 200 Small",
        200: "float, 300 DemoTilingData",
        300: "",
    }
    entry = (tmp_path / "op_kernel/demo.cpp").read_text()
    assert re.findall(r"TILING_KEY_IS\((.*?)\)", entry) == ["100", "200", "300"]


def test_tiling_data_has_the_type_of_its_group(tmp_path):
    body = """\
        params: {kind_: {of: T}, n: {values: [0..4]}}
        select: [{n: 0..2, tiling_struct: Small}, {n: 3, kind_: float32, tiling_struct: Small}, {n: 3, kind_: half}]
        entry: {setup: "static_assert(sizeof(T) == 4 && sizeof(tilingData) == 1);"}
        dispatch:
          - {when: n == 0 and T == float32, kernel: "K<T, 9>", calls: Repeat<2>()}
          - kernel: K<T, n>
        """
    assert demo(body, tmp_path) == {
        0: "half, 0 Small",
        1: "float, 9 Repeat2",
        256: "half, 1 Small",
        257: "float, 1 Small",
        512: "half, 2 Small",
        513: "float, 2 Small",
        768: "half, 3 DemoTilingData",
        769: "float, 3 Small",
    }


def test_a_numbered_dtype_is_not_compiled_for_a_chip_that_lacks_it(tmp_path):
    spec = parse_spec("""\
op: Demo
dtypes: [{T: [float32]}, {T: [hifloat8], socs: [ascend950]}]
inputs: {x: T}
outputs: {y: T}
params: {type: {of: T}}
tiling: {header: demo.h}
dispatch: [{kernel: "K<T, 0>"}]
""")
    older = run_every_key(spec, CLASSES, tmp_path, "-D__NPU_ARCH__=2201", "-Wno-unused")
    newer = run_every_key(spec, CLASSES + "struct hifloat8_t {};", tmp_path, "-D__NPU_ARCH__=3510")
    assert "K<" not in older[1]
    assert "K<hifloat8_t, 0>" in newer[1]


CONDITIONS = [
    "(a + b) * 2 % 5 == 4",
    "a + 1 == b and not (a == 2 or b == 1)",
    "a & 1 == 1 and b | a > 2",
    "1 < a <= b",
    "a - (a - a // 2) == 1 and b not in (0, 3)",
    "b & 2",
    "(a == 0) == (b == 0) or not a",
]


def test_the_compiler_reads_conditions_as_python_does(tmp_path):
    rules = "".join(f"  - when: {when}\n    kernel: K<T, {place}>\n" for place, when in enumerate(CONDITIONS))
    body = f"params: {{a: {{values: [0..4]}}, b: {{values: [0..4]}}}}\ndispatch:\n{rules}  - kernel: K<T, -1>\n"
    expected = {}
    for a, b in itertools.product(range(5), repeat=2):
        holding = [place for place, when in enumerate(CONDITIONS) if eval(when, {"a": a, "b": b})]
        expected[a + 256 * b] = f"half, {[*holding, -1][0]} DemoTilingData"
    assert demo(body, tmp_path, "-DDTYPE_X=half") == expected
