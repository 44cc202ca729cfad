"""Reads Label Studio's exports. Each task has its data, and its annotators' answers to one or more questions."""

from collections import Counter
from collections.abc import Iterable, Sequence

from zhtk.core.errors import DataError, plural
from zhtk.core.rows import Record
from zhtk.io.batch import ReadOptions
from zhtk.io.columns.label_cells import unwrap_label_studio
from zhtk.io.columns.names import best_names_for
from zhtk.io.formats.json_shapes import as_object, objects_in
from zhtk.runtime.notes import note


def is_label_studio(task: Record) -> bool:
    """Return whether the object is a task, such as `{"data": {"text": "太慢"}, "annotations": […]}`."""
    return isinstance(task.get("data"), dict) and bool(task.keys() & {"annotations", "completions"})


def questions_in(tasks: Iterable[Record], source: str, options: ReadOptions) -> list[str]:
    """Return the names of the questions that any task has an answer to.

    If there are several questions, such as `sentiment` and `urgency`, the question with a common name for a label
    becomes the label. If no name is clearly best, or another question has more answers, the user must choose.
    """
    counts = Counter(question for task in tasks for question in _answers(task))
    questions = list(counts)
    if len(questions) < 2 or options.label_field:
        return questions
    summary = ", ".join(f"'{question}' ({plural(count, 'answer')})" for question, count in counts.items())
    label_candidates = best_names_for("label", questions)
    is_clear = len(label_candidates) == 1 and counts[label_candidates[0]] == max(counts.values())
    is_remembered = options.remembered is not None and any(name in counts for name in options.remembered.label)
    if options.needs.labels and not is_clear and not is_remembered:
        raise DataError(f"{source}: it has several questions: {summary}. Choose the label with --label-field")
    note(f"{source}: each of its questions is read as a field: {summary}. To choose the label, give --label-field")
    return questions


def from_label_studio(tasks: list[Record], questions: Sequence[str], label_field: Sequence[str]) -> list[Record]:
    """Return a row for each task, with a field for each of the whole file's questions.

    The answer to a file's only question is called `label`, unless `label_field` asks for it by its own name.
    """
    field_of = {question: question for question in questions}
    if len(questions) == 1 and questions[0] not in label_field:
        field_of = {questions[0]: "label"}
    rows = []
    for task in tasks:
        answers = _answers(task)
        labels = {field: answers.get(question) for question, field in field_of.items()}
        rows.append(task | as_object(task.get("data")) | labels)
    return rows


def _answers(task: Record) -> Record:
    """Return the labels chosen for each question, in the ground-truth annotation or else in the last annotation."""
    annotations = objects_in(task.get("annotations") or task.get("completions"))
    done = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    final = max(reversed(done), key=lambda annotation: bool(annotation.get("ground_truth")), default={})
    labels_by_question = {
        str(result.get("from_name")): unwrap_label_studio(result.get("value"))
        for result in objects_in(final.get("result"))
    }
    return {question: labels for question, labels in labels_by_question.items() if isinstance(labels, list)}
