"""Reads a file, with errors that never quote a credential."""

import io
import os
import re
from pathlib import Path
from typing import BinaryIO

from exporter.errors import FileError

MAX_BYTES = 16 * 2**20

_LONGEST_PATH = 400
_CHUNK = 2**16


def shown(path: Path | str) -> str:
    """A path that cannot be opened, unless it looks like a file's content, which may hold a credential."""
    text = str(path)
    is_content = len(text) > _LONGEST_PATH or not text.isprintable() or re.search(r'[{"]|: |[\w+=]{64}', text)
    return "(a value that looks like a file's content rather than its name)" if is_content else text


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """Raises FileError."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path), limit, os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise FileError(shown(path), str(error.strerror)) from None
    except ValueError:
        raise FileError(shown(path), "no file can have this name") from None


def read_stream(stream: BinaryIO, origin: str, limit: int, known_size: int = 0) -> bytes:
    """In chunks, because `read(limit)` would reserve that much memory however little there is to read."""
    if known_size <= limit:
        content = io.BytesIO(stream.read(known_size))
        content.seek(0, io.SEEK_END)
        while content.tell() <= limit:
            if not (chunk := stream.read(_CHUNK)):
                return content.getvalue()
            content.write(chunk)
    raise FileError(origin, f"larger than the limit of {limit // 2**20} MiB")
