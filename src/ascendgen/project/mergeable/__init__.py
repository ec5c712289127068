"""What the vendor's repositories ask of an operator besides its code: a README, unit tests, an example, and the golden
script and cases for their test kit. Calls are drawn from the spec, and expected values come from the interpreter."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ascendgen.base.errors import SpecError
from ascendgen.emit.renderer import Renderer
from ascendgen.project.mergeable import example, readme, test_kit, unit_tests
from ascendgen.project.mergeable.calls import Unsuited, Worked, work_out
from ascendgen.spec import Spec


def with_deliverables(spec: Spec, files: Mapping[str, str], renderer: Renderer) -> dict[str, str]:
    """`files` are those of the form `ops`. Raises SpecError for a file that cannot be written and is not kept."""
    if spec.backend != "ascendc":
        return dict(files)  # a PTO kernel is a file for another repository
    name, folder = spec.name, "tests/ut/op_host"
    writers: dict[str, Callable[[Worked, Renderer], str]] = {
        "README.md": readme.render,
        f"{folder}/test_{name}_infershape.cpp": unit_tests.render_inference,
        f"{folder}/test_{name}_tiling.cpp": unit_tests.render_tiling,
        f"{folder}/CMakeLists.txt": lambda _, renderer: renderer.file("mergeable/tests.cmake.j2"),
        "tests/assets/golden.py": test_kit.render_golden,
        f"tests/st/ttk_kernel_{name}_st.csv": test_kit.render_cases,
    }
    if example.is_wanted(spec):
        writers[example.path(spec)] = example.render
    worked, whole = work_out(spec), dict(files)
    for path, write in writers.items():
        try:
            whole |= {} if path in spec.keep else {path: write(worked, renderer)}
        except Unsuited as reason:
            hint = f"write it yourself, and list `{path}` under `keep`"
            raise SpecError.at(spec.position(), f"`mergeable` asks for {path}, but {reason}", hint) from None
    if "CMakeLists.txt" in whole:
        whole["CMakeLists.txt"] += f"\n{renderer.text('mergeable/with_tests.cmake.j2')}"
    return dict(sorted(whole.items()))
