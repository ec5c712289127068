"""The rules that a spec's `waive` lets a hand-written kernel break."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Sequence

from ascendgen.base.errors import Finding, SpecError
from ascendgen.sim import language
from ascendgen.sim.build import CPP
from ascendgen.sim.results import rule_of
from ascendgen.spec.model import Spec


def check_waivers(spec: Spec) -> None:
    for rule, position in spec.waive.items():
        if rule not in (rules := _waivable_rules()):
            close = difflib.get_close_matches(rule, rules, n=1)
            hint = f"did you mean `{close[0]}`?" if close else f"these can be waived: {', '.join(rules)}"
            raise SpecError.at(position, f"`{rule}` is not a rule that the CPU model can go on past", hint)


def sift(spec: Spec, findings: Sequence[Finding], is_abandoned: bool) -> tuple[list[Finding], tuple[Finding, ...]]:
    """Those that count, and those that are waived. One that ended the launch left nothing to judge, so it counts."""
    passed = findings[:-1] if is_abandoned else findings
    counted = [finding for finding in passed if rule_of(finding) not in spec.waive]
    for last in findings[len(passed) :]:
        hint = "the model cannot go on from here, so `waive` does not cover this"
        counted.append(last._replace(hint=hint) if rule_of(last) in spec.waive else last)
    return counted, tuple(finding for finding in passed if rule_of(finding) in spec.waive)


@functools.cache
def _waivable_rules() -> list[str]:
    sources = "".join(path.read_text("utf-8") for path in CPP.glob("**/runtime/**/*.cpp"))
    return sorted({language.RULE, *re.findall(r'\bBreach\(\s*"([\w-]+)"', sources)})
