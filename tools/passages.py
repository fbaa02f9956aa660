"""Corpora as JSON Lines: an object a line, with "text"."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests/fixtures"
STARTER_PASSAGES = ROOT / "backend/lab/starter/discovery.jsonl"


def read_texts(path: Path, limit: int | None = None) -> list[str]:
    """The first `limit` texts, with line ends as Routescope reads them."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            texts = [json.loads(line)["text"] for line in lines if line.strip()]
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f'Cannot read {path} as JSON Lines, each with "text": {error}')
    return [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts[:limit]]


def write_texts(path: Path, texts: list[str]) -> Path:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path
