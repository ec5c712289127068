"""From the text of a scalar to its value. Each function raises Refusal."""

from __future__ import annotations

import re
from collections.abc import Callable
from posixpath import normpath

from ascendgen.base.cann import ALL_SOCS, FORMATS, KERNEL_TYPES
from ascendgen.base.dtypes import SPELLING_PREFIXES, SPELLINGS, DType
from ascendgen.spec import limits
from ascendgen.spec.forms import Refusal, Vocabulary
from ascendgen.spec.report import quoted

INTEGER = r"[-+]?(?:0[xX][0-9a-fA-F]{1,16}|[0-9][0-9_]{0,30})"
IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
OP_TYPE = r"[A-Z][A-Za-z0-9]*"
INT64_MAX = 2**63 - 1
_INTEGER = re.compile(INTEGER)
_IDENTIFIER = re.compile(IDENTIFIER)
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def is_integer(text: str) -> bool:
    return _INTEGER.fullmatch(text) is not None


def integer(text: str, low: int = -INT64_MAX - 1, high: int = INT64_MAX) -> int:
    """A leading zero does not mean octal."""
    text = text.strip()
    if not is_integer(text):
        raise Refusal(f"{quoted(text)} is not an integer of at most 64 bits", "write a whole number, such as `3`")
    number = int(text.replace("_", ""), 16 if "x" in text.lower() else 10)
    if not low <= number <= high:
        raise Refusal(f"{number} is out of range", f"write a number from {low} to {high}")
    return number


def real(text: str) -> float:
    """Takes YAML's `.inf` and C's `1.0f` too."""
    spelled = text.strip().lower().replace(".inf", "inf").replace(".nan", "nan")
    try:
        return float(spelled if spelled.endswith("inf") else spelled.removesuffix("f"))
    except ValueError:
        raise Refusal(f"{quoted(text)} is not a number", "write one such as `2`, `0.5`, `1e-6` or `inf`") from None


def boolean(text: str) -> bool:
    truth = _TRUTHS.get(text.strip().lower())
    if truth is None:
        raise Refusal(f"{quoted(text)} is not a bool", "write `true` or `false`")
    return truth


def identifier(text: str) -> str:
    text = text.strip()
    if not _IDENTIFIER.fullmatch(text):
        raise Refusal(f"{quoted(text)} is not a name", "use ASCII letters, digits and `_`, and start with a letter")
    if len(text) > limits.NAME_LENGTH:
        raise Refusal(f"this name is longer than the limit of {limits.NAME_LENGTH} characters", "shorten it")
    return text


def qualified_name(text: str) -> str:
    for part in text.strip().removeprefix("::").split("::"):
        identifier(part)
    return text.strip()


def op_type(text: str) -> str:
    if not re.fullmatch(OP_TYPE, text.strip()):
        example = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", text[:60]))
        hint = (
            f"start with a capital and use only letters and digits, as in `{example.lstrip('0123456789') or 'AddV2'}`"
        )
        raise Refusal(f"{quoted(text)} is not an operator type", hint)
    return identifier(text)


soc = Vocabulary.of("chip", ALL_SOCS)
memory_format = Vocabulary.of("format", FORMATS, "ge::", "c_format_", "format_")
kernel_type = Vocabulary.of("kernel type", KERNEL_TYPES, "kernel_type_", "ascendc_tpl_")
dtype = Vocabulary("dtype", SPELLINGS, SPELLING_PREFIXES)
dtype_or_format: Vocabulary[DType | str] = Vocabulary(
    "dtype", {**SPELLINGS, **memory_format.meanings}, SPELLING_PREFIXES + memory_format.prefixes[1:]
)
value_depend = Vocabulary(
    "value_depend", {"required": "required", "optional": "optional", "true": "required", "false": ""}
)


def cpp(text: str) -> str:
    return text.replace("\r\n", "\n").strip("\n").rstrip()


def include(text: str) -> str:
    path = text.strip().removeprefix('"').removesuffix('"').replace("\\", "/")
    if not path.isprintable() or not re.fullmatch(r'<[^<>"]+>|[^<>"#]+', path):
        raise Refusal(f"{quoted(text)} is not a header's path", "write the path alone, as in `a/b.h` or `<cmath>`")
    return path


def relative_path(text: str, levels_up: int = 0) -> str:
    """A path that is written into C++ and CMake, and so has none of their special characters."""
    path = normpath(text.strip().replace("\\", "/"))
    if re.match(r"/|~|[A-Za-z]:", path) or path.split("/").count("..") > levels_up:
        hint = "write a relative path" + ("" if levels_up else " with no `..`")
        raise Refusal(f"the path {quoted(text)} leaves the output folder", hint)
    if not re.fullmatch(r"[\w./+-]{1,200}", path) or path.endswith("."):
        raise Refusal(f"{quoted(text)} is not a usable file name", "use up to 200 letters, digits and `_ - + . /`")
    return path


def build_word(text: str, what: str) -> str:
    """The vendor's build passes it through CMake, shell scripts and INI files, with no quoting."""
    if not re.fullmatch(r"[\w./=+:@-]+", text.strip(), re.ASCII):
        raise Refusal(
            f"{quoted(text)} is not a usable {what}", "write one word of letters, digits and `_ - + = . / : @`"
        )
    return text.strip()


def simplified_key(text: str) -> str:
    return "None" if text.strip().lower() == "none" else str(integer(text, 0, 255))


def borrowed_header(text: str) -> str:
    """It is included and never written, so it may be in a neighbouring operator's folder."""
    return relative_path(text, levels_up=2)


def file_with_suffix(*suffixes: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        path = relative_path(text)
        if not path.endswith(suffixes):
            raise Refusal(f"{quoted(text)} has the wrong suffix", f"end it in `{suffixes[0]}`")
        return path

    return convert


def local_path(text: str) -> str:
    """A path on the user's disk, which is only read."""
    if not text.isprintable():
        raise Refusal(f"{quoted(text)} is not a path", "write it on one line")
    return text.strip().replace("\\", "/")


def function_reference(text: str) -> tuple[str, str]:
    file, _, function = local_path(text).rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise Refusal(f"{quoted(text)} does not name a function", "write `file.py:function`")
    return file, function


def tolerance(text: str) -> float:
    threshold = real(text)
    if not 0 <= threshold < float("inf"):
        raise Refusal(f"{quoted(text)} is not a tolerance", "write a finite number that is not negative")
    return threshold
