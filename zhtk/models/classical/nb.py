"""Naive Bayes, fitted by scikit-learn and kept as a table of weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zhtk.core.options import option
from zhtk.core.vectors import Vectors
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import BalancedSettings, LinearKind, fitted

_VARIANTS = {"multinomial": "MultinomialNB", "complement": "ComplementNB", "bernoulli": "BernoulliNB"}


@dataclass
class NaiveBayesSettings(BalancedSettings):
    variant: Literal["multinomial", "complement", "bernoulli"] = option(
        "multinomial", "multinomial, complement or bernoulli", tried=("multinomial", "complement", "bernoulli")
    )
    alpha: float = option(0.1, "additive smoothing", least=1e-10, tried=(0.003, 2))


class NaiveBayes(LinearKind):
    settings: NaiveBayesSettings

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        from sklearn import naive_bayes

        self.require_counts(vectors)
        variant = self.settings.variant
        make = getattr(naive_bayes, _VARIANTS[variant])
        model = fitted(
            lambda: make(alpha=self.settings.alpha), vectors, examples, examples.class_weights(self.settings.balance)
        )
        table, bias = model.feature_log_prob_.T, model.class_log_prior_
        if variant == "complement":
            bias = np.zeros_like(bias)
        elif variant == "bernoulli":
            absent = np.log1p(-np.exp(table))
            table, bias = table - absent, bias + absent.sum(axis=0)
        self.keep(table, bias - bias.max(), model.classes_, examples.class_count)

    def as_weighed(self, vectors: Vectors) -> Vectors:
        return vectors.binary() if self.settings.variant == "bernoulli" else vectors
