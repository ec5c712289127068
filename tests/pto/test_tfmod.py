"""specs/tfmod.yaml from end to end, and hand-written kernels made by editing what it generates."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ascendgen
from ascendgen.cli import main
from ascendgen.sim.pto import without_chevrons

SPEC = Path(__file__).parents[2] / "specs/tfmod.yaml"
FILE = "op_kernel/tfmod_kernel.cpp"
TWO_CHIPS = """
op: Hypot
backend: pto
inputs: {a: 'float32[R, C]', b: 'float32[R, C]'}
outputs: {y: 'float32[R, C]'}
compute: y = where(a > 0, sqrt(a * a + b * b), 0)
instances:
  - {tile: [4, 8]}
  - {tile: [8, 16], valid: [4, 8]}
"""


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def hand_written(folder, spec_text, file, code):
    (folder / "mine/op_kernel").mkdir(parents=True, exist_ok=True)
    (folder / "mine" / file).write_text(code)
    (folder / "spec.yaml").write_text(f"{spec_text}sources: mine\n")
    return folder / "spec.yaml"


def test_the_launcher_has_the_vendors_template_and_arguments():
    (code,) = ascendgen.load(SPEC).render().values()
    assert "<typename T, int kTRows, int kTCols, int vRows, int vCols, bool isHalf, bool highPrecision>\n" in code
    assert "void LaunchTFMod(T *out, T *src0, T *src1, void *stream)\n" in code
    instantiations = re.findall(r"^template void LaunchTFMod<(.*?)>", code, re.MULTILINE)
    assert len(instantiations) == 12
    assert {"aclFloat16, 32, 32, 31, 31, true, false", "float, 128, 128, 96, 97, false, true"} < set(instantiations)


def test_auto_mode_sees_no_flag_or_barrier(tmp_path):
    (tmp_path / "spec.yaml").write_text(TWO_CHIPS)
    (code,) = ascendgen.load(tmp_path / "spec.yaml").render().values()

    def synchronisation(*macros):
        command = ["g++", "-E", "-xc++", "-DPTO_NPU_ARCH_A2A3", *macros, "-"]
        seen = subprocess.run(command, input=code.replace("#include", "//"), capture_output=True, text=True, check=True)
        return set(re.findall("set_flag|wait_flag|pipe_barrier", seen.stdout))

    assert synchronisation() == {"set_flag", "wait_flag", "pipe_barrier"}
    assert synchronisation("-D__PTO_AUTO__") == set()


@pytest.mark.parametrize(
    ("dtype", "shape", "key"), [("uint16", (63, 63), 1), ("int16", (16, 16), 5), ("float32", (96, 97), 11)]
)
def test_dtypes_and_shape_pick_the_instance(dtype, shape, key):
    random = np.random.default_rng(0)
    a = random.uniform(0 if dtype == "uint16" else -3e4, 3e4, shape).astype(dtype)
    b = random.uniform(0, 5, shape).astype(dtype)  # a fifth of the integers are 0
    run = ascendgen.load(SPEC).simulate({"src0": a, "src1": b})
    assert run.key == key
    assert (run.stats.gm_read_bytes, run.stats.gm_write_bytes, run.stats.cores) == (2 * a.nbytes, a.nbytes, 1)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(run.outputs["out"], np.fmod(a, b))


def test_verify_reaches_every_instance():
    result = cli("verify", SPEC)
    assert result.exit_code == 0, result.output
    assert "12 of 12 keys reached" in result.output


def test_verify_runs_the_second_of_two_instances_that_take_the_same_call(tmp_path):
    (tmp_path / "spec.yaml").write_text(TWO_CHIPS)
    ((file, code),) = ascendgen.load(tmp_path / "spec.yaml").render().items()
    faulty = code.replace("tmp, 0.0f)", "tmp, kTRows == 8 ? 1.0f : 0.0f)")
    result = cli("verify", hand_written(tmp_path, TWO_CHIPS, file, faulty), "--soc", "ascend950")
    assert result.exit_code == 1
    assert "[wrong-result]" in result.output
    assert re.search(r" 0 .* passed\n.* 1 .* failed\n", result.output)


def test_removing_any_flag_or_barrier_is_noticed(tmp_path):
    """One build serves all removals: the attribute `skip` numbers the line to leave out."""
    spec = TWO_CHIPS + "attrs: {skip: int}\n"
    (tmp_path / "spec.yaml").write_text(spec)
    ((file, code),) = ascendgen.load(tmp_path / "spec.yaml").render().items()
    removals = []

    def removable(found):
        removals.append(found[0])
        return f"if (skipped != {len(removals)}) {{ {found[0]} }}"

    code = re.sub(r"set_flag\(.*\n.*wait_flag\(.*;|VectorBarrier\(\);", removable, code)
    code = code.replace("using namespace pto;", "using namespace pto; static int64_t skipped;")
    code = code.replace("    runHypot<", "    skipped = skip; runHypot<")
    operator = ascendgen.load(hand_written(tmp_path, spec, file, code))
    inputs = {"a": np.full((4, 8), 3, np.float32), "b": np.full((4, 8), 4, np.float32)}

    assert (operator.simulate(inputs, {"skip": 0}, soc="ascend910b").outputs["y"] == 5).all()
    assert len(removals) >= 5
    for number in range(1, len(removals) + 1):
        with pytest.raises(ascendgen.Error, match=r"\[hazard\]"):
            operator.simulate(inputs, {"skip": number}, soc="ascend910b")


def test_an_instruction_that_the_model_lacks_is_not_blamed_on_the_kernel(tmp_path):
    code = ascendgen.load(SPEC).render()[FILE].replace("TMAXS(safeDivisor, src1Tile, 1)", "TTRANS(outTile, src1Tile)")
    operator = ascendgen.load(hand_written(tmp_path, SPEC.read_text(), FILE, code))
    ones = np.ones((8, 8), np.uint32)
    with pytest.raises(ascendgen.Error, match="not modelled") as caught:
        operator.simulate({"src0": ones, "src1": ones})
    assert "TTRANS" in caught.value.findings[0].position.text


def test_only_the_launch_is_rewritten_and_no_line_moves():
    source = "using A = B<C<D<int>>>;\nk<T>\n    <<<n >> 1,\n    nullptr, s>>>(x);\n"
    rewritten = without_chevrons(source).splitlines()
    assert rewritten[:2] == source.splitlines()[:2]
    assert rewritten[3:] == ["    nullptr, s)(x);"]


def test_diff_against_matches_instances_by_what_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = tmp_path / "specs/hypot.yaml"
    spec.parent.mkdir()
    spec.write_text(TWO_CHIPS)
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)

    spec.write_text(TWO_CHIPS.replace("instances:\n", "instances:\n  - {tile: [2, 8]}\n"))
    assert cli("diff", "--against", "HEAD").exit_code == 0
    spec.write_text(TWO_CHIPS.replace("  - {tile: [4, 8]}\n", ""))
    removed = cli("diff", "--against", "HEAD")
    assert removed.exit_code == 1
    assert "LaunchHypot<4, 8, 4, 8>" in removed.output
    assert [key["kernel"] for key in json.loads(cli("keys", spec, "--json").output)] == ["LaunchHypot<8, 16, 4, 8>"]
