"""Builds an operator's host files, runs them on calls, and checks what they decide."""

from __future__ import annotations

import functools
import re
import signal
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ascendgen.base.cann import FORMATS
from ascendgen.base.dtypes import DTYPES
from ascendgen.base.errors import CallError, Error, Finding, KernelError, Position
from ascendgen.sim import libraries
from ascendgen.sim.build import Binary, Unit, build, own_digest, own_units
from ascendgen.sim.chips import CHIPS, MAX_BLOCKS, Chip
from ascendgen.sim.definition import Definition
from ascendgen.sim.diagnostics import explain_build, locate_stack
from ascendgen.sim.model import Operand, Operands, Plan, Request
from ascendgen.sim.results import TimeLimitError
from ascendgen.sim.tree import Tree
from ascendgen.sim.wire import Answer, Word, ask
from ascendgen.spec.model import Attr, Tensor
from ascendgen.variants import Table, Variant
from ascendgen.variants.keys import FAILURE_KEY, decode, describe

_SECONDS = 120  # the harness limits each call's CPU time; this is for one that sleeps
_HEADERS = ("host/**/*.h", "runtime/floats.h")
_TOOLKIT_HEADER = re.compile(
    r'#\s*include\s*["<]((?:adv_api|base|exe_graph|graph|lib|nlohmann|opdev|aclnn_kernels|platform|register|runtime|tiling)'
    r'/[\w/]+\.h(?:pp)?)[">]'
)
_INCLUDES = tuple(f"-I{folder}" for folder in libraries.HOST_FOLDERS)
_TRAPS = ("-fsanitize=signed-integer-overflow,integer-divide-by-zero", "-fsanitize-undefined-trap-on-error")
_PACKING = {"int": "q", "float": "f", "bool": "?"}
_SIGNALS: Mapping[int, str] = {
    signal.SIGILL: "overflowed a signed integer or divided by zero",
    signal.SIGTRAP: "overflowed a signed integer or divided by zero",
    signal.SIGFPE: "divided by zero",
    signal.SIGPROF: "did not finish within its time limit",
}


