"""The serialization of a message into a job's text.

A job's id is a hash of this text, so an optional field is written only when it is set. Adding a
field then changes no existing id.
"""

import functools
from typing import Any, ClassVar

from qroute.message import Message


class WireMessage(Message):
    always_written: ClassVar[tuple[str, ...]] = ()
    """The fields that format v1 writes even at their defaults, in its order. Never add one."""

    def get_written_fields(self) -> dict[str, Any]:
        """Return `always_written`, the required fields, and each other field that is set."""
        values, (always, options) = vars(self), _get_field_layout(type(self))
        fields = {name: values[name] for name in always}
        for name, default in options.items():
            if values[name] != default:
                fields[name] = values[name]
        for name, value in fields.items():
            if WireMessage in type(value).__mro__:  # `isinstance` is slow on a model
                fields[name] = value.get_written_fields()
        return fields

    def list_options(self, fields: dict[str, Any]) -> list[str]:
        """Return the names in `fields` that are written only because they are set."""
        return list(fields)[len(_get_field_layout(type(self))[0]) :]


@functools.cache
def _get_field_layout(message: type[WireMessage]) -> tuple[list[str], dict[str, Any]]:
    fields = message.model_fields
    rest = [(name, fields[name]) for name in sorted(fields.keys() - set(message.always_written))]
    required = [name for name, field in rest if field.is_required()]
    options = {name: field.default for name, field in rest if not field.is_required()}
    return [*message.always_written, *required], options
