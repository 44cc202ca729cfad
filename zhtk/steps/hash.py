"""Defines the `hash` step, which replaces words with a fixed number of buckets."""

from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

from zhtk.core.options import Settings, option
from zhtk.steps.base import WordStep
from zhtk.text.memo import Memo


@dataclass
class HashSettings(Settings):
    buckets: int = option(40_000, "number of buckets", least=1, most=2**32)


class Hash(WordStep):
    """Replace each word with the name of its bucket, such as h1234. This limits the size of the vocabulary.

    The bucket is the CRC-32 of the word's UTF-8, so it is the same in every run and on every machine.
    """

    example = "zhtk seg q.jsonl | zhtk hash --buckets 10000"
    settings: HashSettings

    def _bucket_name(self, word: str) -> str:
        return f"h{crc32(word.encode()) % self.settings.buckets}"

    @cached_property
    def _bucket_names(self) -> Memo[str]:
        return Memo(self._bucket_name)

    def edit_words(self, words: list[str]) -> list[str]:
        return list(map(self._bucket_names.__getitem__, words))
