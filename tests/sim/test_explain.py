import pytest


@pytest.fixture
def spec(tmp_path):
    def written(compute, dtype="float32", output="[...]"):
        path = tmp_path / "probe.yaml"
        path.write_text(
            f"op: Probe\ninputs:\n  x: {dtype}[R, C]\noutputs:\n  y: {dtype}{output}\ncompute: y = {compute}\n"
        )
        return path

    return written


def test_a_row_reduction_shares_the_stage_of_its_user(spec, cli):
    path = spec("x - max(x, axis=-1, keepdims=True)", output="[R, C]")
    text = cli("explain", path).stdout
    assert "Stage 1 of 1, the main one: over [R, C], folded along axes [-1]" in text
    assert "store y = x - spread(max(x))" in text
    assert "SCH_ROWS" in text
    assert "Process():" in text
    assert "Process():" not in cli("explain", path, "--stages").stdout


def test_a_stage_says_why_it_is_apart(spec, cli):
    path = spec("x - max(x, axis=-1, keepdims=True) - sum(x, axis=0, keepdims=True)", output="[R, C]")
    first, second = cli("explain", path, "--stages").stdout.split("Stage 2 of 2")
    assert "Apart because" in first
    assert "in the workspace" in first
    assert "It starts once all cores have finished" in second


@pytest.mark.parametrize(("dtype", "loops"), [("int64", True), ("float32", False)])
def test_a_scalar_loop_is_owned_up_to(spec, cli, dtype, loops):
    path = spec("cumsum(x, axis=-1)", dtype, "[R, C]")
    assert ("scalar loop" in cli("explain", path).stdout) == loops
    assert ("scalar loop" in cli("profile", path, "--shape", "96,2000", "--soc", "ascend910b").stdout) == loops
