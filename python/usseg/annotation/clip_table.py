"""Adding a row to `clips.csv`, and leaving the rest of it as its owner wrote it."""

import csv
import io
import os
from collections.abc import Mapping
from pathlib import Path

from usseg.tables import SEPARATORS, read_text, split_rows

COLUMNS = ("audio", "masks", "reference", "person", "room", "motion")
_FORMULA_STARTS = ("=", "+", "-", "@")


def table_with_row(table: Path, row: Mapping[str, Path | str | None]) -> str:
    """The table's text with `row` added, or merged into the row that has the same audio."""
    text = read_text(table) if table.exists() else ""
    lines = text.splitlines() if text.strip() else [",".join(COLUMNS)]
    cells = {column: _cell(value, column, table.parent) for column, value in row.items() if value}
    for separator in SEPARATORS:
        rows = split_rows("\n".join(lines), separator)
        for _, headings in rows:
            header = [heading.lower() for heading in headings]
            if not {"audio", "masks"} <= set(header):
                continue
            for column in cells.keys() - set(header):
                raise ValueError(f"{table} has no column named {column}; add it to the header")
            place, kept, audio = len(lines), {}, (table.parent / cells["audio"]).resolve()
            for line, old in rows:
                record = dict(enumerate(old))
                if (
                    table.parent / record.get(header.index("audio"), "").replace("\\", "/")
                ).resolve() == audio:
                    place, kept = line - 1, record
            written = io.StringIO()
            csv.writer(written, delimiter=separator, lineterminator="").writerow(
                cells.get(column, kept.get(index, "")) for index, column in enumerate(header)
            )
            lines[place : place + 1] = [written.getvalue()]
            return "\n".join(lines) + "\n"
    raise ValueError(f"{table} has no header row naming the columns audio and masks")


def _cell(value: Path | str, column: str, folder: Path) -> str:
    if isinstance(value, Path):
        text = Path(os.path.relpath(value.parent.resolve() / value.name, folder.resolve())).as_posix()
        text = f"./{text}" if text.startswith((*_FORMULA_STARTS, " ")) else text
    else:
        text = value.strip()
    if text.startswith(_FORMULA_STARTS) or len(text.splitlines()) > 1:
        raise ValueError(f"{column} {text!r} must be one line, and not start as a spreadsheet formula does")
    return text
