"""Puts the OpenAPI document in the form that generators of clients need."""

import copy
import json
from collections.abc import Iterator
from typing import Any

type Schema = dict[str, Any]

_FOLDER = "#/components/schemas/"
_MODEL_NAMES = {"Hash": "GraphVersion", "LearnDocument": "LearnReport"}


def for_generators(document: dict[str, Any]) -> dict[str, Any]:
    """A copy that allows the same requests and replies."""
    document = copy.deepcopy(document)
    schemas = document["components"]["schemas"]
    for schema in schemas.values():
        _require_tags(schema, schemas)
    for schema in schemas.values():
        _spell_out_defaults(schema)
    for operations in document["paths"].values():
        for operation in operations.values():
            for parameter in operation.get("parameters", ()):
                parameter["schema"] = without_null(parameter["schema"])
    _rename_models(document)
    return document


def without_null(schema: Schema) -> Schema:
    """A URL, a header or a form cannot hold null. What is optional there is left out."""
    rest = {key: value for key, value in schema.items() if key != "anyOf"}
    choices: list[Schema] = [
        choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}
    ]
    return choices[0] | rest if len(choices) == 1 else schema


def _require_tags(schema: Schema, schemas: dict[str, Schema]) -> None:
    """The field that tells the members of a union apart must be sent, though it has a default."""
    for field in schema.get("properties", {}).values():
        if union := field.get("discriminator"):
            for reference in union["mapping"].values():
                member = schemas[reference.removeprefix(_FOLDER)]
                member["required"] = sorted({union["propertyName"], *member.get("required", ())})


def _spell_out_defaults(schema: Schema) -> None:
    """Generators make a field with a `default` compulsory, or refuse one that is an object."""
    for name, field in schema.get("properties", {}).items():
        if name in schema.get("required", ()):
            continue
        if (default := field.pop("default", None)) not in (None, "", []):
            sentence = f"Default: `{json.dumps(default)}`."
            field["description"] = f"{field.get('description', '')} {sentence}".lstrip()


def _rename_models(document: dict[str, Any]) -> None:
    """In JSON there is no `Route` to tell a `RouteDocument` from, nor a `Label` a `JsonLabel`."""
    renamed: dict[str, Schema] = {}
    for old, schema in document["components"]["schemas"].items():
        if (name := _model_name(old)) in renamed:
            raise ValueError(f"two models of the OpenAPI document would be named {name}")
        renamed[name] = schema | {"title": name}
    document["components"]["schemas"] = dict(sorted(renamed.items()))
    for each in _objects(document):
        for key, text in each.items():
            if isinstance(text, str) and text.startswith(_FOLDER):
                each[key] = _FOLDER + _model_name(text.removeprefix(_FOLDER))


def _model_name(name: str) -> str:
    return _MODEL_NAMES.get(name, name.removeprefix("Json").removesuffix("Document"))


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)
