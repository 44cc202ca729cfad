"""Defines the `parse` step, which adds a dependency tree to each row with spaCy."""

from dataclasses import replace
from functools import cache
from typing import Any

from zhtk.core.errors import ZhtkError
from zhtk.core.rows import Rows
from zhtk.runtime.lazy import import_extra
from zhtk.steps.base import Phase, Step

_MODEL = "zh_core_web_sm"
_CHUNK_TOKENS = 1000  # a longer row is parsed in chunks of this many tokens, with one tree for each


class Parse(Step):
    """Add `heads`: for each token, the index of the token that it depends on. A root is its own head.

    The parser is spaCy's zh_core_web_sm. It does not change the tokens.
    """

    example = "zhtk seg q.jsonl | zhtk parse | zhtk train --model syntax-gcn"
    phase = Phase.FROZEN

    def apply(self, rows: Rows) -> Rows:
        assert rows.tokens is not None
        parser, make_doc = _load()
        starts = [
            (row, start) for row, tokens in enumerate(rows.tokens) for start in range(0, len(tokens), _CHUNK_TOKENS)
        ]
        chunks = ([word or " " for word in rows.tokens[row][start : start + _CHUNK_TOKENS]] for row, start in starts)
        documents = (make_doc(parser.vocab, words=words, spaces=[False] * len(words)) for words in chunks)
        heads: list[list[int]] = [[] for _ in rows.tokens]
        for (row, start), parsed in zip(starts, parser.pipe(documents, batch_size=256), strict=True):
            heads[row] += [start + token.head.i for token in parsed]
        return replace(rows, heads=heads)


@cache
def _load() -> tuple[Any, Any]:
    """Return spaCy's pipeline with only its parser, and its class `Doc`."""
    spacy = import_extra("spacy", "parse")
    try:
        # Its own segmenter is not needed, and takes seconds to load.
        unused = ["tokenizer", "tagger", "senter", "attribute_ruler", "ner"]
        parser = spacy.load(_MODEL, exclude=unused, config={"nlp.tokenizer.segmenter": "char"})
    except (OSError, AttributeError, ImportError):
        raise ZhtkError(
            f"parse needs spaCy's {_MODEL}. Run 'python -m spacy download {_MODEL}', or install conda-forge's "
            f"spacy-model-{_MODEL}. PyPI's package of that name is not spaCy's"
        ) from None
    return parser, spacy.tokens.Doc
