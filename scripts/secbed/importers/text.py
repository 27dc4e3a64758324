"""Lines, words and numbers, as editors and spreadsheets leave them."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from secbed.importers.model import LineError

LARGEST = Decimal("1e15")

_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_WITH_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_ERROR_CELL = re.compile(r'(?:^|[;,\t])"?(#(?:N/A|(?:REF|VALUE|NUM|NULL|DIV/0)!|NAME\?))"?(?=[;,\t]|$)')


def lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered as an editor does, which `splitlines` would not after a form feed."""
    return enumerate(re.split(r"\r\n?|\n", text), 1)


def rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that has any, without its comment."""
    for line, whole in lines(text):
        words = whole.partition("#")[0].replace(";", " ").replace('"', " ").split()
        if "," in whole:
            words = [word for word in words if word.strip(",")]
        if len(words) == 1:
            words = [word for word in words[0].split(",") if word]
        if words:
            yield line, words


def refuse_error_cells(text: str) -> None:
    """Refuses a spreadsheet's error values, such as `#REF!`, which would otherwise be skipped as comments."""
    for line, whole in lines(text):
        if "#" in whole and (found := _ERROR_CELL.search(whole)) and "#" not in whole[: found.start()]:
            raise LineError(line, f"{found[1]} is a spreadsheet's error; put the value in its place")


def quoted(word: str) -> str:
    return f"'{word[:60]}{'...' if word[60:] else ''}'"


class Numbers:
    """Reads a file's numbers. A comma is a decimal mark if one of `cells` can be read no other way."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        proofs = (
            cell
            for cell in cells
            if "," in cell and _WITH_COMMA.fullmatch(cell) and not _GROUPED.fullmatch(cell)
        )
        self._decimal_comma = next(proofs, None)
        self._known: dict[str, Decimal] = {}  # a long plan repeats most of its cells

    def read(self, cell: str, what: str, line: int) -> Decimal:
        if cell not in self._known:
            if (value := self.signed(cell, what, line)) < 0:
                raise LineError(line, f"the {what} {quoted(cell)} is negative")
            self._known[cell] = abs(value)
        return self._known[cell]

    def signed(self, cell: str, what: str, line: int) -> Decimal:
        if not cell:
            raise LineError(line, f"the {what} is missing")
        if self._decimal_comma and "." in cell:
            raise LineError(
                line,
                f"the {what} {quoted(cell)} has a point, but {quoted(self._decimal_comma)} has a decimal comma; "
                "use one decimal mark and no thousands separator",
            )
        plain = cell.replace(",", ".") if self._decimal_comma else cell
        plain = plain.replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(plain):
            hint = (
                "; write a decimal point and no thousands separator"
                if re.search(r"\d[,.\s']\d", cell)
                else ""
            )
            raise LineError(line, f"the {what} {quoted(cell)} is not a plain number{hint}")
        if abs(value := Decimal(plain)) > LARGEST:
            raise LineError(line, f"the {what} {quoted(cell)} is too large")
        return value


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace(",", ".")))
