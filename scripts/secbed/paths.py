"""Where the shipped files are."""

from pathlib import Path

from secbed.errors import BadInput, unknown

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = ROOT / "configs"
DAEMONS = ROOT / "daemons"
SCENARIOS = ROOT / "scenarios"
TOOLS = ROOT / "images" / "tools"

DEMO = "ndn-moderation"


def shipped(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.yml"))}


def find(kind: str, name: str, folder: Path) -> Path:
    """The file that `name` is the path of, or else the shipped one of that name."""
    if Path(name).is_file():
        return Path(name)
    files = shipped(folder)
    if name in files:
        return files[name]
    if Path(name).suffix or len(Path(name).parts) > 1:
        raise BadInput(f"{name}: no such file")
    raise BadInput(unknown(kind, name, files))


def beside(file: Path, scenario: str) -> str:
    """A scenario that `file` names: a path from its folder, or else a shipped name."""
    return str(file.parent / scenario) if Path(scenario).suffix else scenario
