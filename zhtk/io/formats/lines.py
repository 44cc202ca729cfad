"""Reads and writes the formats with one text on each line: plain lines, and fastText's `__label__` lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from zhtk.core.labels import as_label_list, class_name
from zhtk.core.rows import Record, working_texts
from zhtk.io.batch import Batch, Chunk, Problem
from zhtk.io.failure import ERROR_LINE_PREFIX, parse_failure_line
from zhtk.io.files.decoding import UNDECODABLE_MESSAGE, count_lines
from zhtk.runtime.notes import note

LABEL_PREFIX = "__label__"
# One label, with the comma that some files put after it: `__label__a,__label__b text` or `__label__1 , text`.
_LABEL = re.compile(rf"(?:^|[ \t]+|(?<=,)){LABEL_PREFIX}([^ \t]*?)(?:,(?=[ \t]*{LABEL_PREFIX})|(?![^ \t]))(?: ,(?= ))?")
_LABEL_ANYWHERE = re.compile(rb'(?:^"?|\s)__label__')
_LABEL_AT_LINE_START = re.compile(rb'[\r\n]"?__label__')
_SAMPLE_BYTES = 8192  # beyond this many bytes, labels are looked for only at the start of a line
_DOCCANO_COMMENT = " __comment__"
_TEXT_AS_LABEL = re.compile(rf"(?<!\S){LABEL_PREFIX}")
_LINE_BREAKS = re.compile(r"[\r\n\v\f\0]+")
# fastText ends a label at a space, so a space inside a label is written as a no-break space.
_LABEL_SPACE = "\u00a0"


def line_chunks(blocks: Iterable[bytes], source: str, parse: Callable[[str], Record]) -> Iterator[Chunk]:
    """Yield a chunk for each block of lines. `parse` turns one line into a record."""
    line = 1
    for block in blocks:
        yield partial(parse_lines, block, source, line, parse)
        line += count_lines(block)


def parse_lines(block: bytes, source: str, first_line: int, parse: Callable[[str], Record]) -> Batch:
    """Parse a block of lines into a batch. Blank lines are skipped, and undecodable ones become problems."""
    records, line_numbers, problems = [], [], []
    has_failure = ERROR_LINE_PREFIX in block
    for number, line in enumerate(block.splitlines(), first_line):
        try:
            if has_failure and (failure := parse_failure_line(line, number)):
                problems.append(failure)
            elif (text := line.decode()).strip():
                records.append(parse(text))
                line_numbers.append(number)
        except UnicodeDecodeError:
            problems.append(Problem(number, UNDECODABLE_MESSAGE))
    return Batch(source, records, line_numbers, problems=problems)


def parse_plain(line: str) -> Record:
    return {"text": line}


def is_fasttext(head: bytes) -> bool:
    """Return whether the start of a file has fastText's labels. Its first rows may be unlabelled."""
    return bool(_LABEL_ANYWHERE.search(head[:_SAMPLE_BYTES]) or _LABEL_AT_LINE_START.search(head))


def parse_fasttext(line: str) -> Record:
    """Return the text and the labels of a line. doccano's comments after the text become a field."""
    if line.startswith(f'"{LABEL_PREFIX}') or (line.startswith('" ') and line.endswith('"')):
        line = line[1:].removesuffix('"').replace('""', '"')  # doccano quotes a line that has a comma, as in CSV
    line, *comments = line.split(_DOCCANO_COMMENT)
    pieces = _LABEL.split(line)  # text and labels in turn
    labels = [label.replace(_LABEL_SPACE, " ") for label in pieces[1::2]]
    text = "".join(pieces[::2]).strip(" \t")
    record: Record = {"text": text}
    if labels:
        record["label"] = labels if len(labels) > 1 else labels[0]
    if comments:
        record["Comments"] = comments
    return record


def dump_fasttext(records: list[Record]) -> bytes:
    """Return the records as lines such as `__label__体育 国足 获胜`."""
    return "".join(map(_fasttext_line, records, working_texts(records))).encode()


def _fasttext_line(record: Record, text: str) -> str:
    classes = filter(None, map(class_name, as_label_list(record.get("label"))))
    text = _LINE_BREAKS.sub(" ", text)
    if LABEL_PREFIX in text:
        note(f"a word starts with {LABEL_PREFIX}. It lost an underscore, or fastText would take it as a label")
        text = _TEXT_AS_LABEL.sub(LABEL_PREFIX[1:], text)
    return " ".join([*(LABEL_PREFIX + _LABEL_SPACE.join(name.split()) for name in classes), text]) + "\n"
