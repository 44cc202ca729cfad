"""Holds the compiled training loops of `linear`, `svm` and `lr`.

These arguments mean the same in every function:
    indptr, indices, values: The training rows, as a CSR matrix of rows × features.
    classes: The class of each row.
    first_class: A call may handle only a block of consecutive classes, so that threads can share the work. This
        is the block's first class. "Block" in a shape below is its number of classes.
    soft_labels: Rows × block, each row's target from 0 to 1 for each class. If given, it replaces `classes`.
    order: The row numbers, in the order to visit them.
"""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled, prefetch

MAX_EPOCHS = 300  # `svm` and `lr` stop here if they have not converged
_MIN_SCALE = 1.0  # added to each squared log ratio, since an n-gram that looks neutral can matter beside others
# Multiplies negative log ratios. Smoothing swamps a small class's counts, so every common n-gram looks like evidence
# against that class. At full weight, those would outweigh the rare n-grams that are evidence for it.
_NEGATIVE_RATIO_WEIGHT = 0.5
_BAYES_SMOOTHING = 0.005  # the additive smoothing (alpha) of naive Bayes
# `lr` treats its bias as a constant feature, and this is that feature's square. A large one would make all rows
# nearly parallel, which slows convergence.
_BIAS_SQUARE = 0.1


@compiled
def add_class_counts(
    indptr: Array,
    indices: Array,
    row_scales: Array,
    classes: Array,
    soft_labels: Array | None,
    first_class: int,
    values: Array,
    feature_weights: Array,
    class_weights: Array,
    row_counts: Array,
    value_sums: Array,
    feature_squares: Array,
    class_entries: Array,
    class_totals: Array,
) -> None:
    """Add these rows to the running sums in the last five arrays, which `finish_class_statistics` reads.

    Args:
        row_scales: For each row, the factor that gives it unit length once `feature_weights` are applied.
        feature_weights: For each feature, the factor on its values.
        class_weights: For each class of the block, the weight of one row in naive Bayes.
        row_counts: Features × block: how many rows of the class have the feature.
        value_sums: Features × block: the sum of the feature's weighted values in the class.
        feature_squares: For each feature, the sum of its squared values, without `feature_weights`.
        class_entries: For each class of the block, the sum of its column of `row_counts`.
        class_totals: For each class of the block, the sum of its column of `value_sums`.
    """
    class_count = row_counts.shape[1]
    for row in range(len(classes)):
        start, end = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        for entry in range(start, end):
            value = values[entry] * row_scales[row]
            feature_squares[indices[entry]] += value * value
        for k in range(class_count):
            target = np.float64(classes[row] == first_class + k) if soft_labels is None else soft_labels[row, k]
            if target == 0:
                continue
            for entry in range(start, end):
                feature = indices[entry]
                value = target * values[entry] * row_scales[row] * feature_weights[feature] * class_weights[k]
                row_counts[feature, k] += target
                value_sums[feature, k] += value
                class_entries[k] += target
                class_totals[k] += value


@compiled
def finish_class_statistics(
    row_count: int,
    feature_weights: Array,
    frequencies: Array,
    log1p_table: Array,
    scales: Array,
    bayes: Array,
    feature_squares: Array,
    class_entries: Array,
    class_totals: Array,
) -> None:
    """Turn the sums of `add_class_counts` into the SVM's feature scales and naive Bayes weights, in place.

    As in NBSVM, a feature's scale for a class grows with the log ratio of its frequencies inside and outside the
    class.

    Args:
        feature_weights: For each feature, the factor on its values.
        frequencies: For each feature, how many rows have it.
        log1p_table: log(1 + n) at index n, up to the highest frequency.
        scales: Features × block. It comes in as `row_counts`, and goes out as the square of each feature's scale.
        bayes: Features × block. It comes in as `value_sums`, and goes out as the weights of naive Bayes.
        feature_squares, class_entries, class_totals: As `add_class_counts` left them.
    """
    feature_count, class_count = scales.shape
    all_entries = frequencies.sum()
    ratio_offsets, log_totals, mean_squared_norms = np.zeros(class_count), np.zeros(class_count), np.zeros(class_count)
    for k in range(class_count):
        ratio_offsets[k] = math.log(
            (all_entries - class_entries[k] + feature_count) / (class_entries[k] + feature_count)
        )
        log_totals[k] = math.log(class_totals[k] + _BAYES_SMOOTHING * feature_count)
    for feature in range(feature_count):
        for k in range(class_count):
            rows_in_class = min(int(scales[feature, k] + 0.5), frequencies[feature])
            rows_outside = frequencies[feature] - rows_in_class
            log_ratio = log1p_table[rows_in_class] - log1p_table[rows_outside] + ratio_offsets[k]
            log_ratio *= _NEGATIVE_RATIO_WEIGHT if log_ratio < 0 else 1.0
            scales[feature, k] = (
                (log_ratio * log_ratio + _MIN_SCALE) * feature_weights[feature] * feature_weights[feature]
            )
            mean_squared_norms[k] += scales[feature, k] * feature_squares[feature] / row_count
            log_sum = (
                math.log(bayes[feature, k] + _BAYES_SMOOTHING) if bayes[feature, k] else math.log(_BAYES_SMOOTHING)
            )
            bayes[feature, k] = feature_weights[feature] * (log_sum - log_totals[k])
    # Rows keep unit length on average, so that C means the same for every class.
    for feature in range(feature_count):
        for k in range(class_count):
            scales[feature, k] /= mean_squared_norms[k]


