"""A user's image, with one more layer that holds `secbed-node` and all that it needs."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from secbed.engines import bases, images, tools
from secbed.errors import EnvironmentFailure
from secbed.notices import Listener, Notice
from secbed.plan.model import Plan

NODE = "/.secbed/bin/secbed-node"


def tag(image: str) -> str:
    return f"secbed-own-{_digest(image)}"


def ensure(plans: Iterable[Plan], tell: Listener) -> dict[str, str]:
    """Gives the id of each layered image, by its tag."""
    wanted = {node.own_image for plan in plans for node in plan.nodes.values() if node.own_image}
    return {tag(image): _add_layer(image, tell) for image in sorted(wanted)}


def _add_layer(image: str, tell: Listener) -> str:
    layer = images.ensure(["layer"], tell)["layer"]
    base = _build_folder(Path(image), tell) if Path(image).is_absolute() else image
    if not bases.pull(base, tell):
        raise EnvironmentFailure(f"the image {image} is not here, and cannot be pulled")
    [found] = json.loads(tools.run(["docker", "image", "inspect", base]))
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
        tell(Notice(kind="progress", text=f"adding secbed's layer to {image}"))
        command = [
            "docker",
            "build",
            "--force-rm",
            f"--tag={tag(image)}",
            f"--label={images.SOURCE_LABEL}={source}",
        ]
        tools.run([*command, "-"], "\n".join(dockerfile), bases.SLOW)
    return images.identify(tag(image))


def _build_folder(folder: Path, tell: Listener) -> str:
    """Its Dockerfile may start from `secbed-node`."""
    images.ensure(["node"], tell)
    name = f"secbed-folder-{_digest(str(folder))}"
    tools.stream(
        ["docker", "build", "--force-rm", f"--tag={name}", f"--network={bases.choose(tell).network}", folder],
        lambda line: tell(Notice(kind="progress", text=f"{folder.name}: {line}")),
    )
    return name


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
