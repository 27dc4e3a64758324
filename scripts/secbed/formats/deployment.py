"""A role's `deploy` section, which docs/reference/deployments.md describes."""

from typing import Annotated, Any, Self

from pydantic import Field

from secbed.formats.fields import Arguments, Name, Port, Strict, Text, Texts

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Conditional(Strict):
    when: dict[Name, Texts] = {}  # the values of options under which it applies
    given: Texts = []  # options of which one must have a value


class Step(Conditional):
    command: Arguments
    output: Text | None = None  # the file that takes what it prints
    creates: Text | None = None  # the file that shows it to be done


class Service(Conditional):
    command: Arguments
    env: dict[Variable, Text] = {}
    control: bool = True
    ready: Arguments | None = None
    metrics: Port | None = None
    may_finish: bool = False
    reloads: bool = False  # its command `reload` has something to read
    writes: bool = False  # to `{files}`


class Task(Conditional):
    help: Text
    command: Arguments
    to: Text | None = None  # a role; the first argument names a node that has it
    arguments: list[Name] = []


class Listener(Conditional):
    name: Name
    port: Port
    transport: Text
    callers: Text | None = Field(default=None, alias="from")
    help: Text


class Template(Conditional):
    text: str


class Note(Conditional):
    say: Text


class Deploy(Strict):
    attacker: bool | Texts = False  # always, or if one of these options has a value
    only: dict[Name, Texts] = {}  # the values that these options may have
    env: dict[Variable, Text] = {}
    files: Text = ""  # what `{files}` is for
    keys: dict[Name, Step] = {}
    config: dict[FileName, Template] = {}
    configure: dict[Name, Step] = {}
    listens: list[Listener] = []
    programs: dict[Name, Service] = {}
    adds: dict[Name, Texts] = {}  # arguments for included roles' programs
    commands: dict[Name, Task] = {}
    notes: list[Note] = []

    def after(self, base: "Deploy") -> Self:
        merged: dict[str, Any] = {
            key: getattr(base, key) | getattr(self, key)
            for key in ("only", "env", "keys", "config", "configure", "programs", "adds", "commands")
        }
        for key in ("listens", "notes"):
            inherited = getattr(base, key)
            merged[key] = inherited + [item for item in getattr(self, key) if item not in inherited]
        ours, theirs = self.attacker or [], base.attacker or []
        merged["attacker"] = True if ours is True or theirs is True else [*theirs, *ours]
        merged["files"] = self.files or base.files
        return self.model_copy(update=merged)

    def with_option_renamed(self, old: str, new: str) -> Self:
        """Renames it where it stands by itself, and not in a placeholder."""

        def visit(value: Any, key: str = "") -> Any:
            match value:
                case dict() if key in ("when", "only"):
                    return {new if name == old else name: item for name, item in value.items()}
                case list() if key in ("given", "attacker"):
                    return [new if name == old else name for name in value]
                case dict():
                    return {name: visit(item) for name, item in value.items()}
                case list():
                    return [visit(item) for item in value]
                case Strict():
                    return value.model_copy(update={name: visit(item, name) for name, item in value})
            return value

        renamed: Self = visit(self)
        return renamed
