"""Finds the names of a spec that would hide something that its generated kernel uses.

Modes, dtype variables and tensors are printed as they are, so a mode called `Exp` would hide `AscendC::Exp`. Which
names are at risk depends on the formula and the templates, so this looks at the generated text.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.spec.model import Spec
from ascendgen.spec.names import collision

_AS_FUNCTION_OR_TYPE = re.compile(r"[(<{&*]|::| [{A-Za-z_]")
_DECLARES_GLOBAL = re.compile(r"(?:struct|class|using|(?:constexpr|inline|const) [^=(]*) ")
_DECLARES_MEMBER = re.compile(r"    \w[^=(]* ")
_DECLARES_LOCAL = re.compile(r"\w[>&*]* $")
_USUAL_TYPE_NAME = re.compile(r"[A-Z][0-9]*(_\w+)?")  # generated classes leave `T`, `T1` and `D_T` to the spec
_BEFORE_A_TYPE = ("typename ", "<", ", ", "sizeof(", "__gm__ ")


class _Mention(NamedTuple):
    """The rest of a line of code, on each side of a name that nothing qualifies."""

    before: str
    after: str


def refuse_collisions(spec: Spec, files: Mapping[str, str]) -> None:
    """Raises SpecError. `files` are those of a generated kernel, by their path in the operator's folder."""
    own = (f"op_kernel/{spec.entry.key_header}", f"op_kernel/{spec.entry.file}")
    texts = {path: text for path, text in files.items() if path not in own}
    headers = [text for path, text in texts.items() if path.startswith("op_kernel/")]
    host = [text for path, text in texts.items() if path.startswith("op_host/")]
    classes = files[f"op_kernel/{spec.name}.h"]
    names = [name for name in spec.scope.constants if name in spec.declared and _constant_hides(name, headers + host)]
    names += [name for name in spec.dtypes if _type_hides(name, classes, headers)]
    names += [name for name in spec.entry.args if _argument_hides(name, classes)]
    names += sorted(spec.declared.keys() & {cpp.include_guard(spec.name, path) for path in files})
    if names:
        raise SpecError(collision(name, spec.declared.get(name, spec.entry.position)) for name in names)


def _constant_hides(name: str, headers: Sequence[str]) -> bool:
    """A constant shares the kernel's namespace. Locals and members do not count: it is they that hide it."""
    mentions = list(_mentions(name, headers))
    if name[0].isupper():
        return _is_global(name, headers) or any(_AS_FUNCTION_OR_TYPE.match(after) for _, after in mentions)
    is_local = any(_DECLARES_LOCAL.search(before) for before, _ in mentions)
    return _is_global(name, headers) or (bool(mentions) and not is_local)


def _type_hides(name: str, classes: str, headers: Iterable[str]) -> bool:
    """A dtype variable is a template parameter of each class, where it only ever stands as a type."""
    if _USUAL_TYPE_NAME.fullmatch(name):
        return False
    return _is_global(name, headers) or any(
        not (before.endswith(_BEFORE_A_TYPE) and after.startswith((">", ",", ")", "*")))
        for before, after in _mentions(name, [classes])
    )


def _argument_hides(name: str, classes: str) -> bool:
    """A tensor is an argument of `Init`, beside the members and template parameters of the class."""
    return any(
        before.startswith("template <") or (name.endswith("_") and after == ";" and _DECLARES_MEMBER.fullmatch(before))
        for before, after in _mentions(name, [classes] if name.endswith("_") or name.isupper() else [])
    )


def _is_global(name: str, headers: Iterable[str]) -> bool:
    return any(
        name.startswith("PIPE_") or (_DECLARES_GLOBAL.fullmatch(before) and after[:2] in (" =", " {"))
        for before, after in _mentions(name, headers)
    )


def _mentions(name: str, texts: Iterable[str]) -> Iterator[_Mention]:
    # The name leads the pattern, so that the search can skip from one to the next.
    pattern = re.compile(rf"{name}\b(?<![\w.]{name})(?<!->{name})(?<!::{name})(?=(.*))")
    for text in texts:
        for match in pattern.finditer(text):
            before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
            if "//" not in before and before.count('"') % 2 == 0 and not before.startswith("#"):
                yield _Mention(before, match[1])
