"""Word lists: their file format, and finding one by name, path or digest."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from zhtk.core.errors import DataError, UsageError, ZhtkError, listing
from zhtk.io import cache
from zhtk.io.protection import protect
from zhtk.io.reader import read
from zhtk.io.source import extension
from zhtk.io.text import read_text
from zhtk.text.stoplists import STOP_LISTS

_PACKAGE = Path(__file__).parent.parent
# A wheel has the folder inside the package; a checkout has it beside the package.
BUILT_IN_FOLDER = _PACKAGE / "lexicons" if (_PACKAGE / "lexicons").is_dir() else _PACKAGE.parent / "lexicons"

_REMARK = re.compile(r"\s#\s.*")
_HASHTAG = re.compile(r"#[^#\s][^#]*#")
_SECTIONS = ("words", "stop", "terms")
_HEADERS = {"word", "words", "term", "terms", "stopword", "stopwords", "词", "词语", "词汇", "术语", "停用词"}
_SEPARATOR = re.compile(r"\s*(?:[\t，;、]|(?<!\d),|,(?!\d{3}))\s*|(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")
_TAG = r"(?:[a-z]|[abdnrtvz]g|a[dn]|df|m[gq]|n[rstwxz]|nrfg|nrt|r[rz]|u[dgjlvz]|v[dinq]|eng)"
_DICTIONARY_FIELDS = re.compile(
    rf"(?:[\s,，;]+\d+(?:\.0)?(?:[\s,，;]+[a-zA-Z]{{1,5}})?|(?<![\0-~])[\s,，;]+{_TAG})?[\s,，;]*$"
)


@dataclass(frozen=True)
class Lexicon:
    name: str
    words: tuple[str, ...] = ()  # outside any section: terms to `seg`, stop words to `stop`
    stop: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()

    @cached_property
    def content(self) -> str:
        """The canonical form, which the digest, the cache and model files use."""
        return json.dumps({section: getattr(self, section) for section in _SECTIONS}, ensure_ascii=False)

    @cached_property
    def digest(self) -> str:
        return cache.digest_of(self.content.encode())

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.digest}"

    @property
    def is_built_in(self) -> bool:
        """Whether every install has it. One that comes from an extra does not count."""
        return self.name in _file_names() and self == _built_in(self.name)

    def as_file(self) -> str:
        lines = [f"# {self.reference}", *self.words]
        for section, entries in ("stop", self.stop), ("terms", self.terms):
            lines += [f"[{section}]", *entries] if entries else []
        return "\n".join(lines) + "\n"

    @classmethod
    def from_content(cls, name: str, content: str) -> "Lexicon":
        sections = json.loads(content)
        lists = [sections.get(section) if isinstance(sections, dict) else None for section in _SECTIONS]
        if not all(isinstance(words, list) and all(isinstance(word, str) for word in words) for words in lists):
            raise ValueError("not a lexicon")
        return cls(name, *(tuple(words or ()) for words in lists))


def built_in_names() -> list[str]:
    return [*_file_names(), *STOP_LISTS]


def built_in_summary(name: str) -> str:
    return STOP_LISTS[name].summary if name in STOP_LISTS else _file_text(name).splitlines()[0].lstrip("# ")


def _file_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN_FOLDER.glob("*.txt"))


def _file_text(name: str) -> str:
    return (BUILT_IN_FOLDER / f"{name}.txt").read_text(encoding="utf-8")


@lru_cache
def _built_in(name: str) -> Lexicon:
    if name in STOP_LISTS:
        return Lexicon(name, stop=tuple(sorted(STOP_LISTS[name].load())))
    return parse_lexicon(name, _file_text(name))


def find_lexicon(name: str) -> Lexicon:
    """The lexicon that a user names: built in, a file, or `name@digest`."""
    if name in built_in_names():
        return _built_in(name)
    if os.path.exists(name):
        lexicon = parse_lexicon(cache.public_name(name), _read(name))
        if not (lexicon.words or lexicon.stop or lexicon.terms):
            raise DataError(f"{name}: the lexicon has no words")
        return lexicon
    if cache.REFERENCE.fullmatch(name):
        return find_by_digest(name)
    raise UsageError(f"no lexicon '{name}': it is neither a file nor one of {listing(built_in_names())}")


def _read(path: str) -> str:
    protect(path)
    if extension(path) not in (".xlsx", ".xls"):
        return read_text(path)
    rows = read(path, header=False, needs_text=False)
    return "\n".join("\t".join(str(cell) for cell in row.values() if cell != "") for row in rows)


def find_by_digest(reference: str) -> Lexicon:
    """The lexicon that a record names. Records are data, so a path in one is never opened."""
    named = cache.REFERENCE.fullmatch(reference)
    name, digest = named.groups() if named else (reference, None)
    failure: ZhtkError = cache.NotCachedError(reference)
    try:
        if name in built_in_names() and digest in (None, _built_in(name).digest):
            return _built_in(name)
    except ZhtkError as missing_extra:  # the cache may still have the words
        failure = missing_extra
    if digest and (content := cache.fetch(digest)):
        with suppress(ValueError):
            return Lexicon.from_content(name, content.decode())
    raise failure


def parse_lexicon(name: str, text: str) -> Lexicon:
    sections: dict[str, set[str]] = {section: set() for section in _SECTIONS}
    current = sections["words"]
    # A lone # is an entry: public stop lists hold it among their symbols.
    lines = [_REMARK.sub("", line).strip() for line in text.splitlines()]
    lines = [line for line in lines if line == "#" or line[:1] not in "#" or _HASHTAG.fullmatch(line)]
    if lines and _SEPARATOR.split(lines[0])[0].lower() in _HEADERS and _SEPARATOR.search(lines[0]):
        del lines[0]
    is_dictionary = 2 * sum(bool(re.search(r"[\s,]\d+(?:\s+\w+)?$", line)) for line in lines) > max(len(lines), 2)
    for line in lines:
        if line.lower() in ("[stop]", "[terms]"):
            current = sections[line.lower()[1:-1]]
        elif line.startswith("@include "):
            included = line.split(maxsplit=1)[1]
            if included not in built_in_names():
                raise DataError(f"{name}: @include takes one of {listing(built_in_names())}, not '{included}'")
            lexicon = find_lexicon(included)
            for section, entries in sections.items():
                entries.update(getattr(lexicon, section))
        else:
            current.update(_entries(line, is_dictionary))
    return Lexicon(name, *(tuple(sorted(entries)) for entries in sections.values()))


def _entries(line: str, is_dictionary: bool) -> Iterable[str]:
    """The words of one line, without jieba's frequency and part of speech."""
    if line.isalnum() or not any(map(str.isalnum, line)):
        return [line]
    line = line[1:-1] if line.startswith('["') and line.endswith('"]') else line
    fields = _DICTIONARY_FIELDS.search(line)
    word = line[: fields.start()] if fields else line
    # `iPhone 15` and `vitamin c` are names, unless the file is plainly a dictionary.
    ends_a_name = word[-1:].isascii() and re.fullmatch(r" \w+", line[len(word) :])
    if ends_a_name and not is_dictionary:
        word = line
    pieces = (piece.strip('"') for piece in _SEPARATOR.split(word))
    return [" ".join(piece.split()) for piece in pieces if piece.strip()]
