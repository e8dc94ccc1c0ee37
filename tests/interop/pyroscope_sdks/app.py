"""Computes and allocates until its standard input ends, and has Pyroscope's SDK push to the URL in its argument."""

import select
import sys

import pyroscope


def checkout():
    return [bytes(10_000) for _ in range(100)], sum(n * n for n in range(200_000))


pyroscope.configure(
    application_name="python.shop",
    server_address=sys.argv[1],
    tags={"region": "eu"},
    upload_interval=1,
    mem_enabled=True,
)
with pyroscope.tag_wrapper({"span_id": "00f067aa0ba902b7", "route": "/checkout"}):
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        kept = checkout()
pyroscope.shutdown()
