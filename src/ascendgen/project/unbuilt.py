"""What keeps a signature that a spec lists from being built: a definition, a key header or a list of binaries that is
the user's, or a dispatch that has no kernel for it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.dtypes import DTYPES, DType
from ascendgen.base.errors import Finding, FindingsError, Position, SetupError
from ascendgen.emit.binaries import binaries_path, binary_files
from ascendgen.emit.renderer import NOTICE, Renderer
from ascendgen.importer import require_parsers
from ascendgen.importer.binaries import describe, read_binary_list
from ascendgen.importer.cpp.files import Files, SourceFile, files_below, without_comments, words
from ascendgen.importer.definition import some
from ascendgen.spec.model import Combination, Rule, Spec
from ascendgen.spec.signature import tensor_labels
from ascendgen.variants import Route, prove

_BY_CTYPE = {dtype.ctype: dtype for dtype in DTYPES.values()}
_TYPE_TEST = r"\b(?:is_same|IsSameType|IsSame|is_same_v)\s*<"


class Novelty(NamedTuple):
    """Some signatures of a spec, each with just the chips in question, and the dtypes of variables that are new."""

    combinations: Sequence[Combination]
    dtypes: Sequence[tuple[str, DType]]

    @classmethod
    def between(cls, old: Spec, new: Spec) -> Novelty:
        before = {(soc, signature(old, each)) for each in old.combinations for soc in each.socs}
        added = [
            each._replace(socs=socs)
            for each in new.combinations
            if (socs := tuple(soc for soc in each.socs if (soc, signature(new, each)) not in before))
        ]
        known = {(soc, pair) for each in old.combinations for soc in each.socs for pair in each.dtypes.items()}
        dtypes = [
            pair
            for each in added
            for pair in each.dtypes.items()
            if any(soc in old.socs and (soc, pair) not in known for soc in each.socs)
        ]
        return cls(added, list(dict.fromkeys(dtypes)))

    @property
    def socs(self) -> list[str]:
        return list(dict.fromkeys(soc for each in self.combinations for soc in each.socs))


def unbuilt(spec: Spec, novelty: Novelty, folder: Path) -> list[Finding]:
    """`folder` is where the operator is generated. Nothing is found for signatures that the build would compile."""
    if spec.backend != "ascendc" or not novelty.combinations:
        return []
    findings = [*_in_definition(spec, novelty, folder), *_in_binaries(spec, novelty, folder)]
    return [*findings, *_in_key_header(spec, novelty, folder), *missing_kernels(spec, novelty, folder)]


def own_folders(spec: Spec, folder: Path) -> list[Path]:
    """Where the user's files of an operator may be. The first that has a file has the one that counts."""
    return [each for each in dict.fromkeys((spec.sources, folder, spec.origin)) if each and each.is_dir()]


def signature(spec: Spec, combination: Combination) -> tuple[DType, ...]:
    return tuple(tensor.dtype_in(combination.dtypes) for tensor in spec.tensors)


def _lacking(spec: Spec, novelty: Novelty, soc: str, is_there: Callable[[tuple[DType, ...]], bool]) -> str:
    wanted = [signature(spec, each) for each in novelty.combinations if soc in each.socs]
    names = [tensor.name for tensor in spec.tensors]
    return some(describe(names, dtypes) for dtypes in wanted if not is_there(dtypes))


def _in_definition(spec: Spec, novelty: Novelty, folder: Path) -> Iterator[Finding]:
    path, files = f"op_host/{spec.name}_def.cpp", Files()
    folders = own_folders(spec, folder) if path in spec.keep else [spec.sources] if spec.sources else []
    hosts = [host for each in folders for host in (each / path, *sorted(each.glob("op_host/**/*.cpp")))]
    sources = (files.read(host.resolve()) for host in hosts if host.is_file())
    source = next((each for each in sources if "OP_ADD" in each.words and spec.op in each.words), None)
    hint = "add it to every tensor's lists there"
    if source is None and path in spec.keep:
        message = f"the definition is kept, and was not found as {folder / path}, so nothing added the dtype to it"
        yield Finding(spec.position("keep"), message, f"{hint}, or remove it from `keep`")
    elif source and (path in spec.keep or NOTICE not in source.text):
        try:
            yield from _in_kept_definition(spec, novelty, source, files, hint)
        except (FindingsError, SetupError) as error:
            reason = error.findings[0].message if isinstance(error, FindingsError) else str(error)
            yield Finding(source.position(), f"this definition is yours, and could not be checked: {reason}", hint)


