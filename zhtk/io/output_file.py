"""Opens an output file that the user has named."""

from contextlib import AbstractContextManager
from typing import BinaryIO

from zhtk.io.files.atomic import atomic_write
from zhtk.io.reviews.files import may_hold_reviews


def open_output_file(path: str, is_rewrite: bool = False) -> AbstractContextManager[BinaryIO]:
    """Open a file as `atomic_write` does, but refuse to replace a review sheet whose new labels would be lost."""
    return atomic_write(path, is_rewrite, check=_check_no_review_is_lost)


def _check_no_review_is_lost(path: str, replacement: str) -> None:
    if may_hold_reviews(path):
        from zhtk.io.reviews.guard import check_keeps_reviews

        check_keeps_reviews(path, replacement)
