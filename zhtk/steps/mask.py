from dataclasses import dataclass
from typing import Any

from zhtk.core.options import Settings, option
from zhtk.core.rows import Record, Rows, identifying_texts
from zhtk.steps.base import EditingStep
from zhtk.text.identifiers import masked


@dataclass
class MaskSettings(Settings):
    drop_raw: bool = option(False, "keep no original: drop _raw, and mask the other fields too, for a file to share")


class Mask(EditingStep):
    """Replace phone, id and card numbers, e-mail addresses, URLs, @names and plates with placeholders such as <PHONE>.

    Amounts, dates, document numbers and hotlines such as 12366 stay. So do people's names and addresses.
    """

    example = "zhtk mask --drop-raw 工单.xlsx -o shareable.xlsx"
    settings: MaskSettings

    def check(self) -> None:
        self.hides_originals = self.settings.drop_raw

    def edit(self, text: str) -> str:
        return masked(text)

    def apply(self, rows: Rows) -> Rows:
        return Rows(list(map(masked, rows.texts)), rows.tokens and super().apply(rows).tokens)

    def hide_originals(self, record: Record) -> None:
        record.pop("_raw", None)
        record.update({name: _masked(value) for name, value in record.items() if name not in ("_steps", "_columns")})


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _masked(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    if value is None or isinstance(value, float | bool):
        return value
    return value if (hidden := masked(str(value))) == str(value) else hidden  # a sheet may hold a phone as a number


def texts_to_show(records: list[Record]) -> list[str]:
    """The original texts, for a report, less what `mask` has taken out of them."""
    pairs = zip(records, identifying_texts(records), strict=True)
    return [masked(text) if "mask" in record.get("_steps", "") else text for record, text in pairs]
