from dataclasses import replace
from functools import cache
from typing import Any

from zhtk.core.errors import ZhtkError
from zhtk.core.rows import Rows
from zhtk.runtime.lazy import import_extra
from zhtk.steps.base import Phase, Step

_MODEL = "zh_core_web_sm"
_LONGEST = 1000  # tokens parsed together; a longer row gets a tree for each stretch


class Parse(Step):
    """Add `heads`: for each token, the index of the token that it depends on. A root is its own head.

    The arcs come from spaCy's zh_core_web_sm, which keeps the tokens as they are.
    """

    example = "zhtk seg q.jsonl | zhtk parse | zhtk train --model syntax-gcn"
    phase = Phase.FROZEN

    def apply(self, rows: Rows) -> Rows:
        assert rows.tokens is not None
        parser, document = _load()
        starts = [(row, at) for row, tokens in enumerate(rows.tokens) for at in range(0, len(tokens), _LONGEST)]
        stretches = ([word or " " for word in rows.tokens[row][at : at + _LONGEST]] for row, at in starts)
        documents = (document(parser.vocab, words, [False] * len(words)) for words in stretches)
        heads: list[list[int]] = [[] for _ in rows.tokens]
        for (row, at), parsed in zip(starts, parser.pipe(documents, batch_size=256), strict=True):
            heads[row] += [at + token.head.i for token in parsed]
        return replace(rows, heads=heads)


@cache
def _load() -> tuple[Any, Any]:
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
