"""The one rule for the names that users give: of graphs, weights and callers."""


def is_name(value: object, longest: int) -> bool:
    return isinstance(value, str) and 0 < len(value) <= longest and value.isprintable()
