"""YAML or keywords to a frozen, validated `Spec`. Each loader raises `SpecError` with every independent error."""

from ascendgen.spec.keywords import define_spec
from ascendgen.spec.load import load_spec, parse_spec
from ascendgen.spec.model import Spec

__all__ = ["Spec", "define_spec", "load_spec", "parse_spec"]
