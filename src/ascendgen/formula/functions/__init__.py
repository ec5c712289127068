"""The one table of functions that a formula may call. Each takes the nodes, then its arguments as NumPy names them.

Those that are written in the formula language itself are in `shorthands`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.functions import basic, indexed, new, order, products, spellings, views
from ascendgen.formula.functions.basic import apply
from ascendgen.formula.graph import FormulaError, Nodes
from ascendgen.formula.values import Value

__all__ = ["FUNCTIONS", "apply", "call"]

FUNCTIONS: dict[str, Callable[..., Value]] = {
    name: function
    for module in (basic, views, new, indexed, order, products)
    for name, function in module.FUNCTIONS.items()
}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in spellings.SYNONYMS.items()}


def call(nodes: Nodes, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if keywords or name not in ELEMENTWISE or len(args) != ELEMENTWISE[name].arity:
        keywords = spellings.renamed(name, keywords, _signature(name).parameters)
        try:
            _signature(name).bind(*args, **keywords)
        except TypeError as error:
            raise FormulaError(f"`{name}`: {error}", f"call it as `{name}{_signature(name)}`") from None
    return FUNCTIONS[name](nodes, *args, **keywords)


@cache
def _signature(name: str) -> inspect.Signature:
    _, *parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    return inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])
