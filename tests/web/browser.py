"""Headless Chromium, driven through its DevTools pipe."""

import itertools
import json
import os
import select
import subprocess

from tests.support.process import isolated_environment
from tests.support.tools import tool
from tests.support.waiting import eventually

_FLAGS = (
    *(
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--hide-scrollbars",
    ),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
)


class Browser:
    def __init__(self, folder):
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # it will not start as root otherwise
        command = [tool("chromium"), *_FLAGS, *sandbox, f"--user-data-dir={folder}"]
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *command],
            env=isolated_environment(folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._numbers, self._unread, self._session, self._events = itertools.count(1), b"", {}, []

    def __enter__(self):
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **target, flatten=True)
        self._call("Network.enable")
        self._call("Log.enable")
        return self

    def __exit__(self, *_):
        with self._process:  # a closed pipe makes it quit
            pass

    def open(self, url, *, width=1360, scheme="light"):
        self._events.clear()
        self._call(
            "Emulation.setDeviceMetricsOverride", width=width, height=600, deviceScaleFactor=1, mobile=False
        )
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._go(f"location.assign({json.dumps(url)})")

    def click(self, selector):
        self._go(f"document.querySelector({json.dumps(selector)}).click()")

    def press(self, key):
        """A key by its name, or one character."""
        named = {"Tab": 9, "Enter": 13}
        text = {} if key == "Tab" else {"text": "\r" if key == "Enter" else key}
        for kind in ("keyDown", "keyUp"):
            self._call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=named.get(key, 0), **text
            )

    def follow(self, text):
        """The first link that says this."""
        self._go(f"[...document.links].find(link => link.innerText == {json.dumps(text)}).click()")

    def rows(self, table):
        """What each row shows after its name, by that name."""
        rows = f"[...document.querySelectorAll('#{table} tbody tr')]"
        script = f"{rows}.map(row => [row.cells[0].firstElementChild.innerText, row.innerText])"
        return {name: " ".join(text.removeprefix(name).split()) for name, text in self.evaluate(script)}

    def evaluate(self, script):
        answer = self._call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """What each match shows, on one line."""
        found = self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.innerText)")
        return [" ".join(text.split()) for text in found]

    def requested(self):
        return [each["request"]["url"] for each in self._seen("Network.requestWillBeSent")]

    def complaints(self):
        return [each["entry"]["text"] for each in self._seen("Log.entryAdded")]

    def _go(self, script):
        self.evaluate(f"window.leaving = true; {script}")
        eventually(lambda: self.evaluate("!window.leaving && document.readyState == 'complete'"))

    def _seen(self, method):
        return [event["params"] for event in self._events if event.get("method") == method]

    def _call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != number:
            self._events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._process.stdout], [], [], 120)
            if not (ready and (more := self._process.stdout.read(2**20))):
                raise RuntimeError("Chromium does not answer")
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
