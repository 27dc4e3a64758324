"""Writes the hosts' folders. It replaces only what it wrote itself, and nobody has edited."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from secbed.common import files
from secbed.common.errors import BadInput
from secbed.deploy import compose, monitoring, systemd
from secbed.deploy.model import Host
from secbed.deploy.templating import render
from secbed.run.engines import inputs, staging

MANAGERS = ("compose", "systemd")
MANIFEST = ".secbed-deploy.json"
FORMAT = 1
EVERYWHERE = {"cat", "rm", "sh"}


@dataclass(frozen=True)
class File:
    content: bytes
    is_executable: bool = False


def write(out: Path, hosts: Sequence[Host], managers: Sequence[str], force: bool) -> None:
    wanted = {f"{it.node}/{name}": file for it in hosts for name, file in _files(it, managers).items()}
    earlier = _earlier(out)
    edited = [
        name
        for name in sorted({*wanted, *earlier})
        if (out / name).exists()
        and _digest((out / name).read_bytes())
        not in (earlier.get(name), name in wanted and _digest(wanted[name].content))
    ]
    if edited and not force:
        more = f" and {len(edited) - 1} more files" if edited[1:] else ""
        raise BadInput(
            f"{out / edited[0]}{more} would lose changes that secbed did not make. "
            "Move them away, choose another --out, or give --force"
        )
    for name in earlier.keys() - wanted.keys():
        (out / name).unlink(missing_ok=True)
        for parent in PurePosixPath(name).parents[:-1]:
            with contextlib.suppress(OSError):
                (out / parent).rmdir()
    for name, file in wanted.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        files.write(out / name, file.content)
        (out / name).chmod(0o755 if file.is_executable else 0o644)
    digests = {name: _digest(file.content) for name, file in wanted.items()}
    files.write(out / MANIFEST, json.dumps({"format": FORMAT, "files": digests}, indent=1))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _earlier(out: Path) -> dict[str, str]:
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out} is no folder")
    if not (out / MANIFEST).exists():
        return {}
    try:
        stored = json.loads((out / MANIFEST).read_bytes())
        if stored["format"] != FORMAT:
            raise BadInput(f"{out} has the format {stored['format']}, and this secbed writes {FORMAT}")
        return {name: it for name, it in stored["files"].items() if not {"", ".."} & {*name.split("/")}}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"{out / MANIFEST} is damaged; remove it, and give --force") from error


def _files(host: Host, managers: Sequence[str]) -> dict[str, File]:
    values = {
        "host": host,
        "places": host.places,
        "managers": managers,
        "stem": systemd.stem(host),
        "user": systemd.user(host),
        "volumes": compose.volumes(host),
        "images": compose.needed_images(host),
        "tasks_image": compose.tasks_image(host),
        "programs": sorted({argv[0] for argv in host.argvs if "/" not in argv[0]} - EVERYWHERE),
        "others": [name for name in host.needs if name != host.node],
    }
    texts = {"README.md": render("README.md.j2", **values), "config/tasks": render("tasks.j2", **values)}
    texts |= {f"config/templates/{name}": text for name, text in host.config.items()}
    copied = {f"config/project/{name}": path for name, path in host.project.items()}
    if host.project:
        # `{here}/../app` leads through this folder.
        texts["config/project/roles/.keep"] = ""
    if host.monitor:
        texts |= monitoring.files(host.monitor)
    if "compose" in managers:
        texts[compose.FILE] = compose.text(host)
        if host.own_image and host.own_image.startswith("/"):
            sources = staging.named(Path(host.own_image), ["."])
            copied |= {f"{compose.OWN_IMAGE_FOLDER}/{name}": path for name, path in sources.items()}
    if "systemd" in managers:
        texts |= {f"{systemd.FOLDER}/{name}": text for name, text in systemd.units(host).items()}
    return (
        {name: File(text.encode()) for name, text in texts.items()}
        | {name: File(path.read_bytes(), inputs.is_executable(path)) for name, path in copied.items()}
        | {"node": File(render("node.j2", **values).encode(), is_executable=True)}
    )
