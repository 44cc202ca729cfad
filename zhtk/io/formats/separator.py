"""Distinguishes a table from plain lines of text, and finds the separator between a table's cells."""

from collections import Counter

from zhtk.io.batch import SAMPLE_ROWS, ReadOptions
from zhtk.io.columns.cell_values import TextRows, is_label_like
from zhtk.io.columns.header import find_header_by_names
from zhtk.io.columns.names import ends_like
from zhtk.io.formats.delimited import split_cells
from zhtk.runtime.notes import note

_ONE_COLUMN = "\x1f"  # a separator that never occurs, for a table of one column whose cells may be quoted
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ","}  # for --sep
_UNMISTAKABLE_SEPARATORS = ("|,|", "_!_", "|||", "\x01")  # ordinary texts never have one of these in every line
_MIN_AGREEING_SHARE = 0.9  # of the lines, which must have the separator or the same number of cells


def find_separator(head: bytes, source: str, options: ReadOptions, is_table: bool) -> str | None:
    """Return the separator of a table, or None for plain lines.

    `head` is the start of the file. `is_table` means that the file's extension or --from says that it is a table.
    """
    if options.separator:
        return _NAMED_SEPARATORS.get(options.separator.lower(), options.separator)
    lines = [line for line in head.splitlines(keepends=True)[:SAMPLE_ROWS] if line.strip()]
    for separator in _UNMISTAKABLE_SEPARATORS:  # such as `102_!_体育_!_国足获胜`
        if len(lines) > 1 and sum(separator.encode() in line for line in lines) >= _MIN_AGREEING_SHARE * len(lines):
            return separator

    sample = b"".join(lines)
    tables = {separator: _split_rows(sample, separator) for separator in "\t,;|" if separator.encode() in sample}
    if header_separator := _separator_of_header(tables, options, is_table):
        return header_separator
    tables.pop("|", None)  # titles such as `快讯|国足获胜` have it too, so only a header shows that it separates cells

    # The file has one column if its name gives the label, or if a whole line such as `内容` is its header.
    first_lines = [[line.strip('" \t')] for line in sample.decode(errors="replace").strip().splitlines()[:2]]
    if options.label_is_known or (is_table and find_header_by_names(first_lines, options) is not None):
        return _ONE_COLUMN

    expects_table = is_table or bool(options.text_field or options.label_field or options.header)
    if even_separator := _separator_of_even_rows(tables, source, expects_table):
        return even_separator
    # The rows are uneven if texts contain the separator without quotes. The file is still a table, with bad rows to
    # report.
    for separator, rows in tables.items():
        if expects_table and rows and min(map(len, rows[1:] or rows)) > 1:
            return separator
    return _ONE_COLUMN if is_table else None


def _split_rows(sample: bytes, separator: str) -> TextRows:
    """Return the rows that the separator would give, without the empty ones."""
    rows = [[cell.strip() for cell in row] for block in split_cells([sample], separator) for row in block.rows]
    return [row for row in rows if any(row)]


def _separator_of_header(tables: dict[str, TextRows], options: ReadOptions, is_table: bool) -> str | None:
    """Return the separator that gives a header with common names, as `;` does for `内容;类别`, or None."""
    if options.header is False:
        return None
    for separator, rows in tables.items():
        index = find_header_by_names(rows, options)
        if index is not None and len(rows[index]) > 1 and (is_table or _is_real_header(rows, index, separator)):
            return separator
    return None


def _is_real_header(rows: TextRows, index: int, separator: str) -> bool:
    """Return whether a row is a header, and not a sentence such as `问题,怎么办` that was typed into a pipe.

    The row is a header if it has tabs, if it has two column names, or if most rows below it have as many cells.
    """
    name_count = sum(find_header_by_names([[cell]], ReadOptions()) == 0 for cell in rows[index])
    are_as_wide = [len(row) >= len(rows[index]) for row in rows[index + 1 :]]
    return separator == "\t" or name_count > 1 or 2 * sum(are_as_wide) > len(are_as_wide)


def _separator_of_even_rows(tables: dict[str, TextRows], source: str, expects_table: bool) -> str | None:
    """Return the separator that gives nearly all rows the same number of cells, or None.

    Sentences such as `你好,发票丢了` have commas too. So where no table is expected, a comma or semicolon also needs
    a label-like column name in the first row, or a column of labels.
    """
    for separator, rows in tables.items():
        if not rows:
            continue
        width, count = Counter(map(len, rows)).most_common(1)[0]
        allowance = 1 if len(rows) > 2 else 0  # one more row may differ, such as a title
        if width <= 1 or count < _MIN_AGREEING_SHARE * len(rows) - allowance:
            continue
        even_rows = [row for row in rows if len(row) == width]
        has_label_name = len(even_rows) > 1 and any(ends_like("label", cell) for cell in even_rows[0])
        if separator == "\t" or expects_table or has_label_name:
            return separator
        if _has_label_column(even_rows):
            note(
                f"{source}: read as a table, because '{separator}' seems to separate a label from the text. "
                "To read each whole line as a text, give --from lines"
            )
            return separator
    return None


def _has_label_column(rows: TextRows) -> bool:
    """Return whether the first or the last column has labels. After a column of ids, the second may too."""
    columns = (0, 1, -1) if all(row[0].isdecimal() for row in rows) else (0, -1)
    return len(rows) >= 4 and any(is_label_like([row[column] for row in rows]) for column in columns)
