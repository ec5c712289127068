"""`import` and then `gen` change nothing that the vendor's build can see."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from importer.adopting import ascendgen, binary_list

from ascendgen.spec import load_spec

SPEC = Path("specs/scale.yaml")
CONFIG = 'this->AICore().AddConfig("ascend910b");'
APT = 'OpAICoreConfig apt; apt.ExtendCfgInfo("opFile.value", "scale_apt"); this->AICore().AddConfig("ascend950", apt);'
FUSSY = """\
#include "register/op_def_registry.h"
namespace ops {
constexpr int SECOND = 2;
class Scale : public OpDef {
public:
    explicit Scale(const char* name) : OpDef(name)
    {
        Input("x").DataType({ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_FLOAT}).IgnoreContiguous();
        Output("y").DataType({ge::DT_INT64, ge::DT_INT32, ge::DT_INT32, ge::DT_INT64}).AutoContiguous().InitValue(0);
        Attr("factor").AttrType(OPTIONAL).Float(0.1).Version(SECOND);
        OpAICoreConfig old;
        old.Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_FLOAT}).Scalar();
        old.Output("y").DataType({ge::DT_INT32, ge::DT_INT64, ge::DT_INT32});
        old.DynamicFormatFlag(true).ExtendCfgInfo("jitCompile.flag", "static_false,dynamic_false");
        AICore().AddConfig("ascend310p", old);
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Scale);
}
"""
# Prints each call in the order of the owners' names, with a configuration under the name of its chip.
RECORDER = """\
#include <iostream>
#include <map>
#include <string>
#include <vector>
namespace ge { enum DataType { DT_FLOAT, DT_FLOAT16, DT_INT32, DT_INT64 }; enum Format { FORMAT_ND }; }
#define CALL(T, F) template <class... A> T& F(A... a) { calls[#F] = (std::string() + ... + text(a)); return *this; }
template <class T> std::string text(T value) { return std::to_string(value); }
inline std::string text(double value) { return std::to_string(static_cast<float>(value)); }
enum { OPTIONAL, REQUIRED };
struct Member {
    std::map<std::string, std::string> calls{{"ParamType", "1"}};
    Member& DataType(std::vector<ge::DataType> all) { for (int t : all) calls["DataType"] += text(t); return *this; }
    Member& Format(std::vector<ge::Format>) { return *this; }
    CALL(Member, ParamType) CALL(Member, AttrType) CALL(Member, Float) CALL(Member, Version) CALL(Member, InitValue)
    CALL(Member, AutoContiguous) CALL(Member, IgnoreContiguous) CALL(Member, Scalar)
};
struct OpAICoreConfig {
    std::map<std::string, Member> members;
    std::map<std::string, std::string> calls;
    Member& Input(const char* name) { return members[name]; }
    Member& Output(const char* name) { return members[name]; }
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) { calls[key] = value; return *this; }
    CALL(OpAICoreConfig, DynamicFormatFlag)
    void print(std::string owner) {
        for (auto& [call, given] : calls) std::cout << owner << " " << call << " " << given << "\\n";
        for (auto& [name, member] : members) OpAICoreConfig{{}, member.calls}.print(owner + " " + name);
    }
};
struct OpDef : OpAICoreConfig {
    explicit OpDef(const char*) {}
    Member& Attr(const char* name) { return members[name]; }
    OpDef& AICore() { return *this; }
    void AddConfig(const char* soc) { std::cout << soc << " bare\\n"; }
    void AddConfig(const char* soc, OpAICoreConfig config) { config.print(soc); }
};
#define OP_ADD(Op) int printed = (Op("").print("op"), 0)
int main() {}
"""
CMAKE = """\
# the chips
set(SUPPORT_COMPUTE_UNIT "ascend910b" "ascend310p")
set(SUPPORT_TILING_DIR "arch22" "arch20")
add_all_modules_sources(OPTYPE scale ACLNNTYPE aclnn_exclude COMPUTE_UNIT ${SUPPORT_COMPUTE_UNIT}
    TILING_DIR ${SUPPORT_TILING_DIR} DISABLE_IN_OPP TRUE DEPENDENCIES add mul)
