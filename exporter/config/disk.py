"""Reads a file, with errors that never quote a credential."""

import re
from pathlib import Path

from exporter.errors import InputError

MAX_BYTES = 16 * 2**20

_LONGEST_PATH = 400


def shown(path: Path | str) -> str:
    """For a path that leads nowhere. A file's content, given for its name by mistake, may be a credential."""
    text = str(path)
    is_content = len(text) > _LONGEST_PATH or not text.isprintable() or re.search(r'[{"]|: |[\w+=]{64}', text)
    return "(a value that looks like a file's content rather than its name)" if is_content else text


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{shown(path)}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{shown(path)}: no file can have this name") from None
    if len(content) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MiB")
    return content
