"""Saves finished runs in the user's cache, so that an interrupted grid can resume. No text is saved."""

import sqlite3
import zlib
from contextlib import suppress

import numpy as np
from platformdirs import user_cache_path

from zhtk.grid.runs import RunResult
from zhtk.runtime.notes import note

_CREATE_TABLE = "create table if not exists runs (signature primary key, predictions, train, test, vocab, features)"


class RunStore:
    """Stores the results of one data set's runs in SQLite.

    The key is a run's signature: a hash of everything that affects its result.
    """

    def __init__(self, data_digest: str) -> None:
        folder = user_cache_path("zhtk") / "grids"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(folder / f"{data_digest}.sqlite", timeout=30, isolation_level=None)
            self._database.execute("pragma synchronous = off")  # a killed process still loses nothing
            self._database.execute(_CREATE_TABLE)
        except (OSError, sqlite3.Error) as error:
            note(f"this grid cannot resume if it is interrupted, as {folder} is not usable: {error}")
            self._database = sqlite3.connect(":memory:")
            self._database.execute(_CREATE_TABLE)

    def get(self, signature: str) -> RunResult | None:
        with suppress(sqlite3.Error, zlib.error):
            row = self._database.execute("select * from runs where signature = ?", [signature]).fetchone()
            if row is not None:
                _, predictions, *costs = row
                return RunResult(np.frombuffer(zlib.decompress(predictions), np.int16), *costs)
        return None

    def put(self, signature: str, result: RunResult) -> None:
        values = [signature, zlib.compress(result.predictions.tobytes(), 1), *result[1:]]
        try:
            self._database.execute("insert or replace into runs values (?, ?, ?, ?, ?, ?)", values)
        except sqlite3.Error as error:
            note(f"finished runs cannot be kept for resuming: {error}")

    def close(self) -> None:
        self._database.close()
