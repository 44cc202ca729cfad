"""Implements `nb`: naive Bayes, fitted by scikit-learn and stored as a table of weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zhtk.core.options import option
from zhtk.core.vectors import Vectors
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import BalancedSettings, LinearKind, fit_estimator


@dataclass
class NaiveBayesSettings(BalancedSettings):
    variant: Literal["multinomial", "complement", "bernoulli"] = option(
        "multinomial", "multinomial, complement or bernoulli", tried=("multinomial", "complement", "bernoulli")
    )
    alpha: float = option(0.1, "additive smoothing", least=1e-10, tried=(0.003, 2))


class NaiveBayes(LinearKind):
    """Fits multinomial, complement or Bernoulli naive Bayes. All three are linear in the features."""

    settings: NaiveBayesSettings

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        from sklearn import naive_bayes

        self.require_counts(vectors)
        variant = self.settings.variant
        estimator_class = {
            "multinomial": naive_bayes.MultinomialNB,
            "complement": naive_bayes.ComplementNB,
            "bernoulli": naive_bayes.BernoulliNB,
        }[variant]
        class_weights = examples.class_weights(self.settings.balance)
        model = fit_estimator(estimator_class(alpha=self.settings.alpha), vectors, examples, class_weights)
        table, bias = model.feature_log_prob_.T, model.class_log_prior_
        if variant == "complement":
            bias = np.zeros_like(bias)
        elif variant == "bernoulli":
            # Absent features count too. Put them all in the bias, and let a present feature cancel its own term.
            log_absent = np.log1p(-np.exp(table))
            table, bias = table - log_absent, bias + log_absent.sum(axis=0)
        self.store_weights(table, bias - bias.max(), model.classes_, examples.class_count)

    def model_input(self, vectors: Vectors) -> Vectors:
        return vectors.binary() if self.settings.variant == "bernoulli" else vectors
