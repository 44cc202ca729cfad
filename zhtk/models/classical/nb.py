"""Naive Bayes, fitted by scikit-learn and kept as a table of weights."""

import numpy as np

from zhtk.features.vectors import Vectors
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import BALANCE, LinearKind, feature_parameters, fitted
from zhtk.options import Option

_VARIANTS = {"multinomial": "MultinomialNB", "complement": "ComplementNB", "bernoulli": "BernoulliNB"}


class NaiveBayes(LinearKind):
    parameters = (
        Option("variant", "multinomial, complement or bernoulli", str, "multinomial", tuple(_VARIANTS)),
        Option("alpha", "additive smoothing", float, 0.1, least=1e-10),
        BALANCE,
        *feature_parameters(),
    )

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        from sklearn import naive_bayes

        self.require_counts(vectors)
        variant = self.settings["variant"]
        make = getattr(naive_bayes, _VARIANTS[variant])
        model = fitted(lambda: make(alpha=self.settings["alpha"]), vectors, examples, self.class_weights(examples))
        table, bias = model.feature_log_prob_.T, model.class_log_prior_
        if variant == "complement":
            bias = np.zeros_like(bias)
        elif variant == "bernoulli":
            absent = np.log1p(-np.exp(table))
            table, bias = table - absent, bias + absent.sum(axis=0)
        self.keep(table, bias - bias.max(), model.classes_, examples.class_count)

    def as_weighed(self, vectors: Vectors) -> Vectors:
        return vectors.binary() if self.settings["variant"] == "bernoulli" else vectors
