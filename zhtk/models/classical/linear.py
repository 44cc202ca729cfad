"""The default kind: a linear SVM on class-weighted n-grams, blended with naive Bayes.

Each class's SVM sees the n-grams scaled by how strongly they speak for or against that class
(Wang and Manning's NBSVM). Everything folds into one table, so predicting is a sum of its rows.
"""

import numpy as np

from zhtk.arrays import Array, segment_sums
from zhtk.features.ngrams import Family, contiguous, family_of
from zhtk.features.sparse import Sparse
from zhtk.models.classical.ngram_table import MIN_DF, NgramTable, quantise
from zhtk.notes import progress
from zhtk.options import Option
from zhtk.parallel import thread_map, threads
from zhtk.rows import Rows

T = dict(u=[1.4,.75,.7,.4,.3,.2], w=[1,.4,.3], skip=.5, sub=.5, idf=.7, most=24e6, r0=.5, ra=1., nba=.003, b2=1.)
_WIDEST_BLOCK = 16


class Linear(NgramTable):
    parameters = (
        Option("C", "higher fits the training rows more closely", float, 1.0, least=1e-6, most=1e6),
        Option("nb", "weight of naive Bayes beside the SVM", float, 0.06, most=100),
        Option("balance", "how far to favour small classes; 0 suits accuracy over macro-F1", float, 0.1, most=10),
        Option("char_ngrams", "longest run of characters (or of words, in spaced text)", int, 3, least=1, most=6),
        Option("word_ngrams", "longest run of tokens", int, 1, most=3),
        Option("epochs", "passes over the rows", int, least=1),
        MIN_DF,
    )
    default_recipe = "norm | lower | seg"
    default_sharpness = 3.0

    def _weighted_families(self) -> dict[Family, float]:
        units = contiguous("unit", self.settings["char_ngrams"], edges=True)
        words = contiguous("word", self.settings["word_ngrams"], edges=True)
        weights = dict(zip(units, T["u"], strict=False)) | dict(zip(words, T["w"], strict=False))
        if self.settings["char_ngrams"] > 2 and T["skip"]:
            weights[Family("unit", (0, 2))] = T["skip"]
        return weights | {Family("letter", (0,)): T["sub"]}

    def families(self) -> list[Family]:
        return list(self._weighted_families())

    def fit(self, rows: Rows, classes: Array, class_count: int, seed: int) -> None:
        from zhtk.models.classical import linear_kernels as kernels

        counts, frequencies = self.learn_vocabulary(rows, int(T["most"] // max(class_count,10)))
        family_weights = np.array(list(self._weighted_families().values()))
        idf = np.log((1 + len(rows)) / (1 + frequencies)) + 1
        weights = (family_weights[family_of(self.vocabulary.keys)] * idf ** T["idf"]).astype(np.float32)
        inverse_norms = _inverse_norms(counts, weights**2)
        sizes = np.maximum(np.bincount(classes, minlength=class_count), 1)
        epochs = self.settings["epochs"] = self.settings["epochs"] or int(np.clip(300_000 // len(rows), 4, 10))
        random = np.random.default_rng(seed)
        orders = [random.permutation(len(rows)) for _ in range(epochs)]
        table = np.empty((len(weights), class_count), np.float32)
        bias = np.zeros(class_count, np.float32)
        matrix = counts.bounds, counts.columns.view(np.uint32), inverse_norms, classes
        import time
        def fit_block(block: Array) -> None:
            first, width = int(block[0]), len(block)
            t=time.time()
            scales, bayes = kernels.class_statistics(*matrix, first, width, weights, frequencies, (sizes.mean() / sizes[block]).astype(np.float32), T["ra"], T["r0"], T["nba"])
            t1=time.time()
            svm = np.zeros_like(scales)
            duals = np.zeros((len(rows), width), np.float32)
            curvatures = np.zeros_like(duals)
            for epoch, order in enumerate(orders):
                progress("fitting", first * epochs + epoch * width * threads(), class_count * epochs)
                kernels.descend(*matrix, first, order, scales, svm, bias[first : first + width], duals, curvatures, epoch == 0, 0.5 / self.settings["C"])
            t2=time.time()
            bayes *= self.settings["nb"]
            np.add(svm, bayes, out=table[:, first : first + width])
            if T.get("v"): print(t1-t,t2-t1,time.time()-t2)

        blocks = min(max(threads(), -(-class_count // _WIDEST_BLOCK)), class_count)
        thread_map(fit_block, np.array_split(np.arange(class_count), blocks))
        table -= (table @ np.full(class_count, 1 / class_count, np.float32))[:, None]
        self.state["table"], self.state["step"] = quantise(table)
        self.state["squares"] = weights**2
        self.state["bias"] = (bias - self.settings["balance"] * np.log(sizes)).astype(np.float32)

    def score_known(self, rows: Sparse) -> Array:
        sums = rows.present().times(self.state["table"]) * self.state["step"]
        scores: Array = sums * _inverse_norms(rows, self.state["squares"])[:, None] + self.state["bias"]
        return scores


def _inverse_norms(rows: Sparse, squares: Array) -> Array:
    return 1 / np.sqrt(np.maximum(segment_sums(squares.take(rows.columns), rows.bounds), 1e-12))
