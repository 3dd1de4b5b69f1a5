"""Log lines. Whatever text they carry, each is one line, and none has the message of an exception."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime

_FIELDS = ("cluster", "source", "discovery")


def printable(text: str) -> str:
    """With control characters spelled out, so that it cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def configure(level: str, style: str) -> None:
    """`style` is `logfmt`, `json`, or `plain` for commands."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(style))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("exporter").setLevel(level.upper())


class Formatter(logging.Formatter):
    def __init__(self, style: str) -> None:
        super().__init__()
        self._line_style = style

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if not record.name.startswith("exporter"):
            message = message.partition("\n")[0]  # asyncio goes on to quote objects and errors
        fields = {name: str(getattr(record, name)) for name in _FIELDS if hasattr(record, name)}
        fields["msg"] = message
        if record.exc_info and record.exc_info[1]:
            fields["error"] = _whereabouts(record.exc_info[1])
        if self._line_style == "plain":
            return printable(": ".join(fields.values()))
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {"time": time.replace("+00:00", "Z"), "level": record.levelname.lower(), **fields}
        if self._line_style == "json":
            return json.dumps(fields)
        return " ".join(f"{name}={_quoted(value)}" for name, value in fields.items())


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w.:/@-]+", value) else printable(json.dumps(value, ensure_ascii=False))


def _whereabouts(error: BaseException) -> str:
    """Its type and where it was raised. Libraries put tokens and passwords in their messages."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = reversed(traceback.extract_tb(error.__traceback__)[-6:])
    return " < ".join([type(error).__name__, *(f"{frame.filename}:{frame.lineno}" for frame in frames)])
