"""Finds where a table starts among titles and comments, and whether it has a header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath

from metricstudio.core.errors import InputError
from metricstudio.data import vocabulary
from metricstudio.data.images import SUFFIXES
from metricstudio.data.limits import check_count
from metricstudio.data.numerals import is_missing, is_number
from metricstudio.data.options import ImportOptions
from metricstudio.data.questions import Question
from metricstudio.data.table import column_names, counted, plain

Row = list[str]

COMMENT_MARKS = ("#", "%", "//", ";;", "```")
_SPREADSHEET_ERRORS = ("#N/A", "#NAME?", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!")
_EDGE = 24  # the columns examined at each side of a wide table


@dataclass(frozen=True)
class Layout:
    start: int  # position of the first data row among the rows examined
    first: int  # position of the header, or of the first data row
    names: list[str]
    named: bool
    padded_width: int  # with the empty cells that end every row
    numeric: tuple[int, ...]  # some of the columns that hold numbers
    notes: tuple[str, ...]

    def is_comment(self, row: Row) -> bool:
        return _is_comment(row, self.padded_width, 0 in self.numeric)


def find_layout(name: str, rows: Sequence[Row], options: ImportOptions, spaced: bool = False) -> Layout:
    """`rows` are the first rows that are not blank, with trimmed cells."""
    unmarked = [row for row in rows if not _marked(row)]
    padded_width = Counter(map(len, unmarked or rows)).most_common(1)[0][0]
    check_count(name, padded_width, "columns")
    full = [row for row in unmarked or rows if len(row) == padded_width]
    body = full[len(full) // 3 :] if len(full) > 2 else full[-1:]
    width = max(map(_used, body))
    probes = [column for column in range(width) if column < _EDGE or column >= width - _EDGE]
    numeric = tuple(column for column in probes if _mostly_numbers([row[column] for row in body]))
    live = [at for at, row in enumerate(rows) if not _is_comment(row, padded_width, 0 in numeric)]
    if not live or (not unmarked and padded_width < 2):
        raise InputError(f"{name} holds nothing but comments.")

    if options.skip_lines == "auto":
        data = next((at for at in live if _is_data(rows[at], width, numeric)), live[0])
        lead = [at for at in live if at < data]
    else:
        data, lead = live[0], []
    header = None
    if options.header != "no":
        if len(numeric) <= 2:  # a stray word or two make a row look like a header, but its class recurs below
            lead_words = [at for at in lead if not _recurs(rows[at], [row for row in body if row is not rows[at]])]
        else:
            lead_words = lead
        header = _best_header(rows, lead_words, width, spaced)
        below = [row for row in full if row is not rows[data]]
        if header is None and (options.header == "yes" or _names_columns(name, rows[data], below, numeric)):
            header = data
    if header is not None:
        start, cells = header + 1, rows[header]
    else:
        # What might be a damaged first row stays in, to be refused with its number.
        start = next((at for at in lead if _might_be_data(rows[at], width, spaced)), data)
        cells = _commented_header(rows[start - 1], width) if start and options.header != "no" else []
        header = start - 1 if cells else None

    notes = []
    first = start if header is None else header
    if first and options.skip_lines == "auto":
        notes.append(f"Skipped {counted(first, 'line')} of titles or comments above the table.")
    if header is None:
        notes += ["The first row holds values, so the columns are named by number."] * (options.header == "auto")
    elif len(cells) < width or _used(cells) > padded_width:
        cells = _complete(name, cells, body, width, numeric, spaced)
    width = max(width, _used(cells))
    names = column_names(cells[:width] or [""] * width)
    return Layout(start, first, names, header is not None, padded_width, numeric, tuple(notes))


def _marked(row: Row) -> bool:
    return row[0].startswith(COMMENT_MARKS) and not row[0].upper().startswith(_SPREADSHEET_ERRORS)


def _is_comment(row: Row, width: int, starts_with_number: bool) -> bool:
    """ "#1" may be a name, so a full row counts as a comment only where a number should stand."""
    return _marked(row) and (len(row) != width or starts_with_number or _used(row) == 1 or row[0][:2] == "# ")


def _used(row: Row) -> int:
    """The width without trailing empty cells."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1]), 0)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _mostly_numbers(cells: list[str]) -> bool:
    known = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, known)) > len(known)


def _is_data(row: Row, width: int, numeric: tuple[int, ...]) -> bool:
    if len(row) < width or 2 * _filled(row) <= width:
        return False
    cells = [row[column] for column in numeric if not is_missing(row[column])]
    return 2 * sum(map(is_number, cells)) >= len(cells)


def _might_be_data(row: Row, width: int, spaced: bool) -> bool:
    numbers = sum(map(is_number, row))
    if numbers and 2 * numbers >= _filled(row):
        return True
    return 2 * _filled(row) > width and (len(row) == width or not spaced)


