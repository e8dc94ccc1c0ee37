"""A steady stream of requests that can be told apart wherever they arrive, and however they were joined."""

import http.client
import itertools
import random
import threading
from collections import Counter
from functools import partial

import otlp
from daemon import wait_until

SAMPLES = 2  # in each request
MOST_REQUESTS = 20_000
_numbers = itertools.count(1)


def numbered(number, padding_bytes=0):
    """No compression makes the padding smaller."""
    stacks = {f"main;request{number}": number, "main;common": 1}
    return otlp.build(otlp.Profile(stacks, original_payload=random.Random(number).randbytes(padding_bytes)))


def arrivals(*backends):
    """How often each number has come. It also checks the totals."""
    counts, common = Counter(), 0
    for stacks in (otlp.folded(body) for backend in backends for body in backend.bodies):
        common += stacks.pop("main;common", 0)
        for stack, total in stacks.items():
            number = int(stack.removeprefix("main;request"))
            assert total % number == 0
            counts[number] += total // number
    assert common == counts.total()
    return counts


def once_each(numbers):
    return Counter(set(numbers))


def send_numbered(daemon, numbers, padding_bytes=0):
    for number in numbers:
        reply = daemon.send(numbered(number, padding_bytes), ("http", "grpc")[number % 2])
        assert reply.ok, reply.message


class Senders:
    """A thread for each function that sends a number. They go on while the `with` lasts, and never retry."""

    def __init__(self, sends, pause=0.002):
        self.acknowledged, self.refused = [], {}  # the second has the replies; None if there was none
        self._is_over = threading.Event()
        self._threads = [threading.Thread(target=self._keep_sending, args=(send, pause)) for send in sends]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        for thread in self._threads:
            thread.join()

    @property
    def samples(self):
        return SAMPLES * len(self.acknowledged)

    def wait_for_more(self, count):
        goal = len(self.acknowledged) + count
        wait_until(lambda: len(self.acknowledged) >= goal, f"{count} more successes")

    def wait_for_refusals(self, count):
        goal = len(self.refused) + count
        wait_until(lambda: len(self.refused) >= goal, f"{count} more refusals")

    def _keep_sending(self, send, pause):
        for number in itertools.islice(_numbers, MOST_REQUESTS // len(self._threads)):
            try:
                reply = send(number)
            except (OSError, http.client.HTTPException):
                reply = None
            if reply and reply.ok:
                self.acknowledged.append(number)
            else:
                self.refused[number] = reply
            if self._is_over.wait(pause if reply and reply.ok else 0.02):
                return


class Load(Senders):
    """On both transports."""

    def __init__(self, daemon, senders=4, padding_bytes=0):
        def send(transport, number):
            return daemon.send(numbered(number, padding_bytes), transport, gzipped=number % 3 == 0)

        super().__init__([partial(send, ("http", "grpc")[each % 2]) for each in range(senders)])
