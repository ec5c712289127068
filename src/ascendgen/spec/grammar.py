"""Every key of a spec, with its form. The loader and the JSON Schema both come from this table."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import get_args

from ascendgen.spec import limits, scalars
from ascendgen.spec.binaries import BINARIES
from ascendgen.spec.build import BUILD, ENTRIES
from ascendgen.spec.definition import DEFINITION
from ascendgen.spec.forms import Either, Form, Key, ListOf, Raw, Record, Scalar, Schema, Vocabulary, Word
from ascendgen.spec.model import Backend, ParamKind
from ascendgen.spec.typography import CPP


def _integer(example: str, low: int, high: int) -> Scalar:
    number = {"type": "integer", "minimum": low, "maximum": high}
    schema = {"anyOf": [number, {"type": "string", "pattern": f"^{scalars.INTEGER}$"}]}
    return Scalar(example, partial(scalars.integer, low=low, high=high), schema)


def _name(example: str, convert: Callable[[str], str] = scalars.identifier) -> Scalar:
    return Scalar(example, convert, {"type": ["string", "boolean"]})


def _cpp(example: str, may_be_blank: bool = True) -> Scalar:
    return Scalar(example, scalars.cpp, language=CPP, may_be_blank=may_be_blank, longest=limits.FILE_BYTES)


def _path(example: str, convert: Callable[[str], object], language: str | None = CPP) -> Scalar:
    return Scalar(example, convert, {"type": "string"}, language)


def _some(member: Form, least: int = 0) -> ListOf:
    return ListOf(member, single=True, least=least)


_BOOL = Scalar("true", scalars.boolean)
_DTYPES = _some(Word(scalars.dtype), least=1)
_SOCS = _some(Word(scalars.soc), least=1)
_KERNEL_TYPE = Word(scalars.kernel_type)
_STRUCT = _name("MyTilingData", scalars.qualified_name)
_CONDITION = Scalar("x.size > 0")
_VALUE = Scalar("1")
_HEADER = scalars.file_with_suffix(".h", ".hpp")
_TILE = ListOf(_integer("64", 1, 2**31 - 1), least=2, most=2)
_ENDS = ListOf(_VALUE, least=2, most=2)
_RANGE = Record(
    "{range: [0, 9], unique: true}",
    {
        "range": Key(_ENDS, "The lowest and the highest value."),
        "unique": Key(_BOOL, "No two elements are equal."),
        "sorted": Key(_BOOL, "Each row is in ascending order."),
        "sum": Key(_VALUE, "What the elements add up to."),
        "axis": Key(_integer("-1", -8, 7), "The axis along which `unique`, `sorted` and `sum` hold."),
    },
)
_RANGES = Record("x: [0, 1]", others=Either(_ENDS, _RANGE))

_DTYPE_GROUP = Record(
    "T: [float16, float32]",
    {"socs": Key(_SOCS, "The chips that take these dtypes.")},
    others=_some(Word(scalars.dtype_or_format), least=1),
)

_DECLARATION = Scalar("T[..., N]", schema={"type": "string"})
_TENSORS = Record(
    "x: T[...]",
    others=Either(
        _DECLARATION,
        Record(
            "{type: T, format: ND}",
            {
                "type": Key(_DECLARATION, "[optional|list] [strided] DTYPE[SHAPE]", required=True),
                "format": Key(_name("ND", str.strip), "A format, or a format variable."),
                "value_depend": Key(
                    Word(scalars.value_depend), "Whether the host reads its values: required or optional."
                ),
            },
        ),
    ),
)

_PARAM = Record(
    "{values: [FAST, EXACT]}",
    {
        "kind": Key(Word(Vocabulary.of("kind", get_args(ParamKind))), "How the key stores it. Default: uint."),
        "values": Key(
            Either(_some(_VALUE, least=1), Record("FAST: 1", others=_VALUE, most=limits.NAMED_ITEMS)),
            "Numbers and LO..HI ranges; names, numbered from 0; or a mapping of name to number. Order sets the keys.",
        ),
        "bits": Key(_integer("8", 1, 64), "Width in the key. Default: 8."),
        "ctype": Key(_cpp("uint32_t", may_be_blank=False), "Type in the template. Default: uint32_t."),
        "of": Key(_name("T"), "The dtype variable whose dtypes it numbers."),
        "tensor": Key(_name("x"), "The tensor that a format, or a datatype that is no dtype variable, is bound to."),
        "choose": Key(
            Record("FAST: else", others=_CONDITION, most=limits.NAMED_ITEMS),
            "Value to host expression, in order; `else` is last.",
        ),
    },
)

GROUP = Record(
    "{MODE: [0, 1]}",
    {
        "kernel_type": Key(_KERNEL_TYPE, "The kernel type of these keys."),
        "tiling_struct": Key(_STRUCT, "The tiling struct of these keys."),
        "deterministic": Key(_BOOL, "Build these keys only for this setting of deterministic computing."),
    },
    others=_some(_VALUE, least=1),
)

_ENTRY = Record(
    "includes: [my_op.h]",
    {
        "file": Key(_path("my_op.cpp", scalars.file_with_suffix(".cpp", ".cc", ".asc")), "Its path under op_kernel/."),
        "key_header": Key(
            Either(
                _path("my_op_tiling_key.h", _HEADER),
                Record(
                    "{use: other_tiling_key.h}",
                    {
                        "use": Key(_path("key.h", scalars.borrowed_header), "Borrow this header, and generate none."),
                        "path": Key(_path("key.h", _HEADER), "Generate the header here."),
                        "preamble": Key(_cpp("struct A {};"), "C++ to print before the key's declaration."),
                    },
                ),
            ),
            "The tiling-key header's path under op_kernel/.",
        ),
        "args": Key(_some(_name("x")), "C++ names of the tensors; then, if wanted, of the workspace and the tiling."),
        "includes": Key(_some(_path("my_op.h", scalars.include)), "Headers to include."),
        "using": Key(_some(_name("AscendC", scalars.qualified_name)), "Namespaces to use."),
        "namespace": Key(_name("NsMyOp", scalars.qualified_name), "The operator's own namespace."),
        "kernel_type": Key(_KERNEL_TYPE, "The default kernel type."),
        "setup": Key(_cpp("TPipe pipe;"), "C++ that runs before the dispatch."),
        "before_includes": Key(_cpp("using A = int;"), "C++ to print before the includes."),
        "before": Key(_cpp("using A = int;"), "C++ to print at file scope, before the entry."),
        "after": Key(_cpp("using A = int;"), "C++ to print after the entry."),
        "macros": Key(_BOOL, "Make the names of values macros, not constants in a namespace."),
    },
)

_RULE = Record("{kernel: MyOp<T>}", title="rule")
_RULE.keys |= {
    "when": Key(Scalar("MODE == FAST"), "A condition on parameters and dtype variables."),
    "setup": Key(_cpp("TPipe pipe;"), "C++ that runs first."),
    "kernel": Key(_cpp("MyOp<T>", may_be_blank=False), "The C++ type of the kernel object."),
    "construct": Key(_cpp('"&pipe"'), "Its constructor's arguments."),
    "calls": Key(_some(_cpp("Process()")), "Its calls, one a line. Default: Init(<tensors>, &tilingData), Process()."),
    "code": Key(_cpp("Run(x, y);", may_be_blank=False), "C++ to run in place of a kernel object."),
    "dispatch": Key(ListOf(_RULE, least=1), "Nested rules."),
    "empty": Key(Scalar("the host never asks for it", language=None), "The reason why nothing runs."),
}

_TILING = Record(
    "fields: {size: int64 = x.size}",
    {
        "struct": Key(_STRUCT, "The struct's name. Default: <Op>TilingData."),
        "fields": Key(
            Record("size: int64", others=Scalar("int64 = x.size"), most=limits.NAMED_ITEMS),
            "TYPE, or TYPE = host expression.",
        ),
        "file": Key(_path("my_op_tiling_data.h", _HEADER), "Where under op_kernel/ to generate `fields`."),
        "header": Key(_path("my_op_tiling_data.h", scalars.borrowed_header), "Your own header with the struct."),
        "style": Key(
            Word(Vocabulary.of("tiling style", ["host_macros", "manual"])),
            "host_macros: the older GET_TILING_DATA form. manual: your C++ registers and fetches the data.",
        ),
        "blocks": Key(Scalar("soc.cores"), "Host expression: the number of cores to launch."),
        "workspace": Key(Scalar("0"), "Host expression: the operator's own workspace, in bytes."),
    },
)

INSTANCE = Record(
    "{T: float32, tile: [64, 64]}",
    {
        "tile": Key(_TILE, "Rows and columns of the tile.", required=True),
        "valid": Key(_TILE, "Rows and columns that hold data. Default: the whole tile."),
    },
    others=_VALUE,
)

_CASE = Record(
    "shapes: {x: [2, 3]}",
    {
        "shapes": Key(Record("x: [2, 3]", others=Raw("[2, 3]")), "Shapes of drawn inputs; null is an absent one."),
        "inputs": Key(Record("x: [1, 2]", others=Raw("[1, 2]")), "Literal inputs."),
        "attrs": Key(Record("axis: 1", others=Raw("1")), "Attributes, and parameters that have no `choose`."),
        "dtypes": Key(Either(Record("T: float16", others=_DTYPES), _DTYPES), "Run only in these dtypes."),
        "expect": Key(Record("y: [2, 4]", others=Raw("[2, 4]")), "Expected outputs."),
        "ranges": Key(_RANGES, "Overrides the spec's `ranges`."),
    },
)

SPEC = Record(
    "op: MyOp",
    {
        "op": Key(
            Scalar("MyOp", scalars.op_type, {"type": ["string", "boolean"], "pattern": f"^{scalars.OP_TYPE}$"}),
            "The operator type, as in AddV2.",
            required=True,
        ),
        "name": Key(_name("my_op"), "Stem of the files and name of the entry function. Default: `op` in snake case."),
        "doc": Key(
            Scalar("What it does.", language=None, may_be_blank=True, longest=limits.FILE_BYTES),
            "Text for the file comments.",
        ),
        "socs": Key(_SOCS, "The chips to build for. Default: ascend910b and ascend950."),
        "backend": Key(Word(Vocabulary.of("backend", get_args(Backend))), "Default: ascendc."),
        "dtypes": Key(
            Either(_DTYPE_GROUP, ListOf(_DTYPE_GROUP, least=1, limit=limits.COMBINATIONS)),
            "Variable to dtypes, or a list of groups.",
        ),
        "inputs": Key(_TENSORS, "Name to [optional|list] [strided] DTYPE[SHAPE], in order.", required=True),
        "outputs": Key(_TENSORS, "Name to [optional|list] [strided] DTYPE[SHAPE], in order.", required=True),
        "attrs": Key(
            Record("eps: float = 1e-6", others=Scalar("float = 1e-6", language=None)),
            "Name to TYPE or TYPE = DEFAULT, in order.",
        ),
        "require": Key(_some(_CONDITION), "Host expressions that must hold."),
        "params": Key(Record("MODE: {values: [0, 1]}", others=_PARAM), "Template parameters, in key order."),
        "select": Key(ListOf(GROUP, least=1), "Groups of parameter values that are built. Default: all."),
        "compute": Key(Scalar("y = x + 1", longest=limits.FILE_BYTES), "The formula, in NumPy."),
        "entry": Key(_ENTRY, "The entry point of a hand-written kernel."),
        "dispatch": Key(ListOf(_RULE, least=1), "Rules that pick a hand-written kernel, tried in order."),
        "tiling": Key(_TILING, "The tiling data of a hand-written kernel."),
        "sources": Key(_path("my_op", scalars.local_path, None), "The folder of hand-written op_kernel/ and op_host/."),
        "definition": Key(DEFINITION, "What the op definition says beyond the signature."),
        "build": Key(BUILD, "What CMakeLists.txt says."),
        "binaries": Key(BINARIES, "The files in op_host/config/, for some chips each."),
        "entries": Key(ENTRIES, "The specs of all the operator's entry points. The first names their folder."),
        "origin": Key(_path("../math/add", scalars.local_path, None), "The folder that the spec was imported from."),
        "keep": Key(_some(_path("CMakeLists.txt", scalars.relative_path)), "Files that `gen` must not write."),
        "instances": Key(ListOf(INSTANCE, least=1), "PTO only: one for each explicit instantiation."),
        "cases": Key(ListOf(_CASE), "Test cases."),
        "ranges": Key(_RANGES, "Input to [low, high], or to a mapping that says more, for drawn values."),
        "waive": Key(_some(Scalar("hazard", language=None)), "Rules of the CPU model that the kernel may break."),
        "reference": Key(_path("ref.py:my_op", scalars.function_reference, None), "An independent answer."),
        "tolerance": Key(
            Record("float16: 1e-3", others=Scalar("1e-3", scalars.tolerance)),
            "Dtype to the threshold on relative error; for integers, the absolute error.",
        ),
    },
)


def json_schema() -> Schema:
    definitions: dict[str, Schema] = {}
    body = SPEC.schema(definitions)
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "ascendgen operator spec"}
    return {**head, **body, "definitions": definitions}
