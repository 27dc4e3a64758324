"""The files that `{here}` and options of type `file` name. Engines copy them to the nodes, below `PROJECT`."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secbed.common.errors import BadInput
from secbed.formats.source import Location
from secbed.plan.commands import PROJECT, escape
from secbed.plan.context import Context
from secbed.plan.model import Act, Command, Plan

# Where an artifact keeps the files that commands named by absolute paths. They may name each other.
HOST_FILES = "secbed-host"
LONGEST_PATH = 1000

_START = re.compile(re.escape(PROJECT) + r"(?![\w.-])")
# A path may end at one of these, as in a shell's script or a list of folders.
_END = re.compile(r"""[\s'"`;&|<>(),:]|$""")


def with_files(plan: Plan, context: Context, folder: Path) -> Plan:
    """Lists each node's files in the plan, and refuses a name that leads to none."""
    nodes = dict(plan.nodes)
    for node, texts in _texts_by_node(plan, context).items():
        literal = [text.replace("{{", "{").replace("}}", "}") for text in sorted(texts)]
        names = {name for text in literal for name in named(text, folder, context, node)}
        if names:
            nodes[node] = nodes[node].model_copy(update={"files": sorted(names)})
    if not any(node.files for node in nodes.values()):
        return plan
    return plan.model_copy(update={"nodes": nodes, "folder": str(folder.resolve())})


def named(text: str, folder: Path, context: Context, node: str) -> set[str]:
    """The files that one argument names, by their paths from the scenario's folder."""
    rests = [text[start.end() :][:LONGEST_PATH] for start in _START.finditer(text)]
    return {_find(rest, folder, context, node) for rest in rests}


def _texts_by_node(plan: Plan, context: Context) -> dict[str, set[str]]:
    commands: dict[str, list[Command]] = defaultdict(list)
    given: dict[str, set[str]] = defaultdict(set)
    for act in [*plan.effects(Act), *(button.act for button in plan.buttons), *plan.soak.acts]:
        for call in act.calls:
            commands[call.node] += filter(None, [call.command])
            declared = context.role_of(call.node).actions[act.action].options
            files = [value for name, value in call.options.items() if declared[name].type == "file"]
            given[call.node] |= {escape(text) for _, text in _texts(files, ())}
    for name, node in plan.nodes.items():
        commands[name] += node.setup
        commands[name] += [c for program in node.programs for c in (program.command, program.ready) if c]
    return {
        node: given[node] | {text for command in own for text in (*command.argv, *command.env.values())}
        for node, own in commands.items()
    }


def _find(rest: str, folder: Path, context: Context, node: str) -> str:
    """Takes the longest start of `rest` that exists, since a file's name may hold spaces."""
    names = [posixpath.normpath(f".{rest[: end.start()]}") for end in _END.finditer(rest)]
    for name in reversed(names):
        # Unlike Path.exists, this is false for a name that is too long.
        if name.partition("/")[0] != ".." and os.path.exists(folder / name):  # noqa: PTH110
            return name
    if names[0].partition("/")[0] == "..":
        raise _error(context, node, names[0], f"{{here}} leads out of the scenario's folder, to {names[0]}")
    raise _error(context, node, names[0], f"{{here}} names {folder / names[0]}, and there is no such file")


def _error(context: Context, node: str, name: str, message: str) -> BadInput:
    """Points at the text that spells the name, in a role or in the scenario."""
    for source in [*context.roles.sources.values(), context.source]:
        for at, text in _texts(source.data, ()):
            if "{here}" in text and posixpath.basename(name) in text:
                return source.error(at, message)
    return context.error(("nodes", context.members[node].group), message)


def _texts(value: Any, at: Location) -> Iterator[tuple[Location, str]]:
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*at, key))
