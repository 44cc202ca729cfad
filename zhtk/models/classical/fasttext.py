"""Joulin et al.'s classifier: the mean of n-gram embeddings, then a softmax layer."""

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import ZhtkError
from zhtk.features.ngrams import Family, contiguous
from zhtk.features.sparse import Sparse
from zhtk.models.classical.ngram_table import MIN_DF, NgramTable, quantise
from zhtk.notes import progress
from zhtk.options import Option
from zhtk.rows import Rows

T = dict(most=700_000, edges=True, steps=300_000, sub=True, init=1.0)


class FastText(NgramTable):
    parameters = (
        Option("dim", "size of the embeddings; by default it grows with the classes", int, least=1, most=1024),
        Option("epochs", "passes over the rows; by default more for fewer rows", int, least=1),
        Option("lr", "learning rate, which falls linearly to zero", float, 0.5, least=1e-9),
        Option("dropout", "share of a row's n-grams left out of each update", float, 0.5, most=0.95),
        Option("balance", "how far to favour small classes; 0 suits accuracy over macro-F1", float, 0.5, most=10),
        Option("char_ngrams", "longest run of characters (or of words, in spaced text)", int, 3, least=1, most=6),
        Option("word_ngrams", "longest run of tokens", int, 1, most=3),
        MIN_DF,
    )
    default_recipe = "norm | lower | seg"

    def families(self) -> list[Family]:
        units = contiguous("unit", self.settings["char_ngrams"], edges=T["edges"])
        return units + contiguous("word", self.settings["word_ngrams"]) + [Family("letter", (0,))] * T["sub"]

    def fit(self, rows: Rows, classes: Array, class_count: int, seed: int) -> None:
        from zhtk.models.classical.fasttext_kernels import train_epoch

        settings = self.settings
        dim = settings["dim"] = settings["dim"] or int(np.clip(16 * -(-class_count // 16), 16, 128))
        epochs = settings["epochs"] = settings["epochs"] or int(np.clip(T["steps"] // len(rows), 10, 2000))
        counts, _ = self.learn_vocabulary(rows, T["most"])
        random = np.random.default_rng(seed)
        table = np.zeros((len(self.vocabulary), dim), np.float32)
        output = (random.standard_normal((class_count, dim)) * T["init"]).astype(np.float32)
        sizes = np.maximum(np.bincount(classes, minlength=class_count), 1)
        prior = (settings["balance"] * np.log(sizes / sizes.max())).astype(np.float32)
        for epoch in range(epochs):
            progress("fitting", epoch, epochs)
            rates = settings["lr"] * (1 - epoch / epochs), settings["lr"] * (1 - (epoch + 1) / epochs)
            noise = random.integers(1 << 63, dtype=np.uint64)
            train_epoch(
                counts.bounds, counts.columns.view(np.uint32), classes, random.permutation(len(rows)), table, output, prior,
                *rates, settings["dropout"], noise,
            )
            if not np.abs(output).max() < 1e6:
                raise ZhtkError(f"training diverged at the learning rate {settings['lr']:g}. Lower it: --set lr=0.1")
        self.state["table"], step = quantise(table)
        self.state["output"] = output.T * step[:, None]

    def score_known(self, rows: Sparse) -> Array:
        scores: Array = rows.present().normalised(1).times(self.state["table"]) @ self.state["output"]
        return scores