class Host:
    """The host side as it is built for one family of chips."""

    def __init__(self, table: Table, tree: Tree, chip: Chip) -> None:
        self._spec = table.spec
        self._tree = tree
        self._variants = {variant.key: variant for variant in table.variants}
        paths = [path for path in sorted(tree.files, key=tree.is_hand_written) if _is_built(tree, path, chip)]
        self._paths = (*paths, *_library_sources(tree, paths))
        self.binary = self._binary(_TRAPS)

    @functools.cached_property
    def definition(self) -> Definition:
        answer = ask([build(self.binary), "describe"], [], _SECONDS)
        if answer.status != 0:
            raise self._error(None, "the host files crash or hang as they are loaded", " ".join(answer.printed()))
        return Definition(self._tree, answer)

    def plan(self, requests: Sequence[Request]) -> list[Plan | Error]:
        words = [len(requests), *(word for request in requests for word in self._spell(request))]
        answers = list(_split(ask([build(self.binary)], words, _SECONDS)))
        results: list[Plan | Error] = []
        for request, answer in zip(requests, answers, strict=False):
            try:
                self.definition.check(request)
                results.append(self._read(request, answer))
            except Error as error:
                results.append(error)
        if results and isinstance(results[-1], TimeLimitError):  # the harness has stopped there
            raise results[-1]
        if len(results) < len(requests):
            raise self._error(None, "the host code did not finish within its time limit")
        return results

    def time(self, request: Request) -> float:
        """Microseconds for one tiling call."""
        answer = ask([build(self._binary(("-O2",))), "time"], [1, *self._spell(request)], _SECONDS)
        if not (nanoseconds := answer.last("nanoseconds")):
            raise self._error(None, "the host code fails when it is built with optimisation and called repeatedly")
        return float(nanoseconds[0]) / 1000

    def _binary(self, flags: Sequence[str]) -> Binary:
        harness = own_units("harness/host_main.cpp", ("-Ihost",), (*_HEADERS, "harness/*.h"))
        units = [self._unit(path, flags) for path in self._paths]
        return Binary((*harness, *units), functools.partial(explain_build, self._tree))

    def _unit(self, path: str, code_flags: Sequence[str]) -> Unit:
        flags = ["-w", "-g1", *code_flags, "-Iop_host", "-I.", *_INCLUDES, *self._tree.search_flags]
        if self._tree.is_hand_written(path):
            flags += ["-include", "ascendgen/usual_std.h", "-idiraftertoolkit"]
            for header in _TOOLKIT_HEADER.findall(self._tree.text_of(self._tree.reached_from(path))):
                self._tree.add(f"toolkit/{header}", "#include <ascendgen/whole_api.h>\n")
        return Unit(path, tuple(flags), self._tree.digest_of(path) + own_digest(*_HEADERS), self._tree.folder)

    def _spell(self, request: Request) -> Iterator[Word]:
        chip = CHIPS[request.soc]
        yield from (self._spec.op, chip.arch, chip.cores, chip.ub_bytes)
        for tensors, operands in ((self._spec.inputs, request.inputs), (self._spec.outputs, request.outputs)):
            yield len(tensors)
            for tensor in tensors.values():
                yield from _spell_tensor(tensor, operands[tensor.name], tensor.format_in(request.combination))
        yield len(self._spec.attrs)
        for attr in self._spec.attrs.values():
            yield from _spell_attr(attr, request.attrs[attr.name])

    def _read(self, request: Request, answer: Answer) -> Plan:
        places = {subject: self._tree.position(path, line) for subject, path, line in answer.all("place")}
        if answer.status:
            stack = locate_stack(self._tree, build(self.binary), answer.last("stack") or ())
            what = _SIGNALS.get(answer.status, f"crashed ({signal.strsignal(answer.status)})")
            position = stack or places.get("tiling") or places.get("shape inference")
            error = self._error(position, f"the host code {what}", " ".join(answer.printed()[-2:]))
            raise TimeLimitError(error.findings) if answer.status == signal.SIGPROF else error
        if request.unshaped and "shape inference" not in places and answer.last("output"):
            name = min(request.unshaped)
            hint = "declare its shape, or put a file with IMPL_OP_INFERSHAPE in op_host/ under `sources`"
            raise self._error(self._spec.outputs[name].position, f"nothing gives `{name}` a shape", hint)
        if refused := answer.last("refused"):
            reasons = [message for _, _, message in answer.all("log")] + answer.printed()
            raise CallError(f"the host's {refused[0]} refused the call" + (f": {reasons[0]}" if reasons else ""))
        if not (tiling := answer.last("tiling")):
            hint = "give `tiling` values and `blocks`, or put a file with IMPL_OP_OPTILING in op_host/ under `sources`"
            raise self._error(self._spec.position("tiling"), f"no tiling function ran for {self._spec.op}", hint)

        key, blocks, workspace, schedule_mode, declared_ub_bytes, signature, data = tiling
        outputs = self._read_outputs(request, answer.all("output"), places)
        key_position = places.get("key") or places["tiling"]
        variant = self._read_key(key, answer.all("encoded"), key_position)
        if not 0 < blocks <= MAX_BLOCKS:
            hint = f"a launch takes 1 to {MAX_BLOCKS} blocks; set one block even where there is no work"
            raise self._error(places.get("blocks") or places["tiling"], f"the host asks for {blocks} blocks", hint)
        name = "".join(re.findall(r"\bT = ([^;\]]+)", signature))
        tiling_data, is_batch = bytes.fromhex(data), schedule_mode == 1
        return Plan(variant, outputs, blocks, workspace, tiling_data, name, is_batch, key_position, declared_ub_bytes)

    def _read_outputs(
        self, request: Request, inferred: list[list[int]], places: Mapping[str, Position | None]
    ) -> Operands:
        outputs: dict[str, tuple[Operand, ...]] = {}
        remaining = iter(inferred)
        for name in self._spec.outputs:
            outputs[name] = ()
            for declared, (number, *extents) in zip(request.outputs[name], remaining, strict=False):
                found = declared._replace(shape=tuple(extents))
                if number != declared.dtype.number:
                    dtype = next((dtype for dtype in DTYPES.values() if dtype.number == number), number)
                    message = f"dtype inference makes `{name}` {dtype}, but the spec has {declared.dtype}"
                    raise self._error(places["dtype inference"], message)
                if min(extents, default=0) < 0 or (found.shape != declared.shape and name not in request.unshaped):
                    wanted = "" if name in request.unshaped else f", but the spec gives {list(declared.shape)}"
                    raise self._error(places["shape inference"], f"shape inference makes `{name}` {extents}{wanted}")
                outputs[name] += (found,)
        return outputs

    def _read_key(self, key: int, encodings: list[list[int]], position: Position | None) -> Variant:
        if key == FAILURE_KEY:
            message = "the host sets the failure key: it gave GET_TPL_TILING_KEY a value that is not declared"
            raise self._error(position, message, "pass the parameter's value, not its position")
        if key not in self._variants:
            params = decode(self._spec, key)
            meaning = f" ({describe(self._spec, params)})" if params else ""
            hint = "the launch would fail on a chip; declare it under `params` and `select`, or mend the host"
            raise self._error(position, f"the host sets the tiling key {key}{meaning}, which is not built", hint)
        variant = self._variants[key]
        given = [arguments for encoded, *arguments in encodings if encoded == key]
        if given and list(variant.params.values()) not in given:
            message = f"the host makes key {key} from {given[-1]}, but it holds {describe(self._spec, variant.params)}"
            raise self._error(position, message, "give GET_TPL_TILING_KEY one value for each parameter, in their order")
        return variant

    def _error(self, position: Position | None, message: str, hint: str = "") -> KernelError:
        return KernelError([Finding(position or self._spec.position("sources"), message, hint)])