add_kernel_sources(KERNEL_SRC scale.cpp COMPUTE_UNITS ascend910b AUTO_SYNC false OPTIONS "-mllvm -x=1" "-O2")
"""


def adopt(*options):
    report = ascendgen("import", "ops", *options)
    assert ascendgen("gen", "--out", "ops", "--force")["findings"] == []
    return [finding["message"] for finding in report["findings"]]


def recorded(scale):
    Path("register").mkdir(exist_ok=True)
    Path("register/op_def_registry.h").write_text(RECORDER)
    subprocess.run(["c++", "-std=c++17", "-I.", scale.folder / scale.DEFINITION, "-o", "print"], check=True)
    return sorted(subprocess.run(["./print"], capture_output=True, text=True, check=True).stdout.splitlines())


def cmake_calls(text, commands=("add_all_modules_sources", "add_kernel_sources")):
    """As CMake itself expands them."""
    stubs = "".join(f'function({name})\nmessage("{name} ${{ARGN}}")\nendfunction()\n' for name in commands)
    Path("calls.cmake").write_text(stubs + text)
    return subprocess.run(["cmake", "-P", "calls.cmake"], capture_output=True, text=True, check=True).stderr


needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")


def test_a_regenerated_definition_makes_the_same_calls(scale):
    scale.write(scale.DEFINITION, FUSSY)
    before = recorded(scale)
    assert {"ascend310p x DataType 010", "op y InitValue 0", "ascend910b bare"} <= set(before)
    adopt()
    assert "Generated by" in scale.read(scale.DEFINITION)
    assert recorded(scale) == before


@needs_cmake
def test_a_regenerated_build_rule_makes_the_same_calls(scale):
    scale.write("CMakeLists.txt", CMAKE)
    adopt()
    assert "Generated by" in scale.read("CMakeLists.txt")
    assert cmake_calls(scale.read("CMakeLists.txt")) == cmake_calls(CMAKE)


@pytest.mark.parametrize(
    ("old", "new"),
    [("# the chips", "add_subdirectory(tests)"), ("OPTYPE scale", "OPTYPE other"), (' "arch20"', ""), ("-O2", "${O}")],
)
def test_a_build_rule_that_says_more_stays(scale, old, new):
    scale.write("CMakeLists.txt", CMAKE.replace(old, new))
    assert any("stays yours" in note for note in adopt())
    assert scale.read("CMakeLists.txt") == CMAKE.replace(old, new)


@needs_cmake
def test_a_generated_kernel_is_built_without_automatic_synchronisation(scale):
    Path("twice.yaml").write_text("op: Twice\ninputs: {x: float32}\noutputs: {y: float32}\ncompute: y = x + x\n")
    ascendgen("gen", "twice.yaml")
    rule = Path("generated/twice/CMakeLists.txt").read_text()
    assert "add_kernel_sources KERNEL_SRC;twice.cpp;AUTO_SYNC;false" in cmake_calls(rule)
    as_in_ops_cv = cmake_calls(rule, ("add_all_modules_sources", "add_ops_compile_options"))
    assert "add_ops_compile_options Twice;OPTIONS;--cce-auto-sync=off" in as_in_ops_cv


def test_lists_of_binaries_are_regenerated_with_their_names_and_order(scale):
    original = binary_list(["float16", "float32"], format_match_mode="FormatAgnostic")
    scale.write(scale.BINARIES, original)
    scale.write(ini := "op_host/config/ascend910b/scale_simplified_key.ini", "; 说明\r\n[Scale]\r\ndefault=None")
    adopt()
    assert {scale.BINARIES, ini} <= json.loads(scale.read(".ascendgen.json"))["files"].keys()
    assert json.loads(scale.read(scale.BINARIES)) == json.loads(original)
    assert scale.read(ini).endswith("\n[Scale]\ndefault=None\n")
    SPEC.write_text(SPEC.read_text().replace("[float32, float16]", "[float32, float16, float64]"))
    ascendgen("gen", "--out", "ops")
    *earlier, added = json.loads(scale.read(scale.BINARIES))["op_list"]
    assert earlier == json.loads(original)["op_list"]
    assert (added["inputs"][0], added["attrs"]) == (earlier[0]["inputs"][0] | {"dtype": "double"}, earlier[0]["attrs"])


def test_a_dtype_that_is_removed_loses_its_binary(scale):
    scale.write(scale.BINARIES, binary_list(["float32", "float16"]))
    adopt()
    SPEC.write_text(SPEC.read_text().replace("[float32, float16]", "[float32]"))
    (warning,) = ascendgen("gen", "--out", "ops")["findings"]
    assert "no such signature" in warning["message"]
    assert json.loads(scale.read(scale.BINARIES)) == json.loads(binary_list(["float32"]))


def test_a_signature_with_no_binary_gets_none(scale):
    scale.write(scale.BINARIES, binary_list(["float16"]))
    adopt()
    assert yaml.safe_load(SPEC.read_text())["binaries"][0]["without"] == [{"T": ["float32"]}]
    assert json.loads(scale.read(scale.BINARIES)) == json.loads(binary_list(["float16"]))


@pytest.mark.parametrize("text", [binary_list(["int8"]), binary_list(["float16"]).replace("-2", "-1"), "{", "[]"])
def test_a_list_of_binaries_that_a_spec_cannot_say_stays(scale, text):
    scale.write(scale.BINARIES, text)
    assert any("stays yours" in note for note in adopt())
    assert scale.read(scale.BINARIES) == text


@pytest.mark.parametrize(
    ("text", "severity", "words", "line"),
    [
        (binary_list(["float16"]), "error", "accepts float32 on ascend910b", "op_list"),
        (binary_list(["float16", "float32", "int8"]), "warning", "builds int8", "Scale_2f00d"),
        (binary_list(["float16", "float32"]).replace('"Scale"', '"Skale"'), "error", "`op_type` is Skale", "op_list"),
        (binary_list(["float16", "float32"])[:-1], "error", "not JSON", ""),
    ],
)
def test_audit_reports_a_list_of_binaries_that_disagrees(scale, text, severity, words, line):
    scale.write(scale.BINARIES, text)
    code, (finding,) = scale.findings("audit")
    assert (code, finding["severity"], Path(finding["path"]).name) == (1, severity, "scale_binary.json")
    assert words in finding["message"]
    assert line in finding["text"]


def test_audit_knows_that_a_binary_may_serve_a_whole_width(scale):
    scale.write(scale.BINARIES, binary_list(["int16", "int32"], dtype_match_mode="DtypeByte"))
    assert scale.findings("audit") == (0, [])


def test_lists_from_maps_and_classes(scale):
    helpers = """\