@compiled
def svm_epoch(
    indptr: Array,
    indices: Array,
    row_scales: Array,
    classes: Array,
    soft_labels: Array | None,
    first_class: int,
    order: Array,
    values: Array,
    scales: Array | None,
    ridges: Array,
    duals: Array,
    curvatures: Array,
    table: Array,
    bias: Array,
) -> float:
    """Run one epoch of dual coordinate descent for linear SVMs, and return the mean size of the gradients used.

    This is the method of LIBLINEAR (Hsieh et al.) for the squared hinge loss, with each class against the rest.
    For each row and class it takes a Newton step on one dual variable, and moves the weights to match. `duals`,
    `curvatures`, `table` and `bias` start as zeros, and are updated in place.

    Args:
        row_scales: For each row, the factor on its values.
        scales: Features × block: the square of each feature's scale for each class, or None for no scaling. They
            are folded into `table`, so prediction does not need them.
        ridges: For every class, 1 / (2C) of its rows. The loss adds this to the diagonal of the dual problem.
        duals: Rows × block: the dual variables.
        curvatures: Rows × block: a cache of the second derivatives, where 0 means not yet computed.
        table: Features × block: the weights.
        bias: The bias of every class, not only of the block.
    """
    gradient_sum, update_count = 0.0, 1
    for position, row in enumerate(order):
        if scales is not None and position + 3 < len(order):  # linear's tables are far larger than the cache
            prefetch(indptr, order[position + 3])
            for entry in range(indptr[order[position + 2]], indptr[order[position + 2] + 1], 16):
                prefetch(indices, entry)
                prefetch(values, entry)
            for feature in indices[indptr[order[position + 1]] : indptr[order[position + 1] + 1]]:
                prefetch(table, feature)
            prefetch(duals, order[position + 1])
        start, end = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        row_scale = row_scales[row] if end > start else 0.0
        ridge = ridges[classes[row]]
        for k in range(table.shape[1]):
            total = np.float32(0)
            for entry in range(start, end):
                total += table[indices[entry], k] * values[entry]
            target = np.float64(classes[row] == first_class + k) if soft_labels is None else soft_labels[row, k]
            sign = 1.0 if target >= 0.5 else -1.0
            margin = abs(2 * target - 1)  # 1 for a hard label
            gradient = sign * (total * row_scale + bias[first_class + k]) - margin + ridge * duals[row, k]
            # A row with a hard label needs no update once it is beyond the margin. One with a soft label always does.
            if gradient >= 0 and duals[row, k] == 0 and margin == 1:
                continue
            gradient_sum += abs(gradient)
            update_count += 1
            if curvatures[row, k] == 0:
                total = np.float32(0)
                for entry in range(start, end):
                    square = values[entry] * values[entry]
                    total += square if scales is None else square * scales[indices[entry], k]
                curvatures[row, k] = total * row_scale * row_scale + 1 + ridge
            dual = duals[row, k] - gradient / curvatures[row, k]
            dual = dual if dual > 0 or margin < 1 else 0.0
            change = (dual - duals[row, k]) * sign
            duals[row, k] = dual
            bias[first_class + k] += change
            step = np.float32(change * row_scale)
            for entry in range(start, end):
                move = step * values[entry]
                table[indices[entry], k] += move if scales is None else move * scales[indices[entry], k]
    return gradient_sum / update_count


@compiled
def softmax_epoch(
    indptr: Array,
    indices: Array,
    values: Array,
    classes: Array,
    order: Array,
    costs: Array,
    duals: Array,
    table: Array,
    bias: Array,
) -> float:
    """Run one epoch of dual coordinate ascent for multinomial logistic regression.

    A row's dual variables are a distribution over the classes. It starts as the row's one-hot label, and
    converges to the model's probabilities. Returns the mean distance between the duals and those probabilities.

    Args:
        costs: For each class, the C of its rows.
        duals: Rows × classes, updated in place.
        table: Features × classes: the weights, updated in place.
        bias: The bias of each class, updated in place.
    """
    class_count = table.shape[1]
    scores, direction = np.zeros(class_count, np.float32), np.zeros(class_count, np.float32)
    distance_sum = 0.0
    for row in order:
        start, end = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        cost = costs[classes[row]]
        squared_norm = _BIAS_SQUARE
        max_logit = -np.inf
        total = 0.0
        for entry in range(start, end):
            squared_norm += values[entry] * values[entry]
        for k in range(class_count):
            logit = bias[k]
            for entry in range(start, end):
                logit += table[indices[entry], k] * values[entry]
            scores[k] = logit
            max_logit = logit if logit > max_logit else max_logit
        for k in range(class_count):
            scores[k] = math.exp(scores[k] - max_logit)
            total += scores[k]
        # Take a Newton step, with the entropy's curvature measured midway between the duals and the probabilities.
        squared_distance, curvature = 0.0, 0.0
        for k in range(class_count):
            direction[k] = scores[k] / total - duals[row, k]
            squared_distance += direction[k] * direction[k]
            curvature += direction[k] * direction[k] / (duals[row, k] + direction[k] / 2 + 1e-12)
        distance_sum += math.sqrt(squared_distance)
        if squared_distance < 1e-8:
            continue
        step_size = curvature / (curvature + cost * squared_norm * squared_distance)
        for k in range(class_count):
            duals[row, k] += step_size * direction[k]
            step = np.float32(-step_size * cost * direction[k])
            bias[k] += step * _BIAS_SQUARE
            for entry in range(start, end):
                table[indices[entry], k] += step * values[entry]
    return distance_sum / len(order)
