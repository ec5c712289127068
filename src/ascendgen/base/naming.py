"""Names in the style of the vendor's code."""


def lower_camel(name: str) -> str:
    """`grad_output` and `P_MODE` as the vendor would name variables: `gradOutput` and `pMode`."""
    camel = upper_camel(name)
    return f"value{camel}" if camel[:1].isdigit() else camel[:1].lower() + camel[1:]


def upper_camel(name: str) -> str:
    words = [word.lower() if word.isupper() else word for word in name.split("_")]
    return "".join(word[:1].upper() + word[1:] for word in words) or name
