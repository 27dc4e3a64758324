"""YAML 1.2 files whose every value remembers its line, so that errors can point at it."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.resolver import VersionedResolver

from secbed.common import limits
from secbed.common.errors import BadInput, unknown

Location = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

LARGE = 100_000  # bytes, which take the slow parser a second

_TAG = "tag:yaml.org,2002:"


class Integer(int):
    """Keeps its spelling, for when `007` turns out to be text."""

    text: str

    def __str__(self) -> str:
        return self.text


class Real(float):
    """Keeps its spelling, for when `1.10` turns out to be text."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass
class Source:
    name: str
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls.parse(str(path), read_bytes(path, limits.FILE_BYTES))

    @classmethod
    def parse(cls, name: str, content: bytes | str) -> "Source":
        source = cls(name)
        yaml = YAML(typ="safe", pure=True)
        try:
            root = _compose_quickly(content) or yaml.compose(content)
            source.data = root and _Builder(source, yaml).build(root, ())
        except MarkedYAMLError as error:
            pasted = isinstance(content, bytes) and "\N{NO-BREAK SPACE}".encode() in content
            hint = "; the file has no-break spaces, which YAML does not take for spaces" if pasted else ""
            raise BadInput(f"{name}:{_describe(error)}{hint}") from error
        except ReaderError as error:
            line = len(content[: error.position + 1].splitlines())
            raise BadInput(
                f"{name}:{line}: not plain UTF-8 text ({error.reason}); save it as UTF-8"
            ) from error
        except YAMLError as error:
            raise BadInput(f"{name}:1: broken YAML: {error}") from error
        except RecursionError as error:
            raise BadInput(f"{name}:1: values nest past the limit of {limits.NESTING} levels") from error
        return source

    def error(self, location: Location, message: str) -> BadInput:
        known: Location = ()
        for step in location:
            if (*known, step) in self.lines:
                known = (*known, step)
        return BadInput(f"{self.name}:{self.lines.get(known, 1)}: {message}")

    def validate(self, model: type[Model], data: Any) -> Model:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            raise self.error(*_explain(error.errors()[0])) from error


class _Libyaml(CParser, VersionedResolver):  # type: ignore[misc]
    """Counts its depth, since it recurses on the C stack, which deep nesting would overflow."""

    def __init__(self, content: bytes | str) -> None:
        CParser.__init__(self, content)
        VersionedResolver.__init__(self, version=(1, 2))
        self.resolve = cache(self.resolve)  # type: ignore[method-assign]
        self._depth = 0

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self._depth += 1
        if self._depth > 2 * limits.NESTING:
            raise RecursionError

    def ascend_resolver(self) -> None:
        self._depth -= 1


def _compose_quickly(content: bytes | str) -> Node | None:
    """By libyaml, for a large file. It knows only YAML 1.1's syntax, so the slow parser judges what it refuses."""
    has_directive = "%YAML" in content if isinstance(content, str) else b"%YAML" in content
    if len(content) < LARGE or has_directive:
        return None
    try:
        root: Node | None = _Libyaml(content).get_single_node()
    except YAMLError:
        return None
    return root


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    if len(content) > limit:
        raise BadInput(f"{path}: the file is past the size limit of {limit} bytes")
    return content


def read(model: type[Model], path: Path) -> Model:
    source = Source.read(path)
    return source.validate(model, source.data)


class _Builder:
    def __init__(self, source: Source, yaml: YAML) -> None:
        self.source = source
        self.yaml = yaml
        self.sizes: dict[int, int] = {}

    def build(self, node: Node, at: Location) -> Any:
        self.source.lines.setdefault(at, node.start_mark.line + 1)
        if not at:
            self._measure(node, 0)
        if isinstance(node, ScalarNode):
            return self._scalar(node, at)
        if isinstance(node, MappingNode):
            return self._mapping(node, at)
        return [self.build(item, (*at, index)) for index, item in enumerate(node.value)]

    def _error(self, node: Node, message: str) -> BadInput:
        return BadInput(f"{self.source.name}:{node.start_mark.line + 1}: {message}")

    def _measure(self, node: Node, depth: int) -> int:
        """Counts what aliases would expand to without expanding them, which stops a bomb at once."""
        if depth > limits.NESTING:
            raise self._error(node, f"values nest past the limit of {limits.NESTING} levels")
        if isinstance(node, ScalarNode):
            return 1 + len(node.value) // 100
        if id(node) not in self.sizes:
            children = (value for _, value in node.value) if isinstance(node, MappingNode) else node.value
            self.sizes[id(node)] = 1 + sum(self._measure(child, depth + 1) for child in children)
        if self.sizes[id(node)] > limits.VALUES:
            raise self._error(
                node, f"with aliases expanded, this is past the limit of {limits.VALUES} values"
            )
        return self.sizes[id(node)]

    def _mapping(self, node: MappingNode, at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._error(key, "a key must be plain text")
            if key.value in own:
                raise self._error(key, f"'{key.value}' is given twice")
            if key.tag == _TAG + "merge":
                for other in (
                    value.value if isinstance(value.value, list) and value.id == "sequence" else [value]
                ):
                    if not isinstance(other, MappingNode):
                        raise self._error(key, "only mappings can be merged with <<")
                    merged = self._mapping(other, at) | merged
                continue
            self.source.lines[*at, key.value] = key.start_mark.line + 1
            own[key.value] = self.build(value, (*at, key.value))
        return merged | own

    def _scalar(self, node: ScalarNode, at: Location) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        if kind in ("str", "timestamp", "value", "merge"):
            return node.value
        if kind not in ("int", "float", "bool", "null"):
            raise self.source.error(at, f"the tag {node.tag} is not supported")
        try:
            value = self.yaml.constructor.construct_object(node)
        except (ValueError, KeyError, IndexError) as error:
            raise self.source.error(at, f"'{node.value[:40]}' is not a usable {kind}") from error
        if kind in ("int", "float"):
            value = Integer(value) if kind == "int" else Real(value)
            value.text = node.value
        return value


def _describe(error: MarkedYAMLError) -> str:
    mark = error.problem_mark or error.context_mark
    text = f"{mark.line + 1 if mark else 1}: broken YAML: {error.problem}"
    if "'\\t'" in str(error.problem):
        return text + "; indent with spaces, not tabs"
    if "undefined alias '." in str(error.problem):
        return text + "; *.MEASURE goes inside sum, mean, min or max, as in sum(*.sent_bytes)"
    if error.context and error.context_mark:
        text += f" ({error.context} from line {error.context_mark.line + 1})"
    return text


def _explain(error: ErrorDetails) -> tuple[Location, str]:
    location = error["loc"]
    context = error.get("ctx", {})
    key = next((step for step in reversed(location) if isinstance(step, str) and step != "[key]"), "the file")
    match error["type"]:
        case "unknown_key":
            return (*location, context["key"]), unknown("key", context["key"], context["valid"])
        case "missing":
            return location, f"'{key}' is missing"
        case "value_error":
            return location, f"{key}: {context['error']}"
        case "model_type" | "dict_type":
            return location, f"{key}: expected keys with values, such as {{key: value}}"
        case "literal_error":
            return location, f"{key}: expected {context['expected']}, not '{error['input']}'"
    return location, f"{key}: {error['msg'][0].lower()}{error['msg'][1:]}"
