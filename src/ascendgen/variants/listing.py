"""The keys of an operator, as `keys --json` and `Operator.keys` give them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypedDict

from ascendgen.spec.model import Rule, Spec, Value
from ascendgen.variants.proof import Route, Table

Shown = int | bool | str


class Key(TypedDict):
    key: int
    params: dict[str, Shown]  # as the spec names the values
    args: list[int]  # as `GET_TPL_TILING_KEY` takes them
    kernel: str  # with ` | ` between the kernels, where the dtype decides
    kernel_type: str | None


def shown_values(spec: Spec) -> dict[str, dict[int, Shown]]:
    """For each parameter, what the spec calls each of its numbers."""
    return {
        param.name: {
            value.number: bool(value.number) if param.kind == "bool" else value.name or _dtype_or_number(value)
            for value in param.values
        }
        for param in spec.params.values()
    }


def _dtype_or_number(value: Value) -> Shown:
    return value.dtype.name if value.dtype else value.number


def spell_value(value: Shown) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def spell(params: Mapping[str, Shown]) -> str:
    return ", ".join(f"{name}={spell_value(value)}" for name, value in params.items())


def list_keys(table: Table) -> list[Key]:
    """In rising order."""
    shown = shown_values(table.spec)
    routes: dict[int, list[Route]] = {}
    for route in table.routes:
        routes.setdefault(route.variant.key, []).append(route)
    return [
        Key(
            key=variant.key,
            params=_instance(table.spec, variant.key) | {name: shown[name][n] for name, n in variant.params.items()},
            args=list(variant.params.values()),
            kernel=" | ".join(dict.fromkeys(_kernel(route.rule) for route in routes[variant.key] if route.path)),
            kernel_type=variant.group.kernel_type or table.spec.entry.kernel_type,
        )
        for variant in sorted(table.variants, key=lambda variant: variant.key)
    ]


def _instance(spec: Spec, key: int) -> dict[str, Shown]:
    """What else tells PTO's instances apart. They have no tiling key, and are listed by their place in the spec."""
    if not spec.instances:
        return {}
    instance = spec.instances[key]
    shapes = {"tile": instance.tile, "valid": instance.valid}
    dtypes: dict[str, Shown] = {variable: dtype.name for variable, dtype in instance.dtypes.items()}
    return dtypes | {name: f"{rows}x{columns}" for name, (rows, columns) in shapes.items()}


def _kernel(rule: Rule) -> str:
    if rule.kernel:
        return " ".join(rule.kernel.split())
    if rule.code:
        first, _, rest = rule.code.strip().partition("\n")
        return f"{first} ..." if rest else first
    return f"empty: {' '.join(str(rule.empty).split())}"