static const std::map<std::string, std::vector<ge::DataType>> BY_CHIP = {{"a", {ge::DT_INT8, ge::DT_BF16}}};
class Repeater {
public:
    Repeater(size_t times) : times_(times) {}
    std::vector<ge::DataType> Of(const std::vector<ge::DataType>& types) const {
        std::vector<ge::DataType> all;
        all.resize(types.size() * times_);
        for (size_t i = types.size(); i-- > 0;) { std::fill_n(all.begin() + i * times_, times_, types[i]); }
        return all;
    }
private:
    size_t times_ = 0;
};
static const std::vector<ge::DataType> TYPES = Repeater(2).Of(BY_CHIP.find("a")->second);
"""
    scale.edit(
        scale.DEFINITION, "static const std::vector<ge::DataType> TYPES = {ge::DT_FLOAT, ge::DT_FLOAT16};", helpers
    )
    adopt()
    assert scale.read(scale.DEFINITION).count("{ge::DT_INT8, ge::DT_INT8, ge::DT_BF16, ge::DT_BF16}") == 2


def test_an_entry_for_a_chip_that_has_no_generator(scale):
    scale.edit(scale.DEFINITION, "ascend910b", "ascend310p")
    adopt()
    assert re.findall(r"AddConfig\((.*)\)", scale.read(scale.DEFINITION)) == ['"ascend310p"']
    SPEC.write_text("op: Scale\nsocs: [ascend310p]\ninputs: {x: float32}\noutputs: {y: float32}\ncompute: y = x\n")
    assert "no kernel can be generated" in ascendgen("gen", expect=1)["findings"][0]["message"]


def test_an_entry_that_has_a_twin_under_an_if(scale):
    twin = (
        "__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)\n{\n    Simt(x);\n}"
    )
    scale.write(scale.ENTRY, f"#if __NPU_ARCH__ == 3510\n{twin}\n#else\n{scale.read(scale.ENTRY)}#endif\n")
    scale.edit(scale.DEFINITION, CONFIG, CONFIG + CONFIG.replace("910b", "950"))
    assert any("second entry function" in note for note in adopt())
    command = ["c++", "-E", "-P", "-D__NPU_ARCH__=3510", scale.folder / scale.ENTRY]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == twin.split()
    assert "Large<DTYPE_X, aligned>" in scale.read(scale.ENTRY)


@pytest.fixture
def two_entries(scale):
    scale.edit(scale.DEFINITION, CONFIG, CONFIG + APT)
    shutil.copy(scale.folder / scale.ENTRY, scale.folder / "op_kernel/scale_apt.cpp")
    scale.folder = Path(shutil.move(scale.folder, scale.folder.parent / "math" / "scale"))
    adopt("--root", "ops")
    return scale


def test_entries_and_categories_land_on_the_original(two_entries):
    assert [path.as_posix() for path in Path("ops").glob("**/op_kernel")] == ["ops/math/scale/op_kernel"]
    owned = json.loads(two_entries.read(".ascendgen.json"))["files"]
    assert {two_entries.DEFINITION, two_entries.ENTRY, "op_kernel/scale_apt.cpp"} <= owned.keys()
    assert re.findall('"opFile.value", "(.*)"', two_entries.read(two_entries.DEFINITION)) == ["scale_apt"]
    ascendgen("diff", "--out", "ops")


def test_either_entry_regenerates_the_definition(two_entries):
    ascendgen("add-dtype", "bf16", "specs/math/scale_apt.yaml", "--out", "ops")
    own, apt = two_entries.read(two_entries.DEFINITION).split('AddConfig("ascend910b"')
    assert ("DT_BF16" in own, "DT_BF16" in apt) == (False, True)
    ascendgen("add-dtype", "int8", "specs", "--out", "ops")
    assert two_entries.read(two_entries.DEFINITION).count("DT_INT8") == 4
    ascendgen("diff", "--out", "ops")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("-1.5", "2", "differ in what callers see"),
        ("[scale.yaml, scale_apt.yaml]", "[scale_apt.yaml, a.yaml]", "entries"),
    ],
)
def test_entries_that_disagree_are_refused(two_entries, old, new, words):
    second = Path("specs/math/scale_apt.yaml")
    second.write_text(second.read_text().replace(old, new))
    assert words in json.dumps(ascendgen("gen", "--out", "ops", expect=1))


@pytest.mark.parametrize("named", ["specs/math/scale_apt.yaml", "ops/math/scale"])
def test_a_released_operator_keeps_its_files(two_entries, named):
    def code():
        files = (path for path in Path("ops").rglob("*") if path.suffix in (".h", ".cpp"))
        return {path: re.sub("//.*", "", path.read_text()).split() for path in files}

    before = code()
    ascendgen("release", named, "--out", "ops")
    assert sorted(path.name for path in Path("specs/math").iterdir()) == [
        "scale.yaml.released",
        "scale_apt.yaml.released",
    ]
    Path("specs/other.yaml").write_text("op: Other\ninputs: {x: int8}\noutputs: {y: int8}\ndispatch: [{kernel: K}]\n")
    assert ascendgen("gen", "--out", "ops", "--force")["removed"] == []
    assert before.items() <= code().items()
    assert not re.search("ascendgen|clang-format", two_entries.read(two_entries.DEFINITION))


def test_signatures_that_several_groups_share_keep_their_first_place_unless_asked(scale):
    text = """\
