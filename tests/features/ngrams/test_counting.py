"""N-gram counts and vocabularies, against plain Python versions."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from zhtk.core.rows import Rows
from zhtk.features.ngrams.counting import contiguous_families, count
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.text.segmenter import cut_into_characters


@given(st.lists(st.text("发票税ab1 ，𠮷", max_size=12), min_size=1, max_size=6))
def test_ngram_counts(texts):
    found = count(Rows(texts), contiguous_families("unit", 3))
    plain = [
        Counter(tuple(u[at : at + n]) for n in (1, 2, 3) for at in range(len(u) - n + 1))
        for u in cut_into_characters(texts)
    ]
    for row, expected in enumerate(plain):
        assert sorted(found.values[found.indptr[row] : found.indptr[row + 1]]) == sorted(expected.values())
    assert len(set(found.indices)) == len(set().union(*plain))


def test_vocabulary_finds_what_it_saw(questions):
    counts = count(Rows([row["text"] for row in questions]), contiguous_families("unit", 3))
    vocabulary, frequencies = Vocabulary.fit([counts], min_df=2, max_features=10**6)
    repeated = {key: rows for key, rows in Counter(counts.indices.tolist()).items() if rows >= 2}
    assert dict(zip(vocabulary.keys.tolist(), frequencies.tolist(), strict=True)) == repeated
    numbered = vocabulary.keys_to_columns(counts)
    assert vocabulary.keys[numbered.indices].tolist() == [key for key in counts.indices.tolist() if key in repeated]
    assert 0 < len(Vocabulary.fit([counts], min_df=1, max_features=100)[0]) <= 100
