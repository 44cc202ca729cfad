"""`eval` as a page for someone who must decide whether to use the model."""

import datetime
import os
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zhtk.core.errors import excerpt
from zhtk.core.labels import shown
from zhtk.core.scores import Report
from zhtk.evaluation.records import Totals, agree
from zhtk.report.language import Translator
from zhtk.report.table import Table
from zhtk.report.web import document, paragraph, table_section
from zhtk.text.identifiers import masked

if TYPE_CHECKING:
    from zhtk.evaluation.swap import Swap

_CONFUSIONS = 15
_LONGEST_EXAMPLE = 80


def evaluation_page(scores: Report, swap: "Swap | None", totals: Totals, files: list[str], t: Translator) -> str:
    opening = [paragraph(swap_sentence(swap, t), "lead") if swap else ""]
    opening += [paragraph(sentence, "lead" * (at == 0)) for at, sentence in enumerate(_summary(scores, t))]
    tables = [_about(scores, totals, files, t), _routing(scores, t), _levels(scores, t)]
    tables += _comparison(swap, t) if swap else []
    sections = [
        *map(table_section, [*tables, _classes(scores, t)]),
        table_section(_confusions(totals, t), is_wide=True),
    ]
    return document(t("How well does the model sort these texts?"), t.language, opening, sections)


def rows_answerable(scores: Report) -> int:
    """Without a threshold, the off-topic rows are not among `rows`."""
    return scores["rows"] + (scores["off_topic"]["rows"] if "off_topic" in scores and "threshold" not in scores else 0)


def swap_sentence(swap: "Swap", t: Translator) -> str:
    verdicts = {
        "better": t("The new model is really better."),
        "worse": t("The new model is really worse."),
        "no real difference": t("These rows cannot tell the two models apart."),
    }
    low, high = (100 * bound for bound in swap["delta_ci"])
    figures = t(
        "{measure} changes by {delta:+.2f} points (95% interval {low:+.2f} to {high:+.2f}, p {p}). "
        "Rows fixed: {fixed:,}. Rows broken: {broken:,}.",
        measure=t("Macro-F1") if swap["measure"] == "macro_f1" else t("Accuracy"),
        delta=100 * swap["delta"],
        low=low,
        high=high,
        p="< 0.001" if swap["p"] < 0.001 else f"= {swap['p']:.3f}",
        fixed=swap["fixed"],
        broken=swap["broken"],
    )
    return f"{verdicts[swap['verdict']]} {figures}"


def _summary(scores: Report, t: Translator) -> Iterator[str]:
    yield t("It is right on {accuracy:.1%} of {rows:,} rows.", accuracy=scores["accuracy"], rows=scores["rows"])
    if (found := scores.get("at_precision")) and found["threshold"] is None:
        yield t("No threshold makes {wanted:.0%} of its answers right.", wanted=found["wanted"])
    elif found:
        yield t(
            "At a threshold of {threshold:g}, it routes {share:.1%} of rows, and {precision:.1%} of those rightly.",
            threshold=found["threshold"],
            share=min(found["answers"] / rows_answerable(scores), 1),
            precision=found["precision"],
        )
    if stray := scores.get("off_topic"):
        yield t(
            "At {threshold:g}, it rejects {rejected:.1%} of {rows:,} off-topic texts, and keeps {kept:.1%} of others.",
            **stray,
        )
    if overlap := scores.get("train_overlap"):
        yield t("About {rows:,} of these rows were also training rows, so new texts will do worse.", rows=overlap)


def _about(scores: Report, totals: Totals, files: list[str], t: Translator) -> Table:
    low, high = scores["macro_f1_ci"]
    rows = [
        [t("Tested on"), ", ".join(map(os.path.basename, files)) or "stdin"],
        [t("Date"), str(datetime.date.today())],
    ]
    if model := totals.judge.model:
        trained = t("{rows:,} rows in {classes:,} classes", rows=model.training["rows"], classes=len(model.labels))
        rows[:0] = [[t("Model"), f"{os.path.basename(scores['model'])} ({scores['kind']})"], [t("Trained on"), trained]]
    if "threshold" in scores:
        rows.append([t("Threshold"), f"{scores['threshold']:g}"])
    rows.append([t("Macro-F1"), f"{scores['macro_f1']:.1%} ({low:.1%} – {high:.1%})"])
    legend = t("Macro-F1 is the mean F1 of the classes, small and large alike. Brackets hold its 95% interval.")
    return Table(t("Model and rows"), ["", ""], rows, legend)


def _routing(scores: Report, t: Translator) -> Table:
    rows = [
        [f"{at['threshold']:g}", f"{at['coverage']:.1%}", f"{at['accuracy']:.1%}"] for at in scores.get("coverage", ())
    ]
    headers = [f">{name}" for name in (t("Threshold"), t("Routed"), t("Of those, right"))]
    return Table(t("Routing"), headers, rows, t("Rows whose score is below the threshold go to a person."))


def _levels(scores: Report, t: Translator) -> Table:
    levels = enumerate(scores.get("levels", ()), 1)
    rows = [[str(at), f"{one['rows']:,}", f"{one['macro_f1']:.1%}", f"{one['accuracy']:.1%}"] for at, one in levels]
    return Table(t("Levels"), [f">{name}" for name in (t("Level"), t("Rows"), t("Macro-F1"), t("Accuracy"))], rows)


def _comparison(swap: "Swap", t: Translator) -> list[Table]:
    sides = {t("Old"): swap["old"], t("New"): swap["new"]}
    both = [
        [name, os.path.basename(side["model"]), f"{side['macro_f1']:.1%}", f"{side['accuracy']:.1%}"]
        for name, side in sides.items()
    ]
    worse = [
        [one["class"], f"{one['rows']:,}", f"{one['old']:.1%}", f"{one['new']:.1%}"] for one in swap["worse_classes"]
    ]
    legend = t("F1 of each class. That of a small class changes much by chance.")
    return [
        Table(t("Old and new"), ["", t("Model"), f">{t('Macro-F1')}", f">{t('Accuracy')}"], both),
        Table(
            t("Classes that got worse"), [t("Class"), f">{t('Rows')}", *(f">{name}" for name in sides)], worse, legend
        ),
    ]


def _classes(scores: Report, t: Translator) -> Table:
    rows = [
        [name, f"{one['support']:,}", f"{one['precision']:.1%}", f"{one['recall']:.1%}", f"{one['f1']:.1%}"]
        for name, one in sorted(scores["classes"].items(), key=lambda pair: pair[1]["f1"])
    ]
    legend = t("Precision: of the rows sent to the class, those that belong there. Recall: of its rows, those found.")
    headers = [t("Class"), *(f">{name}" for name in (t("Rows"), t("Precision"), t("Recall"), "F1"))]
    return Table(t("Classes, weakest first"), headers, rows, legend)


def _confusions(totals: Totals, t: Translator) -> Table:
    wrong = Counter({pair: rows for pair, rows in totals.evaluation.pairs.items() if not agree(*pair)})
    rows = [
        [
            shown(true),
            shown(guess) if guess else t("no answer"),
            f"{count:,}",
            "\n".join(
                excerpt(" ".join(masked(text).split()), _LONGEST_EXAMPLE) for text in totals.examples[true, guess]
            ),
        ]
        for (true, guess), count in wrong.most_common(_CONFUSIONS)
    ]
    headers = [t("Class"), t("Sent to"), f">{t('Rows')}", t("Examples")]
    return Table(t("Commonest mistakes"), headers, rows, t("Phone numbers and the like are masked."))
