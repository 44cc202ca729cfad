"""Builds the notes and errors that tell the user which fields are read as the text and the label."""

from collections.abc import Iterable, Sequence

from zhtk.core.errors import excerpt, join_names
from zhtk.core.rows import Record
from zhtk.io.batch import Names


def describe_choice(text: Names, label: Names, has_flag_columns: bool, label_is_file_name: bool) -> str:
    """Return a note such as "reading the text from '内容' and the label from '类别'"."""
    origins = {}
    if text:
        origins["text"] = quoted_names(map(excerpt, text))
    if has_flag_columns and len(label) > 1:
        origins["label"] = f"the 0/1 columns {join_names(map(repr, label))}"
    elif len(label) > 1:
        origins["label"] = f"{quoted_names(map(excerpt, label))}, as levels"
    elif label:
        origins["label"] = quoted_names(map(excerpt, label))
    elif label_is_file_name:
        origins["label"] = "the name of the file or folder"
    if not origins:
        return "found no field for the text or the label"

    conjunction = ", and " if len(text) > 1 else " and "
    message = "reading " + conjunction.join(f"the {role} from {origin}" for role, origin in origins.items())
    for role in "text", "label":
        if role not in origins:
            message += f". No field was found for the {role}"
    return message


def quoted_names(names: Iterable[str]) -> str:
    """Return the names in the form `'标题' and '内容'`."""
    return " and ".join(f"'{name}'" for name in names)


def describe_first_row(sample: Sequence[Record]) -> str:
    """Return a line that shows the first row, to end an error about a file that may have been misread."""
    if not sample:
        return ""
    cells = [f"{excerpt(str(name), 20)}={excerpt(str(value), 30)!r}" for name, value in sample[0].items()]
    return f"\n  the first row as read: {', '.join(cells[:12])}"
