"""Checks an artifact against its own raw record. It only reads the archive's files, and runs none."""

import contextlib
import filecmp
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from secbed.common.errors import BadInput
from secbed.results.store import Store
from secbed.results.summary import Summary
from secbed.study.artifact import archive, redraw
from secbed.study.artifact.record import CHECKSUMS, JSON_BYTES, LABEL, README, Label, Record, digest, facts

LIMITS = (
    "This shows that the figures follow from the samples, not that the samples were measured. Someone who invents "
    "or edits a run and packs it again cannot be detected. Compare the SHA-256 with the one that the authors "
    "published, and use `secbed rerun` to measure for yourself."
)

_SUM = re.compile(r"([0-9a-f]{64}) [ *](?:\./)?(.+)")


@dataclass
class Verified:
    """What `verify` found.

    Attributes:
        sha256: Of the whole file.
        problems: What was altered, added or removed.
        undecided: Files that differ when drawn here, where other versions of the libraries may be the cause.
        versions: Those that the artifact was drawn with and that differ here.
        recomputed: Files that were made again from the samples, and are the same.
    """

    sha256: str
    problems: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    recomputed: list[str] = field(default_factory=list)
    limits: str = LIMITS

    @property
    def ok(self) -> bool:
        return not (self.problems or self.undecided)

    def __bool__(self) -> bool:
        return self.ok


def verify(file: Path) -> Verified:
    with opened(file) as (verified, _):
        return verified


@contextlib.contextmanager
def opened(file: Path) -> Iterator[tuple[Verified, Path]]:
    """Also gives the unpacked artifact, in a temporary folder."""
    is_ours = not archive.names(file).isdisjoint([LABEL, CHECKSUMS, "run.json"])
    if not is_ours:
        raise BadInput(f"{file} is not an artifact that `secbed pack` wrote: it has no {LABEL}")
    verified = Verified(digest(file))
    with tempfile.TemporaryDirectory(prefix="secbed-verify-") as name:
        folder = Path(name, "artifact")
        try:
            _check(verified, folder, set(archive.unpack(file, folder)), Path(name, "drawn"))
        except archive.Refused as error:
            verified.problems.append(f"the archive is refused: {error}")
        except BadInput as error:
            # The store's advice on how to mend a folder does not fit here.
            cause = str(error).replace(f"{folder}/", "").replace(str(folder), "it").partition("; remove")[0]
            if cause.startswith(f"{LABEL} has format"):
                raise BadInput(f"{file}: {cause}") from error
            verified.problems.append(cause)
        yield verified, folder


def _check(verified: Verified, folder: Path, present: set[str], work: Path) -> None:
    problems = verified.problems
    if missing := sorted({LABEL, CHECKSUMS, README, "run.json"} - present):
        problems += [f"{name} was removed" for name in missing]
        return
    for name in (LABEL, CHECKSUMS, README):
        if (folder / name).stat().st_size > JSON_BYTES:
            raise archive.Refused(f"{name} is past the limit of {JSON_BYTES} bytes")
    label = Store(folder).read(Label, LABEL)
    problems += _against_checksums(folder, present)
    if problems:
        return
    # Anyone can redo the checksums, so the rest does not rely on them.
    record = Record(folder)
    problems += [f"{name} was removed" for name in record.names if name not in present]
    if problems:
        return
    archive.check_trials(folder / name for name in record.trials)
    problems += record.faults()
    expected = record.label(label.versions)
    if (folder / LABEL).read_bytes() != expected.model_dump_json(indent=1).encode():
        problems.append(
            f"run.json, a trial, a source or {LABEL} was altered: the record's digest does not match"
        )
    if problems:
        return
    here = redraw.versions()
    verified.versions = {
        name: version for name, version in label.versions.items() if here.get(name) != version
    }

    drawn = redraw.redraw(folder, ["run.json", *record.trials], work)
    drawn[README] = work / README
    drawn[README].write_text(record.readme(label), encoding="utf-8")
    for name in sorted((present - {*record.names, LABEL, CHECKSUMS}) | drawn.keys()):
        if name not in drawn:
            fault = f"{name} was added"
        elif name not in present:
            fault = f"{name} was removed"
        elif filecmp.cmp(folder / name, drawn[name], shallow=False):
            verified.recomputed += [name] if name != README else []
            continue
        else:
            fault = f"{name} is not what the samples and the manifest give"
        if verified.versions and _may_differ(name, folder, present, drawn, label):
            verified.undecided.append(name)
        else:
            problems.append(fault)


def _against_checksums(folder: Path, present: set[str]) -> Iterator[str]:
    listed = {}
    for number, line in enumerate((folder / CHECKSUMS).read_bytes().decode(errors="replace").split("\n"), 1):
        if match := _SUM.fullmatch(line):
            listed[match[2]] = match[1]
        elif line:
            yield f"{CHECKSUMS}:{number}: this is not a checksum and a name"
            return
    for name in sorted((present | listed.keys()) - {CHECKSUMS}):
        if name not in listed:
            yield f"{name} was added"
        elif name not in present:
            yield f"{name} was removed"
        elif digest(folder / name) != listed[name]:
            yield f"{name} was altered"


def _may_differ(name: str, folder: Path, present: set[str], drawn: dict[str, Path], label: Label) -> bool:
    """Other versions draw and word things in their own way, but must find the same numbers."""
    if name == README:
        return set(facts(label)) <= set((folder / name).read_bytes().decode(errors="replace").splitlines())
    if name == "summary.json":
        return name in present and _same_numbers(Store(folder).summary(), Store(drawn[name].parent).summary())
    return name in ("report.html", "replay.html", "summary.csv") or name.startswith(("figures/", "tables/"))


def _same_numbers(packed: Summary, drawn: Summary) -> bool:
    if (packed.ok, packed.manifest, len(packed.variants)) != (drawn.ok, drawn.manifest, len(drawn.variants)):
        return False
    for a, b in zip(packed.variants, drawn.variants, strict=True):
        if a.measures.keys() != b.measures.keys() or a.params != b.params:
            return False
        for name, estimate in a.measures.items():
            ours, theirs = (
                np.array([e.mean, e.ci95, *e.values], float) for e in (estimate, b.measures[name])
            )
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True):
                return False
    return True
