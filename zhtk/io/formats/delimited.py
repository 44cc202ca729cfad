"""CSV and TSV: finding the separator, cutting lines into cells, and writing cells that stay text."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import methodcaller
from typing import Any

from zhtk.io.batch import SAMPLE_ROWS, Problem, ReadOptions
from zhtk.io.columns.header import is_label_like, named_header
from zhtk.io.columns.names import hints_at
from zhtk.io.columns.table import Cells, Row
from zhtk.io.failure import ERROR_MARK, failure_in
from zhtk.io.files.decoding import MAX_LINE_BYTES, UNDECODABLE, count_lines, is_valid
from zhtk.io.formats.lines import parse_lines, parse_plain
from zhtk.runtime.notes import note

ONE_COLUMN = "\x1f"  # a separator that never occurs, so that only quoting applies

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ","}
_UNMISTAKABLE = ("|,|", "_!_", "|||", "\x01")  # no prose has one in every line
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
# Excel would round these or drop their zeros. A trailing tab makes it keep them as typed.
_FRAGILE_DIGITS = re.compile(r"(?:-?[0-9]{12,}|0[0-9]+)\t*")
_GUARDS = re.compile(r"'[=+\-@\t\r]"), re.compile(r'\t(?<=[0-9]\t)[",\r\n]')


def find_separator(head: bytes, source: str, options: ReadOptions, is_table: bool) -> str | None:
    """The separator of a table, or None for plain lines. `is_table` means that the name or --from says so."""
    if options.separator:
        return _NAMED_SEPARATORS.get(options.separator.lower(), options.separator)
    lines = [line for line in head.splitlines(keepends=True)[:SAMPLE_ROWS] if line.strip()]
    for separator in _UNMISTAKABLE:
        if len(lines) > 1 and sum(separator.encode() in line for line in lines) >= 0.9 * len(lines):
            return separator
    head = b"".join(lines)
    tables = {}
    for separator in "\t,;|":
        if separator.encode() in head:
            rows = [row for grid in split_cells([head], separator) for row in grid.rows]
            tables[separator] = [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    for separator, rows in tables.items():
        at = named_header(rows, options) if options.header is not False else None
        if at is not None and len(rows[at]) > 1 and (is_table or _has_table_below(rows, at, separator)):
            return separator
    tables.pop("|", None)  # titles have it too, so only a header shows that it separates
    first = [[line.strip('" \t')] for line in head.decode(errors="replace").strip().splitlines()[:2]]
    if options.label_is_known or (is_table and named_header(first, options) is not None):
        return ONE_COLUMN
    is_expected = is_table or bool(options.text_field or options.label_field or options.header)
    for separator, rows in tables.items():
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if width > 1 and count >= 0.9 * len(rows) - (len(rows) > 2):
            full = [row for row in rows if len(row) == width]
            if separator == "\t" or is_expected or (len(full) > 1 and any(hints_at("label", cell) for cell in full[0])):
                return separator
            if _ends_in_labels(full):
                note(
                    f"{source}: read as a table, with a label at each '{separator}'. For whole lines, give --from lines"
                )
                return separator
    # A table whose texts hold bare separators is still one, and its broken rows are reported.
    for separator, rows in tables.items():
        if is_expected and rows and min(map(len, rows[1:] or rows)) > 1:
            return separator
    return ONE_COLUMN if is_table else None


def _has_table_below(rows: list[list[str]], at: int, separator: str) -> bool:
    """`问题,怎么办` typed into a pipe is a sentence, unless both of its parts are column names."""
    names = sum(named_header([[cell]], ReadOptions()) == 0 for cell in rows[at])
    below = [len(row) >= len(rows[at]) for row in rows[at + 1 :]]
    return separator == "\t" or names > 1 or 2 * sum(below) > len(below)


def _ends_in_labels(rows: list[list[str]]) -> bool:
    """Sentences have commas too, so an unnamed stream needs a column of repeated labels."""
    ends = (0, 1, -1) if all(row[0].isdecimal() for row in rows) else (0, -1)  # an id may come first
    return len(rows) >= 4 and any(is_label_like([row[end] for row in rows]) for end in ends)


def split_cells(blocks: Iterable[bytes], separator: str) -> Iterator[Cells]:
    is_quoted = len(separator) == 1 and separator not in ' "\r\n'
    return _quoted_cells(blocks, separator) if is_quoted else _bare_cells(blocks, separator)


def _bare_cells(blocks: Iterable[bytes], separator: str) -> Iterator[Cells]:
    line, cut = 1, None
    for block in blocks:
        batch = parse_lines(block, "", line, parse_plain)
        texts = [record["text"] for record in batch.records]
        cut = cut or (_cut_at_spaces(texts) if separator == " " else methodcaller("split", separator))
        yield Cells(list(map(cut, texts)), batch.lines, batch.problems, separator)
        line += count_lines(block)


def _cut_at_spaces(lines: list[str]) -> Callable[[str], list[str]]:
    """Texts have spaces too, so unless all lines have as many, only the label is cut off: the end that varies less."""
    words = [line.split() for line in lines[:SAMPLE_ROWS]]
    if len(set(map(len, words))) == 1 and len(words[0]) <= 3:
        return methodcaller("split", None, len(words[0]) - 1)
    first, last = (len({row[end] for row in words}) for end in (0, -1))
    return methodcaller("split" if first <= last else "rsplit", None, 1)


def _quoted_cells(blocks: Iterable[bytes], separator: str) -> Iterator[Cells]:
    csv.field_size_limit(MAX_LINE_BYTES)
    blocks = iter(blocks)
    line = 1
    for block in blocks:
        text = block.decode(errors="surrogateescape")
        lines = _lines(text)
        is_plain = ERROR_MARK not in block and is_valid(block) and not any(g.search(text) for g in _GUARDS)
        rows = _one_row_a_line(lines, separator) if is_plain else None
        if rows is not None:
            yield Cells(rows, range(line, line + len(rows)), [], separator)
            line += len(rows)
            continue
        pending = deque(lines)
        rows, numbers, problems = [], [], []
        while pending:
            cells, used = _next_row(pending, blocks, separator)
            raw = "".join(used).encode(errors="surrogateescape")
            if problem := failure_in(raw, line) or _problem(raw, cells, line):
                problems.append(problem)
            elif cells is not None:
                rows.append(list(map(_unguard, cells)))
                numbers.append(line)
            line += len(used)
        yield Cells(rows, numbers, problems, separator)


def _lines(text: str) -> list[str]:
    # str.splitlines would also cut at U+2028 and U+0085.
    return io.StringIO(text, newline="").readlines()


def _problem(raw: bytes, cells: Row | None, line: int) -> Problem | None:
    if cells is None:
        return Problem(line, 'a cell opens with " and is not closed. Inside quotes, write " as ""')
    return None if is_valid(raw) else Problem(line, UNDECODABLE)


def _one_row_a_line(lines: list[str], separator: str) -> list[Row] | None:
    try:
        rows = list(csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return None
    return rows if len(rows) == len(lines) else None


def _next_row(pending: deque[str], blocks: Iterator[bytes], separator: str) -> tuple[Row | None, list[str]]:
    """One row's cells, or None if it is broken, and the lines that it took."""
    used = [pending.popleft()]
    bare = used[0].rstrip("\r\n").split(separator)
    if '"' not in used[0]:
        return bare, used

    def feed() -> Iterator[str]:
        yield used[0]
        while True:
            if not pending:
                pending.extend(_lines(next(blocks, b"").decode(errors="surrogateescape")))
            if not pending:
                return
            used.append(pending.popleft())
            yield used[-1]

    try:
        cells = next(csv.reader(feed(), delimiter=separator, strict=True))
        # Two stray quotes in unquoted tab-separated text can pass for one long cell.
        is_stray = separator == "\t" and len(used) > 1 and {line.count("\t") for line in used} == {len(cells) - 1}
        if not is_stray or len(cells) == 1:
            return cells, used
        is_text = True
    except csv.Error:
        # As in `"非诚勿扰"开播`: the quotes belong to the text.
        is_text = separator == "\t" or (len(used) == 1 and used[0].count('"') % 2 == 0)
    pending.extendleft(reversed(used[1:]))
    return bare if is_text else None, used[:1]


def _unguard(cell: str) -> str:
    if cell[:1] == "'" and _FORMULA.match(cell):
        return cell[1:]
    return cell[:-1] if cell[-1:] == "\t" and _FRAGILE_DIGITS.fullmatch(cell) else cell


def _guard(cell: str, separator: str) -> str:
    if _FRAGILE_DIGITS.fullmatch(cell):
        return cell + "\t" if separator == "," or cell.endswith("\t") else cell
    return "'" + cell if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell


def dump_delimited(rows: Iterator[list[Any]], separator: str) -> Iterator[bytes]:
    mark = "\ufeff" if separator == "," else ""  # without it, Chinese Excel reads a CSV as GBK
    while part := list(islice(rows, SAMPLE_ROWS)):
        text = io.StringIO()
        cells = (["" if cell is None else _guard(str(cell), separator) for cell in row] for row in part)
        csv.writer(text, delimiter=separator).writerows(cells)
        yield (mark + text.getvalue()).encode()
        mark = ""
