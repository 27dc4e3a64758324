"""Values that only the host knows: what its user types, and the text of another node's public file."""

import re
import secrets
import shlex

# Random, so that no text of a scenario's can pass for a mark.
_EDGE = secrets.token_hex(8)
_MARK = re.compile(rf"{_EDGE}<(.*?)>{_EDGE}")
# As the script `tasks` finds it in a configuration file.
_IN_FILE = re.compile(r"@@[\w-]+/[\w.-]+@@")


def argument(number: int, form: str) -> str:
    """`form` is empty, `uri` for its percent-encoding, or `name` for what follows its last slash."""
    spelt = {"": f"${{{number}}}", "uri": f'$(uri "${{{number}}}")', "name": f"${{{number}##*/}}"}
    if form not in spelt:
        raise ValueError(f"an argument has the forms .uri and .name, not .{form}")
    return _mark(spelt[form])


def public_text(node: str, file: str) -> str:
    if not _IN_FILE.fullmatch(f"@@{node}/{file}@@"):
        raise ValueError(f"'{file}' is not the name of a public file")
    return _mark(f"$(public {node}/{file})")


def nodes_in(text: str) -> list[str]:
    return re.findall(rf"{_EDGE}<\$\(public ([\w-]+)/", text)


def is_in(text: str) -> bool:
    return _EDGE in text


def for_shell(text: str) -> str:
    """One word, in which all but the late values is literal."""
    pieces = _MARK.split(text)
    words = [f'"{piece}"' if n % 2 else shlex.quote(piece) for n, piece in enumerate(pieces) if piece]
    return "".join(words) or "''"


def for_file(text: str) -> str:
    if found := _IN_FILE.search(text):
        raise ValueError(f"{found[0]} would be taken for the name of a public file")
    return _MARK.sub(lambda mark: f"@@{mark[1].removeprefix('$(public ').removesuffix(')')}@@", text)


def _mark(shell: str) -> str:
    return f"{_EDGE}<{shell}>{_EDGE}"
