"""Formats with one text a line: plain lines, and fastText's `__label__` lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from zhtk.core.labels import class_name, listed
from zhtk.core.rows import Record, working_texts
from zhtk.io.batch import Batch, Chunk, Problem
from zhtk.io.failure import ERROR_MARK, failure_in
from zhtk.io.files.decoding import UNDECODABLE, count_lines
from zhtk.runtime.notes import note

LABEL_PREFIX = "__label__"
_LABEL = re.compile(rf"(?:^|[ \t]+|(?<=,)){LABEL_PREFIX}([^ \t]*?)(?:,(?=[ \t]*{LABEL_PREFIX})|(?![^ \t]))(?: ,(?= ))?")
_LABEL_ANYWHERE = re.compile(rb'(?:^"?|\s)__label__')
_LABEL_AT_LINE_START = re.compile(rb'[\r\n]"?__label__')
_SAMPLE_BYTES = 8192
_DOCCANO_COMMENT = " __comment__"
_TEXT_AS_LABEL = re.compile(rf"(?<!\S){LABEL_PREFIX}")
_LINE_BREAKS = re.compile(r"[\r\n\v\f\0]+")
# fastText ends a label at a space, but not at this one.
_LABEL_SPACE = "\u00a0"


def line_chunks(blocks: Iterable[bytes], source: str, parse: Callable[[str], Record]) -> Iterator[Chunk]:
    line = 1
    for block in blocks:
        yield partial(parse_lines, block, source, line, parse)
        line += count_lines(block)


def parse_lines(block: bytes, source: str, first_line: int, parse: Callable[[str], Record]) -> Batch:
    records, numbers, problems = [], [], []
    has_failure = ERROR_MARK in block
    for number, line in enumerate(block.splitlines(), first_line):
        try:
            if has_failure and (failure := failure_in(line, number)):
                problems.append(failure)
            elif (text := line.decode()).strip():
                records.append(parse(text))
                numbers.append(number)
        except UnicodeDecodeError:
            problems.append(Problem(number, UNDECODABLE))
    return Batch(source, records, numbers, problems=problems)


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
    parts = _LABEL.split(line)
    labels = [label.replace(_LABEL_SPACE, " ") for label in parts[1::2]]
    text = "".join(parts[::2]).strip(" \t")
    record: Record = {"text": text}
    if labels:
        record["label"] = labels if len(labels) > 1 else labels[0]
    if comments:
        record["Comments"] = comments
    return record


def dump_fasttext(records: list[Record]) -> bytes:
    return "".join(map(_fasttext_line, records, working_texts(records))).encode()


def _fasttext_line(record: Record, text: str) -> str:
    keys = filter(None, map(class_name, listed(record.get("label"))))
    text = _LINE_BREAKS.sub(" ", text)
    if LABEL_PREFIX in text:
        note(f"a word that starts with {LABEL_PREFIX} lost an underscore, or fastText would read it as a label")
        text = _TEXT_AS_LABEL.sub(LABEL_PREFIX[1:], text)
    return " ".join([*(LABEL_PREFIX + _LABEL_SPACE.join(key.split()) for key in keys), text]) + "\n"
