"""Holds the compiled training loops of `fasttext`."""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled, prefetch

_SKIP_PROBABILITY = 0.999  # a row is skipped if its class already has this probability
# Knuth's linear congruential generator, for dropout and negative sampling.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


@compiled
def train_epoch(
    indptr: Array,
    indices: Array,
    classes: Array,
    soft_labels: tuple[Array, ...] | None,
    is_multilabel: bool,
    order: Array,
    learning_rates: Array,
    dropout: float,
    random_state: np.uint64,
    negative_samples: int,
    prior: Array,
    lr_scales: Array,
    buffers: Array,
    table: Array,
    output: Array,
) -> None:
    """Run one epoch of SGD, and update `table` and `output` in place.

    For each row: drop some of its n-grams, average the embeddings of the rest, compute the class probabilities,
    and step down the gradient of the log loss. The next row's n-grams are chosen and prefetched one step early,
    to hide the wait for memory. So the loop starts at step -1.

    Args:
        indptr, indices: The n-grams of each row, as a CSR matrix without values.
        classes: The class of each row.
        soft_labels: A CSR matrix (indptr, indices, values) of rows × classes. If given, it replaces `classes`.
        is_multilabel: Whether to use a sigmoid for each class, instead of a softmax.
        order: The row numbers, in the order to visit them.
        learning_rates: The learning rate at the start and at the end of this epoch.
        dropout: The probability of leaving out each n-gram.
        random_state: The seed of the random number generator.
        negative_samples: With more classes than this, a row is scored only for its true classes and for this many
            consecutive classes from a random start.
        prior: For each class, a constant that is added to its logit.
        lr_scales: For each n-gram, the factor on its learning rate.
        buffers: Work space of shape (2, longest row + 1), for the n-grams of this row and the next.
        table: The embeddings, n-grams × dim.
        output: The output layer, classes × dim.
    """
    class_count, dim = output.shape
    hidden, gradient = np.zeros(dim, np.float32), np.zeros(dim, np.float32)
    scores = np.zeros(class_count, np.float32)  # logits at first, then unnormalised probabilities
    candidates = np.arange(class_count).astype(np.uint32)  # the classes that the row is scored for
    targets = np.zeros(class_count, np.float32)
    ngrams, next_ngrams, next_size = buffers[0], buffers[1], 0
    drop_below = np.uint64(dropout * 2.0**32)
    for step in range(-1, len(order)):
        ngrams, next_ngrams, size, next_size = next_ngrams, ngrams, next_size, 0
        if step + 3 < len(order):
            prefetch(indptr, order[step + 3])
            prefetch(classes, order[step + 3])
            for i in range(indptr[order[step + 2]], indptr[order[step + 2] + 1], 16):
                prefetch(indices, i)
        if step + 1 < len(order):
            # Dropout without a branch: write every n-gram, but move on only past those that are kept.
            for ngram in indices[indptr[order[step + 1]] : indptr[order[step + 1] + 1]]:
                random_state = random_state * _MULTIPLIER + _INCREMENT
                next_ngrams[np.uint32(next_size)] = ngram
                next_size += int((random_state >> np.uint64(32)) >= drop_below)
            for ngram in next_ngrams[:next_size]:
                prefetch(table, ngram)
                prefetch(lr_scales, ngram)
        if size == 0:
            continue

        # Average the embeddings.
        inverse_size = np.float32(1 / size)
        for d in range(dim):
            hidden[d] = gradient[d] = 0
        for ngram in ngrams[:size]:
            for d in range(dim):
                hidden[d] += table[ngram, d] * inverse_size

        # Choose the classes to score, and set their targets.
        row = order[step]
        candidate_count = min(class_count, negative_samples)
        first_sample = 0
        if candidate_count < class_count:
            first_sample = np.int64(random_state >> np.uint64(33)) % class_count
            for i in range(candidate_count):
                candidates[i] = (first_sample + i) % class_count
        for i in range(row, row + 1) if soft_labels is None else range(soft_labels[0][row], soft_labels[0][row + 1]):
            true_class = classes[i] if soft_labels is None else soft_labels[1][i]
            targets[true_class] = 1 if soft_labels is None else soft_labels[2][i]
            if class_count > negative_samples and (true_class - first_sample) % class_count >= negative_samples:
                candidates[candidate_count] = true_class
                candidate_count += 1

        # Compute the probabilities, as `scores / total`.
        max_logit = np.float32(-np.inf)
        for k in candidates[:candidate_count]:
            logit = prior[k]
            for d in range(dim):
                logit += output[k, d] * hidden[d]
            scores[k] = logit
            max_logit = logit if logit > max_logit else max_logit
        total = np.float32(is_multilabel)  # 1 for sigmoids, which need no normalising
        for k in candidates[:candidate_count]:
            if is_multilabel:
                scores[k] = 1 / (1 + math.exp(-scores[k]))
            else:
                scores[k] = math.exp(scores[k] - max_logit)
                total += scores[k]
        if soft_labels is None and scores[classes[row]] > _SKIP_PROBABILITY * total:
            targets[classes[row]] = 0
            continue

        # Update the output layer, then the embeddings.
        lr = learning_rates[0] + (learning_rates[1] - learning_rates[0]) * step / len(order)
        for k in candidates[:candidate_count]:
            error = np.float32(lr * (targets[k] - scores[k] / total))
            targets[k] = 0
            for d in range(dim):
                gradient[d] += error * output[k, d]
                output[k, d] += error * hidden[d]
        for ngram in ngrams[:size]:
            lr_scale = lr_scales[ngram]
            for d in range(dim):
                table[ngram, d] += gradient[d] * lr_scale


@compiled
def class_entropies(
    indptr: Array, indices: Array, rows_by_class: Array, class_bounds: Array, class_weights: Array, ngram_count: int
) -> Array:
    """Return for each n-gram the entropy of the classes that it occurs in.

    The entropy is log(T) - sum(m * log(m)) / T, where m is the n-gram's smoothed count in a class and T is the
    sum of those counts. Both sums are built one class at a time, so no table of n-grams × classes is needed.

    Args:
        indptr, indices: The n-grams of each row, as a CSR matrix without values.
        rows_by_class: The row numbers, sorted by class.
        class_bounds: Where each class starts in `rows_by_class`, and then where the last one ends.
        class_weights: For each class, the weight of one row. These make all classes count equally.
        ngram_count: The size of the vocabulary.
    """
    row_counts, seen = np.zeros(ngram_count, np.int32), np.zeros(ngram_count + 1, np.uint32)
    totals, sums = np.zeros(ngram_count), np.zeros(ngram_count)
    smoothing = 1 / len(class_weights)
    absent_term = smoothing * math.log(smoothing)  # m * log(m) for a class without the n-gram
    for k in range(len(class_bounds) - 1):
        seen_count = 0
        for row in rows_by_class[class_bounds[k] : class_bounds[k + 1]]:
            for ngram in indices[indptr[row] : indptr[row + 1]]:
                seen[seen_count] = ngram
                seen_count += int(row_counts[ngram] == 0)
                row_counts[ngram] += 1
        for ngram in seen[:seen_count]:
            mass = row_counts[ngram] * class_weights[k] + smoothing
            totals[ngram] += mass - smoothing
            sums[ngram] += mass * math.log(mass) - absent_term
            row_counts[ngram] = 0
    for ngram in range(ngram_count):
        total = totals[ngram] + len(class_weights) * smoothing
        sums[ngram] = math.log(total) - (sums[ngram] + len(class_weights) * absent_term) / total
    return sums
