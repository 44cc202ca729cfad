"""Cutting text into words with jieba's algorithm, less its habit of shredding what it does not know."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from zhtk.core.han import JIEBA_HAN
from zhtk.core.rows import Rows

# Stands in for a stretch that must stay whole while the engine cuts the rest.
_HELD = "\0"
# Beyond ASCII, common Han and Chinese punctuation. Only such rows need the slow Unicode patterns.
_UNUSUAL = re.compile(f"[^ -~{JIEBA_HAN}\u3000-\u301f！-／：-＠“”‘’…—·]")
_HAN_WORD = re.compile(f"[{JIEBA_HAN}]+")
_LATIN_OR_DIGIT = "a-zA-Z0-9\u00c0-\u024f"
_WORD_EDGE = re.compile(f"(?<![{_LATIN_OR_DIGIT}])|(?![{_LATIN_OR_DIGIT}])")
_JOINED_ASCII = re.compile(r"[._-](?<=[a-zA-Z0-9].)[a-zA-Z0-9][a-zA-Z0-9._-]*%?")
_JIEBA_ASCII_WORD = re.compile(r"([a-zA-Z0-9]+(?:\.\d+)?%?)")
# About as frequent as 发票: a term beats its own parts, yet 个税 stays out of 这个税率.
_TERM_FREQUENCY = 2000

_WHOLE = r"""(?V1x)
    [\p{Latin}&&\p{L}] [[\p{Latin}&&\p{L}]\p{M}]*+ (?<=[^\x00-\x7f][a-zA-Z]*)
  | [\p{L}--\p{Han}--\p{Latin}] [[\p{L}\p{M}\u200c]--\p{Han}--\p{Latin}]+
  | [\d--[0-9]]{2,}
  | \p{Regional_Indicator}{1,2}
  | (?=\p{Extended_Pictographic}|\S[\p{M}]) \X
  | \x00
  | [a-zA-Z]++ (*SKIP)(*FAIL)
"""
_UNITS = r"""(?V1x)
    \p{Regional_Indicator}{1,2} | (?=\p{Han}) \X
  | [[\p{L}\p{N}]--\p{Han}] [[\p{L}\p{M}\p{N}]--\p{Han}]*
  | (?=[^\s\x1c-\x1f]) \X
"""


@cache
def unicode_pattern(source: str) -> Any:
    import regex

    return regex.compile(source)


def cut_units(texts: Sequence[str]) -> list[list[str]]:
    """Single Han characters and symbols, and whole runs of other letters or digits."""
    return list(map(unicode_pattern(_UNITS).findall, texts))


def words_of(rows: Rows) -> list[list[str]]:
    return cut_units(rows.texts) if rows.tokens is None else list(rows.tokens)


def is_dictionary_word(word: str) -> bool:
    return bool(_load("rjieba", ()).has_word(word))


class Segmenter:
    def __init__(self, terms: Iterable[str] = (), engine: str = "rjieba", mode: str = "accurate") -> None:
        terms = set(terms)
        # rjieba's full mode drops rare characters and splits numbers.
        self._engine = "jieba" if mode == "full" else engine
        self._mode = mode
        self._han_terms = tuple(sorted(filter(_HAN_WORD.fullmatch, terms)))
        # The engines never match a term with a space or symbol, and match Latin ones inside words.
        self._literal_terms = {term.lower() for term in terms.difference(self._han_terms)}
        self._lengths = sorted({len(term) for term in self._literal_terms}, reverse=True)
        initials = re.escape("".join({term[0] for term in self._literal_terms}))
        self._initial = re.compile(f"[{initials}]", re.IGNORECASE) if initials else None

    def cut(self, texts: Sequence[str]) -> list[list[str]]:
        held: dict[int, list[str]] = {}
        lines = list(texts)
        suspects = range(len(texts)) if self._initial else _matching(_UNUSUAL, texts)
        for row in suspects:
            lines[row], stretches = self._hold(texts[row])
            if stretches:
                held[row] = stretches
        engine = _load(self._engine, self._han_terms)
        # One call and one split for the batch cost far less than a loop over tokens.
        spaced = " ".join(engine.cut("\n".join(lines), **({"cut_all": True} if self._mode == "full" else {})))
        if self._engine == "rjieba":
            spaced = _JOINED_ASCII.sub(_split_as_jieba, spaced)
        if held:
            spaced = spaced.replace(_HELD, f" {_HELD} ")
        rows = list(map(str.split, spaced.split("\n"))) if texts else []
        for row, stretches in held.items():
            stretches.reverse()
            rows[row] = [stretches.pop() if token == _HELD else token for token in rows[row]]
        if self._mode == "search":
            # rjieba's own search mode also takes ASCII words apart, unlike jieba's.
            is_word = engine.FREQ.get if self._engine == "jieba" else engine.has_word
            rows = [[word for token in row for word in (*_inner_words(token, is_word), token)] for row in rows]
        return rows

    def _hold(self, text: str) -> tuple[str, list[str]]:
        """The text with a placeholder for each stretch that must stay whole, and those stretches."""
        stretches: list[str] = []

        def hold(match: re.Match[str]) -> str:
            stretches.append(match[0])
            return _HELD

        def hold_foreign(part: str) -> str:
            return unicode_pattern(_WHOLE).sub(hold, part.replace("\n", " ")) if _UNUSUAL.search(part) else part

        parts = []
        done = 0
        for start, end in self._literal_spans(text):
            parts.append(hold_foreign(text[done:start]))
            stretches.append(text[start:end])
            done = end
        parts.append(hold_foreign(text[done:]))
        return _HELD.join(parts), stretches

    def _literal_spans(self, text: str) -> Iterator[tuple[int, int]]:
        done = 0
        if not self._initial:
            return
        for initial in self._initial.finditer(text):
            start = initial.start()
            if start < done or not _WORD_EDGE.match(text, start):
                continue
            for length in self._lengths:
                end = min(start + length, len(text))
                if text[start:end].lower() in self._literal_terms and _WORD_EDGE.match(text, end):
                    yield start, end
                    done = end
                    break


def _matching(pattern: re.Pattern[str], texts: Sequence[str]) -> list[int]:
    return [row for row, found in enumerate(map(pattern.search, texts)) if found]


def _inner_words(token: str, is_word: Callable[[str], object]) -> Iterable[str]:
    if len(token) < 3:
        return ()
    return filter(is_word, [token[at : at + n] for n in (2, 3) if n < len(token) for at in range(len(token) - n + 1)])


def _split_as_jieba(tail: re.Match[str]) -> str:
    """rjieba keeps runs such as `70-119` together. The `a` stands for the part before the match."""
    return " ".join(_JIEBA_ASCII_WORD.split("a" + tail[0]))[2:]


@lru_cache(maxsize=4)
def _load(engine: str, terms: tuple[str, ...]) -> Any:
    """Engines do not pickle, so each process keeps its own here."""
    cutter = _jieba() if engine == "jieba" else _rjieba(private=bool(terms))
    for term in terms:
        cutter.add_word(term, max(cutter.suggest_freq(term), _TERM_FREQUENCY), None)
    return cutter


def _rjieba(private: bool) -> Any:
    import rjieba

    return rjieba.Jieba() if private else rjieba


def _jieba() -> Any:
    import warnings

    with warnings.catch_warnings(action="ignore"):  # its last release predates today's Python
        import jieba

    cutter = jieba.Tokenizer()
    # Its own loader prints, and trusts a cache file in the shared temporary folder.
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    return cutter
