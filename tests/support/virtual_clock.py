"""An event loop whose time jumps ahead whenever nothing is left to do, for tests that are not async."""

import asyncio
import time
from contextlib import contextmanager

import looptime


class VirtualClock:
    def __init__(self):
        self.loop = looptime.new_event_loop()
        self._epoch = time.time()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for task in asyncio.all_tasks(self.loop):
            task.cancel()
        self.sleep(0)
        self.loop.close()

    def monotonic(self):
        return self.loop.time()

    def time(self):
        return self._epoch + self.loop.time()

    def sleep(self, seconds):
        self.run(asyncio.sleep(seconds))

    def run(self, work):
        return self.loop.run_until_complete(work)

    @contextmanager
    def entered(self, context):
        """An async context manager, entered and left on this loop."""
        value = self.run(context.__aenter__())
        try:
            yield value
        finally:
            self.run(context.__aexit__(None, None, None))
