import json

import ascendgen


def test_json_and_python_list_the_same_keys(project):
    listed = json.loads(project.run("keys", "specs/demo.yaml", "--json").output)
    assert listed == ascendgen.load("specs/demo.yaml").keys()
    assert listed[1] == {
        "key": 1,
        "params": {"MODE": "EXACT"},
        "args": [1],
        "kernel": "Demo<T, MODE>",
        "kernel_type": None,
    }


def test_decoding_tells_a_key_that_is_not_built_from_one_that_is_not_declared(project):
    project.edit("tiling:", "select: [{MODE: FAST}]\ntiling:")
    built, unbuilt, unknown = (project.run("keys", "specs/demo.yaml", "--decode", key) for key in ("0x0", "1", "256"))
    assert built.output == "key  MODE  kernel\n0    FAST  Demo<T, MODE>\n"
    assert (unbuilt.exit_code, unknown.exit_code) == (1, 1)
    assert "key 1 means MODE=EXACT, which is not built" in unbuilt.output
    assert "256 is not a tiling key of Demo" in unknown.output


def test_findings_are_json_when_json_is_asked_for(project):
    project.edit("EXACT]}", "EXACT, SLOW], bits: 1}")
    result = project.run("keys", "specs/demo.yaml", "--json")
    [finding] = json.loads(result.output)["findings"]
    assert (result.exit_code, finding["line"]) == (1, 9)
