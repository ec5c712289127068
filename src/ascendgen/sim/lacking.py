"""Whether an error of the compiler or the linker is a gap of the model, or a fault of the operator.

The model has only part of the vendor's API, and no list of the rest. So a complaint about something that the operator
does not define is the model's, unless it looks like a slip in one of the operator's own names.
"""

from __future__ import annotations

import difflib
import functools
import posixpath
import re

from ascendgen.sim.build import CPP
from ascendgen.sim.tree import Tree

LIBRARY_HINT = "the CPU model lacks this header; if it is in a library that you have, name that folder with -I"

_MISSING_HEADER = re.compile(r"([^\s']+): No such file|'([^']+)' file not found")
# What the model says on purpose, as the device compiler would.
_REFUSED = re.compile(r"static.assert|deleted (function|operator)|is unavailable|declared with attribute|^\[[\w-]+\]")
_UNKNOWN_NAME = re.compile(
    r"is not a member of|has no member named|was not declared|has not been declared|does not name a|is not a template|"
    r"there are no arguments to|no member named|undeclared identifier|unknown type name|no (template|type) named|"
    r"is not a namespace-name|has no non-static data member|undefined reference to"
)
_OTHER_FORM = re.compile(
    r"no matching (member )?(function|constructor)|no match for|template arguments|too (many|few|much) |is ambiguous|"
    r"incomplete type|is private|is protected|could not convert|type/value mismatch"
)
_DEFINED = re.compile(
    r"\b(?:class|struct|enum|union|namespace|using|typename|define)\s+(?!namespace\b)(\w+)(?!\w|\s*::)"
    r"|\b(?!return\b|else\b|case\b|using\b|namespace\b)\w+(?:<[^;(){}]*>)?[ \t*&]+"
    r"(?:\w+(?:<[^;(){}]*>)?::)?(\w+)\s*[(=;,{\[)]"
)
_ENUMERATORS = re.compile(r"\benum\b[^;{]*\{([^}]*)\}")
_VENDOR_SCOPES = {
    "AscendC",
    "npusim",
    "gert",
    "ge",
    "fe",
    "ops",
    "Ops",
    "platform_ascendc",
    "pto",
    "matmul_tiling",
    "nlohmann",
}


def missing_header(message: str) -> str | None:
    header = _MISSING_HEADER.search(message)
    return header and posixpath.normpath(header[1] or header[2])


def is_lacking(tree: Tree, message: str, line: str, notes: str, is_in_model: bool) -> bool:
    """`line` is the operator's line that led to the error, and `notes` what the compiler added to it."""
    if "not modelled" in message:
        return True
    if header := missing_header(message):
        return not _is_own_header(tree, header)
    if _REFUSED.search(message) or "conflicting types" in notes:
        return False
    own = _defined_in(tree.text_of(tree.files))
    quoted = re.findall(r"['`]([^']+)'", re.split(r"; did you mean| \[-f", message)[0])
    if _UNKNOWN_NAME.search(message) and quoted:
        return _is_vendor_name(quoted, own, line, is_member="member" in message or " in namespace" in message)
    if _OTHER_FORM.search(message):
        subject = re.match(r"(?:const |class |struct |auto |void )*([\w:]+)", quoted[0] if quoted else "")
        name = subject[1].partition("::")[0] if subject else ""
        is_vendor_form = name in _VENDOR_SCOPES or (name not in own and name in _model_names())
        return is_vendor_form or (not quoted and str(CPP) in notes)
    # A qualifier that the model does not know turns into an error of syntax.
    return is_in_model or any(
        word not in own and word not in _model_words() for word in re.findall(r"\b__\w+__\b", line)
    )


def _is_own_header(tree: Tree, header: str) -> bool:
    """One that is named after the operator, is nearly the name of one of its files, or is named by the spec."""
    name = posixpath.basename(header)
    files = [posixpath.basename(path) for path in tree.files if not path.startswith("..")]
    if name.startswith(tree.spec.name) or difflib.get_close_matches(name, files, cutoff=0.85):
        return True
    return name == header and name in (posixpath.basename(each) for each in tree.spec.entry.includes)


def _is_vendor_name(quoted: list[str], own: set[str], line: str, is_member: bool) -> bool:
    scopes = {scope for each in quoted for scope in re.findall(r"^(?:const |class |struct )*(\w+)(?=::|$)", each)}
    if scopes & _VENDOR_SCOPES or (is_member and "std" in scopes):  # the toolkit's headers bring in much of `std`
        return True
    if is_member:
        return False
    name = re.split(r"[(<]", quoted[0])[0].rpartition("::")[2]
    if difflib.get_close_matches(name, own, cutoff=0.85):
        return False
    is_variable = name[:1].islower() and not re.search(rf"\b{re.escape(name)}\s*(\(|<|::|[\s*&]\w)", line)
    return not is_variable or name.startswith("g_") or name.endswith("_t")


def _defined_in(code: str) -> set[str]:
    enumerators = re.findall(r"(?:^|,)\s*(\w+)", ",".join(_ENUMERATORS.findall(code)))
    return {first or second for first, second in _DEFINED.findall(code)}.union(enumerators)


@functools.cache
def _model_text() -> str:
    headers = (path for pattern in ("include/**/*.h", "host/**/*.h", "pto/**/*.hpp") for path in CPP.glob(pattern))
    return "\n".join(path.read_text("utf-8") for path in headers)


@functools.cache
def _model_words() -> set[str]:
    return {*re.findall(r"\w+", _model_text()), "__attribute__", "__restrict__", "__FILE__", "__LINE__", "__func__"}


def _model_names() -> set[str]:
    return {word for word in _model_words() if word[0].isupper()}
