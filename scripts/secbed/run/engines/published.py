"""Where the images of a published release are. A clone has none, and builds its own."""

from secbed import __version__
from secbed.common import paths

# `scripts/release` writes this file into the wheel and the source archive. It holds the prefix of the images' names.
PATH = paths.ROOT / "images" / "published.txt"
ARCHITECTURE = "amd64"
# Steps on the way to an image, and the image with NFD, whose base users pull from its makers.
LEFT_OUT = {"base", "python", "libraries", "sources", "skeleton", "build", "dtn7-build", "ndn-nfd"}


def name(target: str) -> str | None:
    if target in LEFT_OUT or not PATH.exists():
        return None
    return f"{PATH.read_text('utf-8').strip()}/{target}:{__version__}"
