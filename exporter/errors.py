class InputError(Exception):
    """Something that the user gave us is wrong. The message says what, and is safe to show."""


class FileError(InputError):
    """What is wrong with a file, and where: at a `line` from 1, or a `place` such as `clusters[0].path`."""

    def __init__(self, origin: str, problem: str, *, line: int = 0, place: str = "") -> None:
        self.origin, self.problem, self.line, self.place = origin, problem, line, place
        where = f"{origin}, line {line}" if line else origin
        super().__init__(": ".join(filter(None, (where, place, problem))))
