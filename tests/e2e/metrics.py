"""Scraping a daemon's own metrics. The parser is strict, so every scrape also checks the format."""

import http.client
import re
from typing import NamedTuple

from daemon import PATIENCE, wait_until

NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"
LABEL = rf'({NAME})="((?:[^"\\\n]|\\["\\n])*)"'
LINE = re.compile(rf"(?P<name>{NAME})(?:\{{(?P<labels>{LABEL}(?:,{LABEL})*)\}})? (?P<value>\S+)")


class Series(NamedTuple):
    name: str
    labels: dict
    value: float


def _labels(text):
    pairs = re.findall(LABEL, text or "")
    labels = {name: re.sub(r"\\(.)", lambda m: m[1].replace("n", "\n"), value) for name, value in pairs}
    assert len(labels) == len(pairs), f"a label comes twice in {text}"
    return labels


class Page:
    def __init__(self, text):
        self.text, self.types, self.series = text, {}, []
        assert text.endswith("\n")
        family = ""
        for line in text[:-1].split("\n"):
            if line.startswith("# TYPE "):
                family, kind = line.split()[2:]
                assert family not in self.types
                self.types[family] = kind
            elif not line.startswith("# HELP "):
                match = LINE.fullmatch(line)
                assert match and re.fullmatch(f"{family}(_bucket|_sum|_count)?", match["name"]), line
                self.series.append(Series(match["name"], _labels(match["labels"]), float(match["value"])))
        assert len({(each.name, *sorted(each.labels.items())) for each in self.series}) == len(self.series)

    def find(self, name, **labels):
        return [each for each in self.series if each.name == name and labels.items() <= each.labels.items()]

    def total(self, name, **labels):
        return sum(each.value for each in self.find(name, **labels))

    def by(self, label, name, **labels):
        """The totals that are not 0, by the value of one label."""
        values = {each.labels[label] for each in self.find(name, **labels)}
        return {value: total for value in values if (total := self.total(name, **labels, **{label: value}))}


def reader(**settings):
    return {"pull": {"exporter": {"prometheus": {"host": "127.0.0.1", "port": 0} | settings}}}


def addresses(daemon):
    return re.findall(r"Serving metrics at http://(\S+)/metrics", daemon.log)


def fetch(address, path="/metrics", method="GET"):
    connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.headers["Content-Type"], response.read().decode()
    finally:
        connection.close()


def scrape(daemon, address=None):
    status, content_type, text = fetch(address or addresses(daemon)[-1])
    assert status == 200 and content_type.startswith("text/plain; version=0.0.4")
    return Page(text)


def scrape_when(daemon, name, total, address=None, **labels):
    """The first page on which the series add up to `total`."""

    def page_if_reached():
        page = scrape(daemon, address)
        return page.total(name, **labels) == total and page

    return wait_until(page_if_reached, f"{name} {labels} to be {total}")
