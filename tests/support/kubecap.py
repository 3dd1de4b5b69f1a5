"""kubecap as its users run it: a process."""

import re
import sys

import yaml

from tests.support.process import Process, run
from tests.support.scrape import Scrape
from tests.support.waiting import eventually
from tests.support.web import fetch

COMMAND = (sys.executable, "-m", "exporter")


def command_with(**timing):
    """The command, with other values for some of its `Timing`."""
    imports = "from exporter.cli.main import main; from exporter.timing import Timing"
    return sys.executable, "-c", f"{imports}; main(obj=Timing(**{timing!r}))"


def run_kubecap(folder, *args, **options):
    """Runs a one-shot command to its end."""
    return run([*COMMAND, *args], folder, **options)


class Exporter:
    """What tests ask of a running kubecap, given `get` and `config_path`."""

    def write_config(self, config):
        draft = self.config_path.with_suffix(".new")
        draft.write_text(yaml.safe_dump(config))
        draft.replace(self.config_path)

    def scrape(self, path="/metrics", **options):
        response = self.get(path, **options)
        assert response.status == 200, response.text
        return Scrape(response.text)

    def shows(self, name, value, /, *, timeout=None, **labels):
        """The first scrape in which the series has this value, or with None is absent."""
        __tracebackhide__ = True

        def matching():
            scrape = self.scrape()
            seen = scrape.value(name, **labels)
            assert seen == value, f"{name}{labels} is {seen}, not {value}"
            return scrape

        return eventually(matching, timeout=timeout)


class Kubecap(Process, Exporter):
    """`kubecap serve` on a free loopback port, listening by the time this returns."""

    def __init__(self, folder, *args, config=None, env=None, command=COMMAND):
        folder.mkdir(parents=True, exist_ok=True)
        self.config_path = folder / "kubecap.yaml"
        if config is not None:
            self.write_config(config)
            args = (f"--config.file={self.config_path}", *args)
        serve = [*command, "serve", "--web.listen-address=127.0.0.1:0", *args]
        super().__init__(serve, folder / "kubecap.log", env)
        listening = self.wait_until(lambda: re.search(r"listening.*?(https?://(127\.0\.0\.1:\d+))", self.log))
        self.url, self.address = listening.groups()

    def get(self, path, **options):
        return fetch(self.url + path, **options)
