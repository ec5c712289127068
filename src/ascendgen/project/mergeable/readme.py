"""The operator's README, with the sections and headings that the vendor's repositories prescribe."""

from __future__ import annotations

import re

from ascendgen.emit.forms.launch.library import attr_literal
from ascendgen.emit.renderer import NOTICE, Renderer
from ascendgen.project.mergeable import example
from ascendgen.project.mergeable.calls import Worked
from ascendgen.spec.model import Spec, Tensor

_MARKUP = re.compile(r"[\\`*_\[\]<>|&$#~]")


def render(worked: Worked, renderer: Renderer) -> str:
    spec = worked.spec
    head = f"{renderer.banner.rstrip()}\n\n{NOTICE}".strip().replace("--", "- -")
    text = renderer.text(
        "mergeable/README.md.j2",
        spec=spec,
        doc=_text(spec.doc),
        formula=spec.compute and spec.compute.text.strip("\n").splitlines(),
        conditions=[" ".join(each.text.split()) for each in spec.require],
        inputs=[_row(spec, tensor) for tensor in spec.inputs.values()],
        outputs=[_row(spec, tensor) for tensor in spec.outputs.values()],
        attrs=[(_text(name), each, _text(_default(spec, name))) for name, each in spec.attrs.items()],
        example=example.path(spec) if example.is_wanted(spec) else None,
        limited=[
            (_text(", ".join(f"{name}={dtype}" for name, dtype in each.dtypes.items())), each.socs)
            for each in spec.combinations
            if set(each.socs) != set(spec.socs)
        ],
    )
    return f"<!--\n{head}\n-->\n\n{text}"


def _text(words: str) -> str:
    """As one line of Markdown that shows exactly these words."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(words.split()))


def _default(spec: Spec, name: str) -> str:
    attr = spec.attrs[name]
    if attr.default is None:
        return ""
    return attr_literal(attr.default) if attr.type in ("str", "bool") else str(attr.default)


def _row(spec: Spec, tensor: Tensor) -> dict[str, str]:
    dtypes = dict.fromkeys(tensor.dtype_in(each.dtypes).name.upper() for each in spec.combinations)
    formats = dict.fromkeys(tensor.format_in(each) for each in spec.combinations)
    cells = {"name": tensor.name, "type": str(tensor.type), "dtypes": ", ".join(dtypes), "formats": ", ".join(formats)}
    return {"presence": tensor.presence} | {key: _text(words) for key, words in cells.items()}
