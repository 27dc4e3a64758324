"""A user's image, with one more layer that holds `secbed-node` and all that it needs."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from secbed.common.errors import EnvironmentFailure
from secbed.plan.model import Plan
from secbed.run.engines import base_images, dockerd, images, tools
from secbed.run.notices import Listener, Notice

NODE = "/.secbed/bin/secbed-node"


def tag(image: str) -> str:
    return f"secbed-own-{_digest(image)}"


def ensure(plans: Iterable[Plan], notify: Listener) -> dict[str, str]:
    """Gives the id of each layered image, by its tag."""
    wanted = {node.own_image for plan in plans for node in plan.nodes.values() if node.own_image}
    return {tag(image): _add_layer(image, notify) for image in sorted(wanted)}


def _add_layer(image: str, notify: Listener) -> str:
    layer = images.ensure(["layer"], notify)["layer"]
    base = _build_folder(Path(image), notify) if Path(image).is_absolute() else image
    if error := base_images.try_pull(base, notify):
        raise EnvironmentFailure(f"the image {image} is not here, and {error}")
    [found] = json.loads(tools.run([dockerd.client(), "image", "inspect", base]))
    config = found["Config"] or {}
    own = {
        "entrypoint": config.get("Entrypoint") or [],
        "command": config.get("Cmd") or [],
        "user": config.get("User") or "",
    }
    dockerfile = [
        f"FROM {base}",
        f"COPY --from={images.tag('layer')} /.secbed /.secbed",
        f"ENV SECBED_IMAGE={json.dumps(own).encode().hex()}",
        "USER 0:0",
        "HEALTHCHECK NONE",
    ]
    source = _digest(found["Id"] + layer)
    if not images.labelled(tag(image), source):
        notify(Notice(kind="progress", text=f"adding secbed's layer to {image}"))
        command = [
            *dockerd.build_command(),
            f"--tag={tag(image)}",
            f"--label={images.SOURCE_LABEL}={source}",
        ]
        tools.run([*command, "-"], "\n".join(dockerfile), base_images.SLOW)
    return images.identify(tag(image))


def _build_folder(folder: Path, notify: Listener) -> str:
    """Builds a user's Dockerfile. `secbed-node` is built first, since that file may start from it."""
    images.ensure(["node"], notify)
    name = f"secbed-folder-{_digest(str(folder))}"
    tools.stream(
        [
            *dockerd.build_command(),
            f"--tag={name}",
            f"--network={base_images.choose(notify).network}",
            folder,
        ],
        lambda line: notify(Notice(kind="progress", text=f"{folder.name}: {line}")),
    )
    return name


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