def _best_header(rows: Sequence[Row], lead: list[int], width: int, spaced: bool) -> int | None:
    """Rows of group names or units repeat themselves or have gaps; the true header does so least."""
    candidates = [
        at
        for at in lead
        if 2 * _filled(rows[at]) >= width
        and 2 * sum(map(is_number, rows[at][: 2 * _EDGE])) < _filled(rows[at][: 2 * _EDGE])
        and (width - 1 <= len(rows[at]) <= width if spaced else len(rows[at]) > 1)
    ]

    def merit(at: int) -> tuple[int, bool, int]:
        telling = any(plain(cell) in vocabulary.ANY_ROLE for cell in rows[at][:_EDGE] + rows[at][-_EDGE:])
        # Of equals the first wins, so that the rest are refused rather than lost; but any title splits at spaces.
        return len(set(rows[at]) - {""}), telling, at if spaced else -at

    return max(candidates, key=merit, default=None)


def _recurs(row: Row, body: list[Row]) -> bool:
    words = [(at, cell) for at, cell in enumerate(row[:_EDGE]) if not is_missing(cell) and not is_number(cell)]
    return any(other[at : at + 1] == [cell] for at, cell in words for other in body)


def _names_columns(name: str, row: Row, below: list[Row], numeric: tuple[int, ...]) -> bool:
    """Whether a row that is not plainly words above numbers is a header all the same."""
    probes = [column for column in range(len(row)) if column < _EDGE or column >= len(row) - _EDGE]
    words = [column for column in probes if not is_number(row[column]) and not is_missing(row[column])]
    if not below or len(row) != len(below[0]):
        return bool(words) and (len(words) == len(probes) or (bool(below) and _is_ramp(row, 1)))
    if any(PurePath(row[column]).suffix.lower() in SUFFIXES for column in words):
        return False
    seen = {column: Counter(other[column].lower() for other in below) for column in words}
    if any(row[column].lower() in seen[column] for column in words):
        return False
    if len(words) == _filled([row[column] for column in probes]):
        return True
    if any(plain(row[column]) in vocabulary.ANY_ROLE for column in words):
        return True
    fractions = any("." in cell or "," in cell for other in below for cell in other[:_EDGE] if is_number(cell))
    counted_from_0 = list(map(str, range(len(row) - 1)))
    if fractions and len(row) > 3 and row in (["0", *counted_from_0], [*counted_from_0, "0"]):
        return True  # two data frames side by side
    # Numbers can be names too: 0, 1, 2 from a data frame, or years, or wavelengths.
    if not _is_ramp(row) or 4 * sum(_is_ramp(other) for other in below[:20]) > min(len(below), 20):
        return False
    odd_word = any(column in numeric or 2 * len(seen[column]) <= len(below) for column in words)
    counting = _is_ramp(row, 1) and next(filter(is_number, row)) in ("0", "1")
    if len(numeric) >= 8 or (counting and (odd_word or fractions)):
        return True
    if not odd_word and not counting:
        return False
    raise Question(
        f"The first row of {name} ({', '.join(row[:6])}) could be column names or values. "
        "Say whether it is a header, yes or no (--header).",
        "header",
        ("yes", "no"),
    )


def _is_ramp(row: Row, step: int | None = None) -> bool:
    """Whether the row's numbers rise steadily, by `step` if that is given."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in row[: 2 * _EDGE] if is_number(cell)]
    except ValueError:
        return False
    steps = [after - before for before, after in pairwise(numbers)]
    if step or len(steps) < 7:
        return bool(steps) and min(steps) == max(steps) == (step or abs(steps[0]) or 1)
    return min(steps) > 0 or max(steps) < 0


def _commented_header(row: Row, width: int) -> Row:
    """The names in "# a, b, c", as NumPy writes them."""
    if not _marked(row):
        return []
    first = row[0].lstrip("#%/; ")
    cells = row[1:] if not first and len(row) > width else [first or row[0], *row[1:]]
    return cells if _used(cells) == width and not any(map(is_number, cells)) else []


def _complete(name: str, header: Row, body: list[Row], width: int, numeric: tuple[int, ...], spaced: bool) -> Row:
    """A header may lack one name: that of the row names in front, or of the label at either end."""
    split_text = spaced and any(not {at, at + 1} & set(numeric) for at in (0, width - 2))  # "Iris setosa", unquoted
    if len(header) != width - 1 or split_text:
        raise InputError(
            f"{name}: the header has {counted(_used(header), 'name')}, but the rows have {counted(width, 'cell')}. "
            "Mend the header, check the separator, or skip the lines above the table (--skip-lines)."
        )
    first = [row[0] for row in body]
    row_names = len(set(first)) == len(first) and all(map(str.isdecimal, first))
    return ["", *header] if 0 not in numeric or row_names else [*header, ""]
