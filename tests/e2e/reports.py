"""Reads the text and HTML reports back."""

import json
import re
from html.parser import HTMLParser


class Html(HTMLParser):
    """A page as a browser would split it up."""

    def __init__(self, page):
        super().__init__()
        self.elements = []  # of [tag, attributes, text]
        self.feed(page.decode())

    def handle_starttag(self, tag, attributes):
        self.elements.append([tag, dict(attributes), ""])

    def handle_data(self, text):
        if self.elements:
            self.elements[-1][2] += text


def page_data(page):
    (data,) = [text for _, attributes, text in Html(page).elements if attributes.get("id") == "data"]
    return json.loads(data)


def calls(data):
    """(path, frame type, self value) for each call in the data of a page."""
    found, numbers = [], iter(data["calls"])
    for back, name, frame_type, value in zip(numbers, numbers, numbers, numbers, strict=True):
        path = (*found[-back][0], data["names"][name]) if found else ()
        found.append((path, data["types"][frame_type], value))
    return found


def page_stacks(data):
    """{"main;work": 7}"""
    return {";".join(path): value for path, _, value in calls(data) if value}


def text_heading(report):
    return dict(re.findall(r"^(\w[\w ]*?) +: (.*)$", report.decode().split("\n\n")[0], re.M))


def text_stacks(report):
    """[("main;work", 7)], in the report's order."""
    blocks = re.findall(r"^--- (-?\d+) .*%\)\n((?:  \[.*\n)+)", report.decode(), re.M)
    return [(";".join(re.findall(r"^  \[ *\d+\] (.*)$", frames, re.M)[::-1]), int(value)) for value, frames in blocks]


def text_functions(report):
    """[("work", 7)], in the report's order."""
    return [(name, int(value)) for value, name in re.findall(r"^ *(-?\d+) +[-\d.]+%  (.*)$", report.decode(), re.M)]