def _is_built(tree: Tree, path: str, chip: Chip) -> bool:
    top, *folders, name = path.split("/") if "/" in path else ("", path)
    if top == "op_graph":
        return name.endswith("_graph_infer.cpp") and not tree.is_hand_written(path)
    if top == "..":  # a neighbour's source is there because the operator needs it
        top, folders = "op_host", folders[folders.index("op_host") + 1 :] if "op_host" in folders else ["op_kernel"]
    return top == "op_host" and name.endswith(".cpp") and set(folders) <= {"op_tiling", *chip.folders}


def _library_sources(tree: Tree, users: Sequence[str]) -> list[str]:
    """Those whose headers the users reach, or each other."""
    unused = {Path(path).stem: path for path in tree.files if re.fullmatch(rf"{libraries.FOLDER}/.*\.cpp", path)}
    used = list(users)
    for user in used if unused else ():
        headers = [Path(path).stem for path in tree.reached_from(user) if path.startswith(libraries.FOLDER)]
        used += [unused.pop(stem) for stem in headers if stem in unused]
    return used[len(users) :]


def _split(answer: Answer) -> Iterator[Answer]:
    """One answer for each call, with the signal that ended it as its status."""
    start = 0
    for index, record in enumerate(answer.records):
        if record[0] == "end":
            yield Answer(answer.records[start:index], record[1])
            start = index + 1


def _spell_tensor(tensor: Tensor, operands: Sequence[Operand], format_name: str) -> Iterator[Word]:
    yield len(operands)
    for operand in operands:
        yield from (operand.dtype.number, FORMATS[format_name], len(operand.shape), *operand.shape)
        yield operand.data.tobytes() if tensor.value_depend and operand.data is not None else b""
        yield from (0,) if operand.strides is None else (1, *(stride % 2**64 for stride in operand.strides))


def _spell_attr(attr: Attr, value: Any) -> Iterator[Word]:
    item_type, depth = attr.type.partition("[")[0], attr.type.count("[")

    def pack(items: Sequence[Any]) -> bytes:
        if item_type == "str":
            return b"\0".join(item.encode() for item in items)
        return struct.pack(f"{len(items)}{_PACKING[item_type]}", *items)

    yield depth
    if depth == 0:
        yield pack([value])
    elif depth == 1:
        yield from (len(value), pack(value))
    else:
        yield len(value)
        for row in value:
            yield from (len(row), pack(row))
