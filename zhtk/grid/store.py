"""Finished runs, kept by signature in the user's cache, so that the same grid resumes. It holds no text."""

import sqlite3
import zlib
from contextlib import suppress

import numpy as np
from platformdirs import user_cache_path

from zhtk.grid.runs import RunResult
from zhtk.runtime.notes import note

_TABLE = "create table if not exists runs (signature primary key, predictions, train, test, vocab, features)"


class Store:
    def __init__(self, data_digest: str) -> None:
        folder = user_cache_path("zhtk") / "grids"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(folder / f"{data_digest}.sqlite", timeout=30, isolation_level=None)
            self._database.execute("pragma synchronous = off")  # a killed process still loses nothing
            self._database.execute(_TABLE)
        except (OSError, sqlite3.Error) as error:
            note(f"this grid cannot resume if it is interrupted, as {folder} is not usable: {error}")
            self._database = sqlite3.connect(":memory:")
            self._database.execute(_TABLE)

    def get(self, signature: str) -> RunResult | None:
        with suppress(sqlite3.Error, zlib.error):
            for _, predictions, *rest in self._database.execute("select * from runs where signature = ?", [signature]):
                return RunResult(np.frombuffer(zlib.decompress(predictions), np.int16), *rest)
        return None

    def put(self, signature: str, outcome: RunResult) -> None:
        values = [signature, zlib.compress(outcome.predictions.tobytes(), 1), *outcome[1:]]
        try:
            self._database.execute("insert or replace into runs values (?, ?, ?, ?, ?, ?)", values)
        except sqlite3.Error as error:
            note(f"finished runs cannot be kept for resuming: {error}")

    def close(self) -> None:
        self._database.close()
