"""JSON lines and JSON arrays, with every number's digits kept."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import orjson

from zhtk.core.errors import DataError, ZhtkError
from zhtk.core.rows import Record
from zhtk.io.batch import SAMPLE_ROWS, Batch, Chunk, FieldChoice, Problem, ReadOptions, place
from zhtk.io.failure import ERROR_MARK, failure_in
from zhtk.io.files.decoding import UNDECODABLE, count_lines
from zhtk.io.records import choose_from, renamed, whole_characters

MAX_DEPTH = 200

# orjson rounds numbers of more digits than a double holds.
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789.", b"0" * 10)
_LONG_NUMBER = b"0" * 18
_GAP = re.compile(r"\s*")
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


Dialect = Callable[[list[Record]], list[Record]]


def jsonl_chunks(
    blocks: Iterable[bytes], source: str, options: ReadOptions, dialect: Dialect = list
) -> Iterator[Chunk]:
    choice, line = None, 1
    for block in blocks:
        choice = choice or choose_for_block(block, source, line, options, dialect)
        yield partial(parse_jsonl, block, source, line, choice or FieldChoice(), dialect)
        line += count_lines(block)


def choose_for_block(
    block: bytes, source: str, first_line: int, options: ReadOptions, dialect: Dialect = list
) -> FieldChoice | None:
    sample = parse_jsonl(b"\n".join(block.splitlines()[:SAMPLE_ROWS]), source, first_line, FieldChoice(), dialect)
    return choose_from(sample.records, options, sample.where(0)) if sample.records else None


def parse_jsonl(block: bytes, source: str, first_line: int, choice: FieldChoice, dialect: Dialect = list) -> Batch:
    batch = _parse_block(block, source, first_line)
    records = batch.records
    if dialect is not list and (rows := [record for record in records if record.keys() != {"_error"}]):
        adapted = iter(dialect(rows))
        records = [record if record.keys() == {"_error"} else next(adapted) for record in records]
    return replace(batch, records=renamed(records, choice), choice=choice)


def _parse_block(block: bytes, source: str, first_line: int) -> Batch:
    lines = block.splitlines()
    try:
        records = list(map(orjson.loads, lines))
        if set(map(type, records)) == {dict} and not _has_long_number(block) and not _may_be_deep(lines):
            return Batch(source, records, range(first_line, first_line + len(lines)))
    except orjson.JSONDecodeError:
        pass
    records, numbers, problems = [], [], []
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        try:
            records.append(_parse_line(line))
            numbers.append(number)
        except ValueError as error:
            # A failure to write may have cut short the line before the failure's own.
            problems.append(failure_in(line[line.rfind(ERROR_MARK) :], number) or Problem(number, _cause(error)))
    return Batch(source, records, numbers, problems=problems)


def _has_long_number(content: bytes) -> bool:
    return _LONG_NUMBER in content.translate(_DIGITS_AS_ZEROS)


def _may_be_deep(lines: list[bytes]) -> bool:
    long_lines = [line for line in lines if len(line) > 2 * MAX_DEPTH]
    return any(line.count(b"[") + line.count(b"{") > MAX_DEPTH for line in long_lines)


def _parse_line(line: bytes) -> Record:
    if not _has_long_number(line) and not _may_be_deep([line]):
        with suppress(orjson.JSONDecodeError):
            if isinstance(record := orjson.loads(line), dict):
                return record
    try:
        record = _checked(_DECODER.decode(line.decode()))
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if not isinstance(record, dict):
        raise ValueError('not a JSON object. Each line must look like {"text": "…"}')
    return record


def parse_object(content: bytes) -> Record:
    try:
        return _parse_line(content)
    except ValueError as error:
        raise DataError("not UTF-8" if isinstance(error, UnicodeDecodeError) else _cause(error)) from None


def _cause(error: ValueError) -> str:
    if isinstance(error, UnicodeDecodeError):
        return UNDECODABLE
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})"
    return str(error)


def _exact(digits: str) -> Any:
    from decimal import Decimal

    return Decimal(digits)


def _exact_int(digits: str) -> Any:
    return int(digits) if len(digits) < 19 else _exact(digits)


def _exact_float(digits: str) -> Any:
    number = float(digits)
    return number if repr(number) == digits or _exact(repr(number)) == _exact(digits) else _exact(digits)


_DECODER = json.JSONDecoder(parse_int=_exact_int, parse_float=_exact_float, parse_constant=lambda _: None, strict=False)


def _checked(value: Any, depth: int = 0) -> Any:
    """The value in a form that can be written again."""
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, list):
        return [_checked(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {whole_characters(name): _checked(item, depth + 1) for name, item in value.items()}
    return value


def value_chunks(
    values: Iterable[tuple[int, Any]], source: str, options: ReadOptions, dialect: Dialect = list
) -> Iterator[Chunk]:
    """Objects or texts, each with its line."""
    choice, values = None, iter(values)
    while part := list(islice(values, 4 * SAMPLE_ROWS)):
        records = dialect([value if isinstance(value, dict) else {"text": value} for _, value in part])
        choice = choice or choose_from(records, options, source) or FieldChoice()
        yield partial(Batch, source, renamed(records, choice), [line for line, _ in part], choice)


def json_values(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Those of an array, or objects one after another as `jq` prints them, each with its line."""

    def skip_space(position: int) -> int:
        gap = _GAP.match(text, position)
        return gap.end() if gap else position

    line, counted = 1, 0
    position = skip_space(0)
    in_array = False
    try:
        while position < len(text) or in_array:
            if text[position : position + 1] == ("]" if in_array else "["):
                in_array = not in_array
                position = skip_space(position + 1)
                continue
            line += text.count("\n", counted, position)
            counted = position
            value, position = _DECODER.raw_decode(text, position)
            written = text[counted:position]
            is_plain = "\\u" not in written and len(written) <= 2 * MAX_DEPTH
            yield line, value if is_plain else _checked(value)
            position = skip_space(position)
            if in_array and text[position : position + 1] != "]":
                if text[position : position + 1] != ",":
                    raise json.JSONDecodeError("expecting ',' or ']'", text, position)
                position = skip_space(position + 1)
    except RecursionError:
        raise DataError(f"{place(source, line)}: {_TOO_DEEP}") from None
    except ValueError as error:
        raise DataError(f"{place(source, getattr(error, 'lineno', line))}: {_cause(error)}") from None


def _encode_other(value: Any) -> Any:
    from decimal import Decimal

    return orjson.Fragment(str(value)) if isinstance(value, Decimal) else str(value)


def dumps(value: Any) -> bytes:
    return orjson.dumps(value, default=_encode_other)


def dump_lines(records: list[Record]) -> bytes:
    try:
        try:
            lines = list(map(orjson.dumps, records))
        except TypeError:
            lines = list(map(dumps, records))
    except TypeError as error:
        raise ZhtkError(f"a record cannot be written as JSON: {error}") from None
    return b"\n".join([*lines, b""])
