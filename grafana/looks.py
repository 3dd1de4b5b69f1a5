"""Units, colours and words for each kind of figure."""

from dataclasses import dataclass, replace

from grafana.forecast import ALERT_DAYS, NEARLY_FULL
from grafana.queries import MOST_WEEKS


@dataclass(frozen=True)
class Look:
    """How a number is shown: its unit, and the values from which it takes each colour."""

    unit: str
    steps: tuple[tuple[float, str], ...] = ()
    decimals: int | None = None
    cell: str = "color-text"
    words: tuple[tuple[int, str], ...] = ()  # shown in place of these values

    def settings(self) -> dict[str, object]:
        # Grafana gives the first colour to what is absent, so that one must not judge.
        steps = [{"value": value, "color": colour} for value, colour in ((None, "text"), *self.steps)]
        settings: dict[str, object] = {"unit": self.unit, "thresholds": {"mode": "absolute", "steps": steps}}
        if self.decimals is not None:
            settings["decimals"] = self.decimals
        if self.cell == "gauge":
            settings |= {"min": 0, "max": 1}
        if self.words:
            words = {str(value): {"text": word} for value, word in self.words}
            settings["mappings"] = [{"type": "value", "options": words}]
        return settings


# SI prefixes suit whichever resource is picked, and read as Kubernetes quantities: 500 m, 68.7 G.
AMOUNT = Look("sishort")
BYTES = Look("bytes")
MILLICORES = Look("suffix:m", decimals=0)
MEBIBYTES = Look("suffix:Mi", decimals=0)
MONEY = Look("locale", decimals=0)
SECONDS = Look("s")
COUNT = Look("none", decimals=0)
TROUBLE = replace(COUNT, steps=((0, "green"), (1, "red")))
STRANDED = replace(COUNT, steps=((1, "red"),))
NOTICE = replace(COUNT, steps=((1, "orange"),))
SHARE = Look("percentunit", decimals=0)
PART = replace(SHARE, steps=((0, "blue"),), cell="gauge")
FULLNESS = replace(PART, steps=((0, "green"), (0.8, "orange"), (1 - NEARLY_FULL, "red")))
PEAK_SHARE = replace(PART, steps=((0, "blue"), (0.5, "green"), (1, "red")))
UP = Look("none", steps=((0, "red"), (1, "green")), words=((0, "down"), (1, "up")))
WEEKS = Look(
    "none",
    steps=((0, "red"), (1, "orange"), (ALERT_DAYS / 7, "text")),
    decimals=1,
    words=((0, "nearly full"), (MOST_WEEKS, f"{MOST_WEEKS}+")),
)
