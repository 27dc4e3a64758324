"""The kinds of value that all of secbed's files are made of."""

import re
import shlex
from functools import cache, partial
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from secbed.common import units

FORMAT = 1


class Strict(BaseModel):
    """Refuses unknown keys. A key with no value counts as left out."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        valid = _keys(cls)
        for key in data:
            if key not in valid:
                raise PydanticCustomError("unknown_key", "unknown key", {"key": key, "valid": valid})
        return {key: value for key, value in data.items() if value is not None}


@cache
def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


class Versioned(Strict):
    secbed: int

    @model_validator(mode="before")
    @classmethod
    def _check_version(cls, data: Any) -> Any:
        if isinstance(data, dict) and str(data.get("secbed", FORMAT)) != str(FORMAT):
            raise ValueError(f"this secbed reads format {FORMAT}, not 'secbed: {data['secbed']}'")
        return data


def text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("expected text; put it in quotes if it has a colon, a comma or brackets")
    return str(value).lower() if isinstance(value, bool) else str(value)


def listed(value: Any) -> Any:
    """Lets one item stand for a list of one."""
    return value if isinstance(value, list) else [value]


def _name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,47}", value):
        raise ValueError(f"'{value}' is no name: use up to 48 letters, digits, - and _, with a letter first")
    return value


def _quantity(unit: units.Unit) -> BeforeValidator:
    return BeforeValidator(partial(units.parse, unit=unit))


def _image(value: str) -> str:
    if not re.fullmatch(r"[./].*|[a-z0-9][\w.:/@-]*", value):
        raise ValueError(f"'{value}' is neither an image's name nor a folder such as ./app")
    return value


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


WRITTEN = WithJsonSchema({"type": "string"})

Text = Annotated[str, BeforeValidator(text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Texts = Annotated[list[Text], BeforeValidator(listed)]
Name = Annotated[Text, AfterValidator(_name)]
Image = Annotated[Text, AfterValidator(_image)]
Arguments = Annotated[list[Text], Field(min_length=1), BeforeValidator(_words)]
Port = Annotated[int, Field(ge=1, le=65535)]
Duration = Annotated[float, _quantity("s"), WRITTEN]
Size = Annotated[float, _quantity("B"), WRITTEN]
Rate = Annotated[float, _quantity("bit/s"), WRITTEN]
Ratio = Annotated[float, _quantity("ratio"), WRITTEN]
