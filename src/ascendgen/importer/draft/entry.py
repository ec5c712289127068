"""The whole spec of one entry point."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.cann import ALL_SOCS, SOCS
from ascendgen.base.errors import Finding, Position
from ascendgen.importer.cases import bound_tensors, build_macros, compatible, entry_scope, keys_of, required_values
from ascendgen.importer.cpp.files import words
from ascendgen.importer.cpp.syntax import Function
from ascendgen.importer.cpp.terms import KEY
from ascendgen.importer.definition import Unreadable
from ascendgen.importer.draft import keys
from ascendgen.importer.draft.conditions import Speller
from ascendgen.importer.draft.document import Document, strings, without_comments
from ascendgen.importer.draft.excerpts import Excerpts
from ascendgen.importer.draft.layout import Layout
from ascendgen.importer.draft.rules import Block, RuleReader, Setting
from ascendgen.importer.draft.signature import Signature
from ascendgen.importer.draft.tiling import MANUAL, TILING_DATA, Prologue, struct_fields
from ascendgen.importer.folder import EntryFile, View
from ascendgen.importer.key_header import KeyHeader
from ascendgen.spec.model import Param
from ascendgen.spec.names import is_local_name

_ADDRESS_TYPES = ("GM_ADDR", "uint8_t*")
_KEY_TEST = "TILING_KEY_IS"


class Caution(NamedTuple):
    """What a draft leaves alone, each with the reason, after a bolder one turned out not to be a valid spec."""

    dtypes: str = ""  # no `datatype` parameter becomes a dtype variable
    dispatch: str = ""  # the body stays `code`
    header: str = ""  # the key header is borrowed, and values are numbers


class Subject:
    """An entry that all its builds see alike, as one spec needs."""

    def __init__(self, entry: EntryFile) -> None:
        self.entry = entry
        self.definition = entry.operator.definition
        named = sorted(
            (build for build in entry.builds if build.column.soc in ALL_SOCS),
            key=lambda build: build.column.soc not in SOCS,
        )
        if not named:
            message = f"this entry is built only for {', '.join(entry.socs)}, which a spec cannot name"
            raise Unreadable(entry.builds[0].view.position, message)
        self.view = view = next((build.view for build in named if build.view.header), named[0].view)
        # Where `#if` chooses between two whole functions, the spec describes one and carries the other as C++.
        others = [build.view for build in entry.builds if build.view.position != view.position]
        is_apart = all(
            other.written and view.written and other.written.body.end_byte != view.written.body.end_byte
            for other in others
        )
        self.twin = others[0].position if others and is_apart else None
        self.builds = [build for build in entry.builds if not self.twin or build.view not in others]
        self.views = list(dict.fromkeys(build.view for build in self.builds))
        ours = [build.view for build in named if build in self.builds]
        if view.written is None or view.entry is None:
            raise Unreadable(view.position, "a macro writes this entry", "write out its signature")
        self.written: Function = view.written
        self.function: Function = view.entry
        self.headers = [each.header for each in dict.fromkeys(ours) if each.header]
        self.keys = {
            key.number for each in dict.fromkeys(ours) if each.header or each.tested_keys for key in keys_of(each)
        }
        self._check_alike()
        self._check_arguments()

    def _check_alike(self) -> None:
        def outline(view: View) -> object:
            header = view.header and (
                view.header.file,
                [(p.name, p.kind, p.bits, p.numbers) for p in view.header.params],
            )
            return view.entry and (view.position, view.entry.template_parameters, view.entry.parameters, header)

        for other in self.views:
            if outline(other) != outline(self.view):
                message = "`#if` gives this entry another signature or key for some chips or dtypes"
                raise Unreadable(other.position, message, "give each its own file")

    def _check_arguments(self) -> None:
        parameters, tensors = self.function.parameters, len(self.definition.tensors())
        for parameter in parameters:
            if not parameter.name or not parameter.type.replace(" ", "").endswith(_ADDRESS_TYPES):
                raise Unreadable(self.view.position, f"the argument `{parameter.type} {parameter.name}` is no GM_ADDR")
        if len(parameters) - tensors not in (2, 3):
            message = f"the entry takes {len(parameters)} arguments, and its definition has {tensors} tensors"
            raise Unreadable(self.view.position, message, "take each tensor, the workspace and the tiling data")


class Draft:
    def __init__(self, subject: Subject, caution: Caution) -> None:
        self.notes: list[Finding] = []
        self._subject = subject
        self._caution = caution
        self._entry, self._view = subject.entry, subject.view
        self._layout = Layout(subject.view, subject.written, subject.twin)
        self._excerpts = Excerpts(subject.entry.source)
        self._key_options: Document = {}
        self._params: dict[str, Param] = {}  # by the key header's names
        self._tied: dict[int, str] = {}
        if subject.headers:
            self._read_template(subject.headers[0])
        elif any(view.tested_keys for view in subject.views) and _KEY_TEST in self._entry.source.words:
            self._read_tested_keys()
        taken = self._entry.source.words | self._view.unit.macros.keys() | {p.name for p in self._params.values()}
        self._signature = Signature(
            subject.definition, [build.column for build in self._entry.builds], taken, self._tied
        )
        self.document = self._document()

    def _note(self, message: str, position: Position | None = None) -> None:
        self.notes.append(Finding(position or self._view.position, message, severity="note"))

    def _read_template(self, header: KeyHeader) -> None:
        subject, unit = self._subject, self._view.unit
        if reason := self._caution.header or keys.why_borrowed(self._entry, subject.headers):
            if header.file is self._entry.source:
                raise Unreadable(header.params[0].position, "the entry declares its own keys", "move them to a header")
            self._note(f"the key header is used as it is, not generated: {reason}", header.params[0].position)
            self._key_options["key_header"] = {"use": keys.borrowed_path(self._entry, header, unit)}
            own = (
                []
                if self._caution.header
                else keys.liftable_defines(header.file, unit, header.params, keys.inside_guard(header.file))
            )
            named = {param.name for param, _ in own}
        else:
            stated_header, named, written_out = keys.own_header(self._entry, header, unit)
            if written_out:
                self._note(
                    f"the spec lists the values of {', '.join(written_out)}, and no longer follows changes to them",
                    header.params[0].position,
                )
            if stated_header != f"{subject.function.name}_tiling_key.h":
                self._key_options["key_header"] = stated_header
        places, tensors = bound_tensors(subject.definition, header), subject.definition.tensors()
        for param, parameter in zip(header.params, subject.function.template_parameters, strict=True):
            if parameter.default:
                self._note(f"the default of `{parameter.name}` is left out: the build passes every template argument")
            stated = (param if param.name in named else keys.without_names(param))._replace(
                name=parameter.name, ctype=parameter.type
            )
            place = places.get(param.name)
            if place is not None and self._is_dtype_of(param, place):
                self._tied[place] = parameter.name
                stated = stated._replace(of=parameter.name)
            elif place is not None:
                stated = stated._replace(tensor=tensors[place].name)
            self._params[param.name] = stated

    def _is_dtype_of(self, param: Param, place: int) -> bool:
        accepted = {build.column.dtypes[place] for build in self._entry.builds if build.column.soc in ALL_SOCS}
        return param.kind == "datatype" and not self._caution.dtypes and accepted == {v.dtype for v in param.values}

    def _read_tested_keys(self) -> None:
        views = [build.view for build in self._subject.builds if build.column.soc in ALL_SOCS]
        values = {key.number: key for view in dict.fromkeys(views) for key in view.tested_keys}
        taken = self._entry.source.words | {tensor.name for tensor in self._subject.definition.tensors()}
        name = next(name for name in ("key", "tilingKey", "TILING_KEY", "KEY_OF_ENTRY") if name not in taken)
        param = Param(name, "key", tuple(values.values()), ctype="uint64_t")
        source, unit = self._entry.source, self._view.unit
        defines = (
            []
            if self._caution.header
            else dict(keys.liftable_defines(source, unit, [param], self._layout.head)).get(param, [])
        )
        early = {define.argument.split()[0] for define in defines if define.span.start < self._layout.includes.end}
        if any(not early.isdisjoint(file.words) for file in unit.chunks if file is not source):
            defines = []  # a header reads them, and generated macros come after the includes
        self._excerpts.cuts += [define.span for define in defines]
        if values:
            self._params[KEY.name] = param if defines else keys.without_names(param)

    def _document(self) -> Document:
        subject, function = self._subject, self._subject.function
        prologue = Prologue(self._excerpts, Block.of(subject.written.body))
        kernel_type = prologue.take_kernel_type()
        tiling = self._tiling(prologue)
        body = self._body(prologue.body)
        rules = [body] if "dispatch" not in body else body.pop("dispatch")
        entry = self._naming() | self._key_options
        if any(map(keys.value_names, self._params.values())):
            entry["macros"] = True
        entry |= self._layout.document(self._excerpts) | kernel_type | ({} if rules == [body] else body)
        self._place_key_header(entry.get("includes", []))
        document: Document = {"op": subject.definition.op}
        if function.name != self._entry.operator.name:
            document["name"] = function.name
        document |= self._signature.document([param.name for param in self._params.values()])
        if self._params:
            document["params"] = {param.name: keys.param_document(param) for param in self._params.values()}
        if subject.headers:
            tied = [name for name, param in self._params.items() if param.of]
            groups = keys.merged_groups(subject.headers, tied)
            is_borrowed = isinstance(header := entry.get("key_header"), dict) and "use" in header
            if is_borrowed and len({group.kernel_type is None for group in groups}) > 1 and not kernel_type:
                self._note("only some builds give their keys a kernel type, so `select` leaves that to the key header")
                groups = [group._replace(kernel_type=None) for group in groups]
            document |= keys.select_document(self._params, groups)
        self.notes += [*self._layout.notes, *self._signature.notes]
        return document | {"tiling": tiling, "entry": entry, "dispatch": rules}

    def _place_key_header(self, includes: list[str]) -> None:
        """A generated entry includes it first unless it is listed, and its macros would then reach earlier headers."""
        unit, header = self._view.unit, self._view.header
        if header and header.file.path.is_relative_to(self._entry.operator.kernel_folder):
            path = Path(os.path.relpath(header.file.path, self._entry.source.path.parent)).as_posix()
            through = unit.reached_by.get(header.file)
            if through in includes and path not in includes and unit.redefines_earlier_words(header.file):
                includes.insert(includes.index(through) + 1, path)

    def _naming(self) -> Document:
        function = self._subject.function
        naming: Document = (
            {} if self._entry.relative_path == f"{function.name}.cpp" else {"file": self._entry.relative_path}
        )
        arguments = [parameter.name for parameter in function.parameters]
        tensors = [tensor.name for tensor in self._subject.definition.tensors()]
        if arguments[len(tensors) :] == ["workspace", "tiling"] and all(map(is_local_name, arguments[:-2])):
            arguments = arguments[: len(tensors)]
        return naming if arguments == tensors else naming | {"args": arguments}

    def _tiling(self, prologue: Prologue) -> Document:
        if any(group.tiling_struct for header in self._subject.headers for group in header.groups):
            return MANUAL
        tiling = prologue.take_tiling(self._subject.function.parameters[-1].name)
        if "struct" in tiling and not self._caution.header:
            fields = struct_fields(self._entry, self._view, tiling["struct"], self.notes)
            defaults = (f"{self._subject.definition.op}TilingData", f"{self._subject.function.name}_tiling_data.h")
            return {key: value for key, value in (tiling | fields).items() if not (fields and value in defaults)}
        return tiling

    def _speller(self) -> Speller:
        names = {KEY.name if param.kind == "key" else param.name: param.name for param in self._params.values()}
        values = {
            variable: keys.value_names(param) for variable, param in zip(names, self._params.values(), strict=True)
        }
        if KEY.name not in names:  # generated code tests the key first, and would leave out dtypes of other chips
            tensors = zip(self._subject.definition.macro_suffixes, self._signature.dtypes, strict=True)
            names |= {f"DTYPE_{suffix}": dtype for suffix, dtype in tensors if self._signature.is_variable(dtype)}
        return Speller(names, values)

    def _settings(self) -> list[Setting]:
        definition, mentioned = self._subject.definition, self._entry.source.words
        keyed = {view: keys_of(view) for view in self._subject.views}
        tests_dtypes = any(word.startswith(("DTYPE_", "ORIG_DTYPE_")) for file in keyed for word in mentioned)
        found: dict[object, Setting] = {}
        for build in self._subject.builds:
            macros = build_macros(definition, build.column) if tests_dtypes else {}
            macros = {name: value for name, value in macros.items() if not mentioned.isdisjoint((name, f"ORIG_{name}"))}
            required, is_proved = required_values(definition, build), build.column.soc in ALL_SOCS
            situation = (build.view, is_proved, *macros.values(), *required.values())
            if (situation, None) not in found:
                for key in compatible(keyed[build.view], required):
                    found[situation, key.number] = Setting({**macros, **key.values}, is_proved)
        return list(found.values())

    def _body(self, body: Block) -> Document:
        """The rule for the whole body. It must read the same under the macros of every build."""
        arguments = [parameter.name for parameter in self._subject.function.parameters]
        tensors = arguments[: len(self._subject.definition.tensors())]
        default_calls = (f"Init({', '.join([*tensors, f'&{TILING_DATA}'])})", "Process()")
        settings, speller = self._settings(), self._speller()

        def reader() -> RuleReader:
            return RuleReader(Excerpts(self._entry.source, self._excerpts.cuts), speller, default_calls)

        reason = self._caution.dispatch
        if not reason:
            first = reader()
            rule = first.read(body, entry_scope(self._view), settings, set(arguments))
            others = [
                reader().read(Block.of(view.written.body), entry_scope(view), settings, set(arguments))
                for view in self._subject.views
                if view.written and view is not self._view
            ]
            reason = self._why_not(rule, others)
        if reason:
            first = reader()
            rule = first.as_code(body, reason)
        self.notes += first.notes
        return rule

    def _why_not(self, rule: Document, others: Sequence[Document]) -> str:
        if any(without_comments(other) != without_comments(rule) for other in others):
            return "`#if` makes its branches differ from build to build"
        leftover = [*strings(rule), self._excerpts.code(self._layout.head)]
        if KEY.name in self._params and "dispatch" in rule and _KEY_TEST in words(" ".join(leftover)):
            return f"it has other {_KEY_TEST} tests than its last branches"
        return ""