def _in_kept_definition(spec: Spec, novelty: Novelty, source: SourceFile, files: Files, hint: str) -> Iterator[Finding]:
    require_parsers()
    from ascendgen.importer.def_reader import read_definitions

    lacking: dict[tuple[Position, str], list[str]] = {}
    for definition in (each for each in read_definitions(files, source) if each.op == spec.op):
        for soc in novelty.socs:
            listed = {column.dtypes for column in definition.columns(soc)} if soc in definition.socs else set()
            if missing := _lacking(spec, novelty, soc, listed.__contains__):
                position = definition.tensors(soc)[0].position if listed else definition.position
                lacking.setdefault((position, missing), []).append(soc)
    for (position, missing), socs in lacking.items():
        yield Finding(position, f"this definition is yours, and lacks {missing} on {', '.join(socs)}", hint)


def _in_binaries(spec: Spec, novelty: Novelty, folder: Path) -> Iterator[Finding]:
    generated = binary_files(spec, Renderer())
    for soc in novelty.socs:
        path = binaries_path(spec.name, soc)
        if path in generated and path not in spec.keep:
            if missing := _lacking(spec, novelty, soc, read_binary_list(SourceFile(folder, generated[path])).serves):
                message = f"no binary is built for {missing} on {soc}"
                yield Finding(spec.position("binaries"), message, "list it under `files`, or take it out of `without`")
            continue
        found = (
            own for each in own_folders(spec, folder) for own in (each / binaries_path(each.name, soc), each / path)
        )
        if own := next(filter(Path.is_file, found), None):
            try:
                listed = read_binary_list(Files().read(own.resolve()))
            except FindingsError as error:
                yield from error.findings
                continue
            if missing := _lacking(spec, novelty, soc, listed.serves):
                message = f"the build takes this list in place of the definition's, and it has no binary for {missing}"
                yield Finding(listed.position, message, "add one, or delete the file")


def _in_key_header(spec: Spec, novelty: Novelty, folder: Path) -> Iterator[Finding]:
    """Where the key holds the dtype, only the header that selects the keys can have it built."""
    path = f"op_kernel/{spec.entry.key_header}"
    if not spec.entry.borrows_key_header and path not in spec.keep:
        return
    own = next(filter(Path.is_file, (each / path for each in own_folders(spec, folder))), None)
    source = Files().read(own.resolve()) if own else None
    for variable, dtype in novelty.dtypes:
        for param in (each for each in spec.params.values() if each.of == variable and each.kind != "key"):
            if source is None or not any(word.endswith(f"_{dtype.cann}") for word in source.words):
                position = source.position_at(max(source.code.find("_DECL"), 0)) if source else param.position
                message = f"the key header {spec.entry.key_header} is yours, and names no key for {dtype}"
                yield Finding(position, message, f"declare and select that value of `{param.name}` there")


def missing_kernels(spec: Spec, novelty: Novelty, folder: Path) -> list[Finding]:
    """The rules of a hand-written dispatch that a new dtype reaches, and that were written for other dtypes."""
    if spec.generates_kernel:
        return []
    table = prove(spec)
    served = {signature(spec, launch.combination) for launch in table.launches() if not launch.rule.empty}
    idle = [each for each in novelty.combinations if signature(spec, each) not in served]
    if idle and served:
        names = [tensor.name for tensor in spec.tensors]
        message = f"no key runs a kernel for {some(describe(names, signature(spec, each)) for each in idle)}"
        return [Finding(spec.position("dispatch"), message, "give it a key under `params` and `select`, and a rule")]
    headers = [path for each in own_folders(spec, folder) for path in files_below(each / "op_kernel", (".h", ".hpp"))]
    sources = [source for source in map(Files().read, headers) if NOTICE not in source.text]
    in_headers = set[str]().union(*(source.words for source in sources))
    found = (
        finding
        for variable, dtype in novelty.dtypes
        for finding in _literal_rules(spec, table.routes, variable, dtype, in_headers)
    )
    return list({finding.position: finding for finding in found}.values())


