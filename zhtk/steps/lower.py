"""Defines the `lower` step, which makes letters lower case."""

from zhtk.steps.base import EditingStep


class Lower(EditingStep):
    """Make letters lower case, in every script that has case."""

    example = "zhtk lower titles.jsonl"

    def edit(self, text: str) -> str:
        return text.lower()