op: A
dtypes: [{T: [float16, float32], socs: [ascend910b]}, {T: [float32, float16], socs: [ascend950]}]
inputs: {x: T}
outputs: {y: T}
dispatch: [{kernel: K<T>}]
"""
    for more, orders in (("", 1), ("definition: {exact_order: true}", 2)):
        Path("a.yaml").write_text(text + more)
        ascendgen("gen", "a.yaml")
        assert len(set(re.findall(r"DataType\(.*", Path("generated/a/op_host/a_def.cpp").read_text()))) == orders
    assert len(load_spec("a.yaml").combinations) == 2


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("definition: {auto_contiguous: [z]}", "unknown name for `auto_contiguous` `z`"),
        ("definition: {init_value: {x: 0}}", "unknown name for `init_value` `x`"),
        ("definition: {chips: [{socs: [ascend310p]}]}", "not one of this operator's chips"),
        ("build: {options: ['-O2)']}", "not a usable option"),
        ("binaries: [{attrs: {}}]", "needs `files`"),
        ("binaries: [{files: {}}, {socs: [ascend950]}]", "already for ascend950"),
        ("entries: [b.yaml, c.yaml]", "does not list this spec"),
    ],
)
def test_mistakes_in_the_keys_for_the_build(scale, more, words):
    Path("a.yaml").write_text(
        f"op: A\ndtypes: {{T: float16}}\ninputs: {{x: T}}\noutputs: {{y: T}}\ndispatch: [{{kernel: K}}]\n{more}\n"
    )
    (finding,) = ascendgen("gen", "a.yaml", expect=1)["findings"]
    assert (finding["line"], words in finding["message"]) == (6, True)