def _literal_rules(
    spec: Spec, routes: Sequence[Route], variable: str, dtype: DType, in_headers: set[str]
) -> Iterator[Finding]:
    """A kernel is for any dtype if its rule passes it the variable, or if it takes the build's macro by itself."""
    labels = zip(tensor_labels(spec.inputs, spec.outputs), spec.tensors, strict=True)
    macros = {f"{orig}DTYPE_{label.upper()}" for label, t in labels if t.dtype == variable for orig in ("", "ORIG_")}
    others = set(spec.dtypes[variable]) - {dtype}
    reached: dict[Rule, tuple[Route, set[DType]]] = {}  # a route to each rule, and the dtypes that take it
    for route in routes:
        held = route.dtypes.get(variable)
        reached.setdefault(route.rule, (route, set()))[1].update([held] if held else spec.dtypes[variable])
    literal: dict[Rule, set[DType]] = {}  # the types that each is for
    fallbacks = []  # of tests of the dtype, which served only what they were written for
    is_served = takes_macro = not macros.isdisjoint(in_headers)
    for rule, (route, takers) in reached.items():
        if dtype not in takers or rule.empty:
            continue
        code = route_code(spec, route)
        named = {_BY_CTYPE[word] for word in _type_words(code) & _BY_CTYPE.keys()}
        untested = re.sub(rf"{_TYPE_TEST}[^<>]*>|^\s*#\s*(?:el)?if.*", "", code, flags=re.MULTILINE)
        moves_by_width = "itemsize" in route_conditions(route) and dtype.bits in (each.bits for each in named)
        if takers == {dtype} or dtype in named or moves_by_width or not words(untested).isdisjoint({variable, *macros}):
            is_served = True
        elif takers < {dtype, *others} and (takers - {dtype} <= named or (len(takers) == 2 and not takes_macro)):
            fallbacks.append(rule)
            literal[rule] = takers - {dtype}
        elif named & others or (named and in_headers):
            literal[rule] = named
    for rule in fallbacks or ([] if is_served else list(literal)[-1:]):
        types = literal[rule] if fallbacks else set[DType]().union(*literal.values())
        names = some(sorted(each.ctype for each in types))
        message = f"there is no kernel for {dtype}: {'this rule is' if fallbacks else 'the rules are'} for {names}"
        hint = f"add a rule for `{dtype.ctype}`, or give the kernel `{variable}`; {rules_make(spec)}"
        yield Finding(rule.position, message, hint)


def route_conditions(route: Route) -> str:
    return " ".join(branch.rule.when.text for branch in route.path if branch.rule.when)


def rules_make(spec: Spec) -> str:
    path = f"op_kernel/{spec.entry.file}"
    return f"change {path} too, which is kept" if path in spec.keep else f"`gen` then rewrites {path}"


def route_code(spec: Spec, route: Route) -> str:
    """The C++ of a route, with the entry's own functions and macros if it uses any."""
    pieces = [spec.entry.setup]
    for rule in (branch.rule for branch in route.path):
        pieces += [rule.setup, rule.kernel or "", rule.construct, rule.code or "", *(rule.calls or ())]
    code = without_comments("\n".join(pieces))
    around = without_comments(f"{spec.entry.before_includes}\n{spec.entry.before}")
    declared = set(re.findall(r"(?:#\s*define|\bvoid|\busing)\s+(\w+)", around)) - {"namespace"}
    return code if declared.isdisjoint(words(code)) else f"{code}\n{around}"


def _type_words(code: str) -> set[str]:
    """The words that stand alone as an argument or an alias, as types do, and not in a declaration or a cast."""
    return set(re.findall(r"(?<!_cast)[<,(=]\s*(?:\w+::)*(\w+)\s*(?=[>,;]|\)\s*;)", code))
