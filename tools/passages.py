"""Corpora as JSON Lines: an object a line, with "text"."""

import json
import re
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests/fixtures"
STARTER_PASSAGES = ROOT / "backend/lab/starter/discovery.jsonl"

Record = dict[str, Any]


def read_records(path: Path) -> list[Record]:
    """Each text has its line ends as Routescope reads them."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            records = [json.loads(line) for line in lines if line.strip()]
        return [record | {"text": re.sub(r"\r\n?", "\n", record["text"])} for record in records]
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f'Cannot read {path} as JSON Lines, each with "text": {error}')


def read_texts(path: Path, limit: int | None = None) -> list[str]:
    return [record["text"] for record in read_records(path)[:limit]]


def write_records(path: Path, records: list[Record]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_texts(path: Path, texts: list[str]) -> Path:
    return write_records(path, [{"text": text} for text in texts])
