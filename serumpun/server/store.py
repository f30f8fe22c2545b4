"""Work in progress on the page: each document, and what was typed for its sentences. SQLite survives being killed."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from werkzeug.exceptions import NotFound

from fairseq_plugins.core.errors import UserError

from .files import File

FORMAT = 1
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, name TEXT, title TEXT, source TEXT, target TEXT, skipped TEXT, file BLOB
);
CREATE TABLE IF NOT EXISTS sentences (
    job TEXT, number INTEGER, starts_paragraph INTEGER, source TEXT, typed TEXT, confirmed TEXT DEFAULT '[]',
    PRIMARY KEY (job, number)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_PATIENCE = 60  # seconds to wait for another writer
_GONE = "This document is no longer there."


class Job(NamedTuple):
    id: str
    name: str  # the file's
    title: str
    source: str
    target: str
    skipped: list[str]


class Row(NamedTuple):
    """A sentence."""

    starts_paragraph: bool
    source: str
    typed: str | None = None  # None while the draft stands
    confirmed: Sequence[str] = ()  # what the model was taught, the latest last


class Store:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "work.sqlite"

    @contextmanager
    def _transaction(self, creates: bool = False) -> Iterator[sqlite3.Connection]:
        """Nothing is written until there is a job, so that a model in a read-only folder can be served."""
        if creates:
            self._path.parent.mkdir(exist_ok=True)
        try:
            place = self._path if creates or self._path.exists() else ":memory:"
            with closing(sqlite3.connect(place, timeout=_PATIENCE)) as database, database:
                (found,) = database.execute("PRAGMA user_version").fetchone()
                if found > FORMAT:
                    raise UserError(f"The saved work has format {found}, and this release reads {FORMAT}. Upgrade it.")
                if not found:
                    database.executescript(_TABLES)
                yield database
        except sqlite3.DatabaseError as error:
            raise OSError(f"{self._path.name}: {error}") from None

    def add(self, file: File, title: str, source: str, target: str, skipped: list[str], rows: list[Row]) -> str:
        job = secrets.token_hex(8)
        with self._transaction(creates=True) as database:
            values = (job, file.name, title, source, target, json.dumps(skipped), file.stored)
            database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            database.executemany(
                "INSERT INTO sentences (job, number, starts_paragraph, source) VALUES (?, ?, ?, ?)",
                [(job, number, row.starts_paragraph, row.source) for number, row in enumerate(rows)],
            )
        return job

    def remove(self, job: str) -> None:
        with self._transaction() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM sentences WHERE job = ?", (job,))
            database.execute("DELETE FROM jobs WHERE id = ?", (job,))

    def summaries(self) -> list[dict[str, Any]]:
        """The newest first."""
        with self._transaction() as database:
            database.row_factory = sqlite3.Row
            found = database.execute(
                "SELECT id, title, jobs.source, target, count(*) AS sentences, sum(confirmed != '[]') AS confirmed "
                "FROM jobs JOIN sentences ON job = id GROUP BY id ORDER BY jobs.rowid DESC"
            )
            return list(map(dict, found))

    def job(self, job: str) -> Job:
        name, title, source, target, skipped = self._columns("name, title, source, target, skipped", job)
        return Job(job, name, title, source, target, json.loads(skipped))

    def file(self, job: str) -> File:
        return File(*self._columns("name, file", job))

    def _columns(self, names: str, job: str) -> tuple[Any, ...]:
        with self._transaction() as database:
            if not (found := database.execute(f"SELECT {names} FROM jobs WHERE id = ?", (job,)).fetchone()):
                raise NotFound(_GONE)
            return found

    def rows(self, job: str, first: int = 0, count: int = -1) -> list[Row]:
        with self._transaction() as database:
            found = database.execute(
                "SELECT starts_paragraph, source, typed, confirmed FROM sentences "
                "WHERE job = ? AND number >= ? ORDER BY number LIMIT ?",
                (job, first, count),
            )
            rows = [Row(bool(starts), source, typed, json.loads(taught)) for starts, source, typed, taught in found]
        if not rows:
            raise NotFound(_GONE)
        return rows

    def update(self, job: str, number: int, row: Row) -> None:
        with self._transaction() as database:
            database.execute(
                "UPDATE sentences SET typed = ?, confirmed = ? WHERE job = ? AND number = ?",
                (row.typed, json.dumps(row.confirmed, ensure_ascii=False), job, number),
            )
