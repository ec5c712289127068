"""Finds the values of parameters whose constants would hide something that a generated kernel uses.

The constants share the kernel's namespace, so a mode called `Exp` would hide `AscendC::Exp`. Which names are at risk
depends on the formula and the templates, so this looks at the generated text.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from ascendgen.base.errors import Finding, SpecError
from ascendgen.spec.model import Spec

_AS_FUNCTION_OR_TYPE = re.compile(r"[(<{&*]|::| [{A-Za-z_]")


def refuse_hiding_values(spec: Spec, files: Mapping[str, str]) -> None:
    """Raises SpecError. `files` are those of a generated kernel, by their path in the operator's folder."""
    own = (f"op_kernel/{spec.entry.key_header}", f"op_kernel/{spec.entry.file}")
    texts = [text for path, text in files.items() if path.startswith(("op_kernel/", "op_host/")) and path not in own]
    findings = [
        Finding(
            value.position,
            f"`{value.name}` collides with a name in the generated code",
            f"rename it, to `{param.name.upper()}_{value.name.upper()}` for example",
        )
        for param in spec.params.values()
        for value in param.values
        if value.name and value.name in spec.scope.constants and any(_uses(text, value.name) for text in texts)
    ]
    if findings:
        raise SpecError(findings)


def _uses(text: str, name: str) -> bool:
    """Locals and members do not count: it is they that hide the constant."""
    start = text.find(name)
    while start >= 0:
        before, end = text[text.rfind("\n", 0, start) + 1 : start], start + len(name)
        is_code = "//" not in before and before.count('"') % 2 == 0 and not before.startswith("#")
        if is_code and not re.search(r"(?:[\w.]|->|::)$", before):
            is_constant = before.startswith(("constexpr ", "inline ", "const ")) and text.startswith(" =", end)
            if is_constant or (name[0].isupper() and _AS_FUNCTION_OR_TYPE.match(text, end)):
                return True
        start = text.find(name, end)
    return False
