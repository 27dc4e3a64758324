"""Reads images/Dockerfile, and cuts out the part that one target needs."""

import re
from dataclasses import dataclass

from secbed import paths

PATH = paths.ROOT / "images" / "Dockerfile"
PREBUILT_FOLDER = "prebuilt"

_PREBUILT = f"FROM base AS build\nCOPY {PREBUILT_FOLDER} images/tools /out/\nRUN chmod 755 /out/*\n"


@dataclass(frozen=True)
class Stage:
    parent: str
    text: str


def stages() -> dict[str, Stage]:
    return _parse(PATH.read_text(encoding="utf-8"))


def defaults() -> dict[str, str]:
    """The arguments that name the base images."""
    return dict(re.findall(r"^ARG (\w+)=(\S+)$", PATH.read_text(encoding="utf-8"), re.MULTILINE))


def cut(target: str, prebuilt: bool) -> str:
    """Docker's classic builder would run every stage before the target, needed or not.

    With `prebuilt`, the daemons come from the context and nothing is compiled.
    """
    found = stages() | (_parse(_PREBUILT) if prebuilt else {})
    needed = {target}
    for name, stage in reversed(found.items()):
        if name in needed:
            needed |= {stage.parent, *re.findall(r"--from=(\S+)", stage.text)}
    arguments = "".join(f"ARG {name}={value}\n" for name, value in defaults().items())
    return arguments + "".join(stage.text for name, stage in found.items() if name in needed)


def _parse(text: str) -> dict[str, Stage]:
    found = re.finditer(r"^FROM (\S+) AS (\S+)$.*?(?=^FROM |\Z)", text, re.MULTILINE | re.DOTALL)
    return {each[2]: Stage(parent=each[1], text=each[0]) for each in found}
