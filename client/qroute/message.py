"""The base of what callers send: queries, methods, changes and HTTP bodies."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from qroute.errors import InvalidRequest, explain


class Message(BaseModel):
    """An immutable model that reports a bad field as `InvalidRequest`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            self.__pydantic_validator__.validate_python(fields, self_instance=self)
        except ValidationError as error:
            raise InvalidRequest(explain(error)) from None
