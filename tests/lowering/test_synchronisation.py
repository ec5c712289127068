import runpy
from pathlib import Path

SPEC = """
op: Centre
socs: [ascend910b]
inputs: {x: "float16[R, C]"}
outputs: {y: "float16[R, C]"}
compute: y = x - mean(x, axis=1, keepdims=True)
"""


def test_the_model_misses_few_of_a_kernels_flags_and_barriers_when_they_are_removed(tmp_path, monkeypatch):
    study = runpy.run_path(Path(__file__).parents[2] / "benchmarks/synchronisation.py")["study"]
    for name in ("LEFT_OUT", "SEEN"):  # which the study sets
        monkeypatch.setenv(name, "")
    (tmp_path / "centre.yaml").write_text(SPEC)
    count, missed = study(tmp_path / "centre.yaml", tmp_path / "seen")
    unnoticed = [line for line in missed if "never executed" not in line]
    noticed = count - len(missed)
    # A few guard against what only another plan would do, such as an input that has to be rearranged.
    assert noticed >= max(30, 6 * len(unnoticed)), unnoticed
