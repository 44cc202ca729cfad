"""Takes objects out of a JSON or YAML value that may not have the expected shape."""

from typing import Any

from zhtk.core.rows import Record


def objects_in(value: Any) -> list[Record]:
    """Return the objects in a list, or an empty list if the value is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_object(value: Any) -> Record:
    """Return the value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}
