"""The step that hides identifiers: in the text for a model, and in the whole record for a command."""

from dataclasses import dataclass

from zhtk.core.options import Settings, option
from zhtk.core.rows import Record, Rows
from zhtk.steps.base import EditingStep
from zhtk.text.masking.identifiers import masked, without_identifiers
from zhtk.text.masking.records import is_plainly_clean, masked_record, masked_tokens


@dataclass
class MaskSettings(Settings):
    remove: bool = option(False, "leave no placeholder in the text, as a model gives one too much weight")
    drop_raw: bool = option(False, "has no effect: mask never keeps an original")


class Mask(EditingStep):
    """Replace phone, id and card numbers, e-mail addresses, the paths of links and plates with placeholders such as
    <PHONE>, and an @name with a bare @. Every column is masked, and no original is kept.

    Amounts, dates, document numbers, hotlines such as 12366 and a link's host stay. So do people's names and
    addresses, and an @name that cannot be told from the message after it.
    """

    example = "zhtk mask 工单.xlsx -o shareable.xlsx"
    settings: MaskSettings
    hides_originals = True

    def edit(self, text: str) -> str:
        return without_identifiers(text) if self.settings.remove else masked(text)

    def apply(self, rows: Rows) -> Rows:
        tokens = None if rows.tokens is None else [masked_tokens(row, self.edit) for row in rows.tokens]
        return Rows(list(map(self.edit, rows.texts)), tokens)

    def hide_originals(self, record: Record) -> None:
        record.pop("_raw", None)
        if not is_plainly_clean(record):
            fields = masked_record(record)
            record.clear()
            record.update(fields)
