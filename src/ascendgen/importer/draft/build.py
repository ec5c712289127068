"""`build`, from an operator's `CMakeLists.txt`, if that holds just the vendor's calls for adding an operator."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascendgen.importer.draft.document import Document
from ascendgen.spec.model import Spec

_MODULE = ("OPTYPE", "ACLNNTYPE", "COMPUTE_UNIT", "TILING_DIR", "DISABLE_IN_OPP", "HOSTCPU", "DEPENDENCIES")
_KERNEL = ("KERNEL_SRC", "COMPUTE_UNITS", "SIMPLIFIED_KEY", "AUTO_SYNC", "IMPL_MODE", "OPTIONS")
_KERNEL_DEFAULTS = {"SIMPLIFIED_KEY": ["0"], "AUTO_SYNC": ["true"]}
_STRING = r'"(?:\\.|[^"\\])*"'
_COMMAND = re.compile(rf"(\w+)\s*\(((?:{_STRING}|[^()\"])*)\)|\w+|\S")
# What `emit.build_rule` writes for a repository with no `add_kernel_sources`, which no original is in.
_FALLBACK = re.compile(r"if\(COMMAND add_kernel_sources\)\n(.*)\nelse\(\)\n.*\nendif\(\)")

Arguments = dict[str, list[str]]


class Unsayable(Exception):
    """The file says what a spec cannot."""


class BuildRule(NamedTuple):
    module: Arguments
    kernels: dict[str, Arguments]  # by chip, or by "ALL"


def read_build_rule(text: str, specs: Sequence[Spec]) -> BuildRule:
    """Two files that mean the same give equal rules. Raises Unsayable."""
    modules, kernels = [], {}
    for command, words in _calls(_FALLBACK.sub(r"\1", text)):
        if command == "add_all_modules_sources":
            modules.append(_arguments(words, _MODULE))
            continue
        arguments = _KERNEL_DEFAULTS | _arguments(words, _KERNEL)
        arguments["AUTO_SYNC"] = [word.lower() for word in arguments["AUTO_SYNC"]]
        for soc in arguments.pop("COMPUTE_UNITS", ["ALL"]):
            plain = [spec.entry.file for spec in specs if soc in spec.socs and "/" not in spec.entry.file]
            if soc in kernels:
                raise Unsayable(f"it has two calls of `add_kernel_sources` for {soc}")
            kernels[soc] = {"KERNEL_SRC": plain[:1]} | arguments
    if len(modules) != 1:
        raise Unsayable("it does not call `add_all_modules_sources` once")
    return BuildRule(modules[0], kernels)


def _calls(text: str) -> Iterator[tuple[str, list[str]]]:
    """With the variables that the file sets written out."""
    code = re.sub(rf"(?s)({_STRING})|#\[\[.*?\]\]|#[^\n]*", lambda found: found[1] or "", text)
    variables: Arguments = {}
    for found in _COMMAND.finditer(code):
        command = (found[1] or found[0]).lower()
        if not found[1] or command not in ("set", "message", "add_all_modules_sources", "add_kernel_sources"):
            raise Unsayable(f"it uses `{command}`")
        words = [
            part
            for word in re.findall(rf"{_STRING}|\S+", found[2])
            for part in variables.get(word.strip('"'), word.strip('"').split(";"))
        ]
        if command == "set" and words:
            if f"${{{words[0]}}}" not in code and not words[0].startswith("SUPPORT_"):
                raise Unsayable(f"it sets `{words[0]}`")
            variables[f"${{{words[0]}}}"] = words[1:]
        elif command != "message":
            yield command, words


def _arguments(words: Sequence[str], keywords: Sequence[str]) -> Arguments:
    arguments: Arguments = {}
    current = arguments.setdefault("", [])
    for word in words:
        if word in keywords:
            current = arguments.setdefault(word, [])
        else:
            current.append(word)
    return {
        keyword: values
        for keyword, values in arguments.items()
        if (values and values != ["FALSE"]) or keyword == "AUTO_SYNC"
    }


def build_document(rule: BuildRule, spec: Spec, is_first: bool) -> Document:
    """The first of an operator's specs speaks for its host side, and each for its own kernel."""
    module, kernel = rule.module if is_first else {}, rule.kernels.get(spec.socs[0], {})
    stated: Document = {
        "aclnn": next((kind for kind in module.get("ACLNNTYPE", ()) if kind != "aclnn"), None),
        "tiling_folders": dict(zip(module.get("COMPUTE_UNIT", ()), module.get("TILING_DIR", ()), strict=False)),
        "disable_in_opp": "DISABLE_IN_OPP" in module,
        "host_cpu": "HOSTCPU" in module,
        "dependencies": module.get("DEPENDENCIES"),
        "options": kernel.get("OPTIONS"),
        "impl_mode": ",".join(kernel.get("IMPL_MODE", ())),
    }
    document = {key: value for key, value in stated.items() if value}
    if kernel.get("AUTO_SYNC") == ["false"]:
        document["auto_sync"] = False
    # With no other setting there would be no call, and the call itself overrides the repository's configuration.
    is_called = "/" in spec.entry.file or not document.keys().isdisjoint(("options", "impl_mode", "auto_sync"))
    if kernel and (kernel["SIMPLIFIED_KEY"] != ["0"] or not is_called):
        document["simplified_key"] = kernel["SIMPLIFIED_KEY"][0]
    return document
