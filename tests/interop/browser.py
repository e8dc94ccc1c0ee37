"""The viewer in headless Chromium, driven with the pointer and the keyboard as a person would."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from daemon import PATIENCE

LEVEL_PX = 18
QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-dev-shm-usage", "window-size=1280,860", *QUIET.split()]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # it will not start as root otherwise
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.get(url)
        return self

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """With each run of white space as one space, and empty if it is not displayed."""
        return " ".join(self.find(selector).text.split())

    def click(self, selector):
        self.find(selector).click()

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def search(self, text):
        self.find("#search").clear()
        self.find("#search").send_keys(text)

    def pick(self, picker, label):
        Select(self.find(f"#{picker}")).select_by_visible_text(label)

    def options(self, picker):
        return self.driver.execute_script("return [...arguments[0].options].map(o => o.text)", self.find(f"#{picker}"))

    def wait_until(self, condition):
        return WebDriverWait(self.driver, PATIENCE, poll_frequency=0.05).until(lambda _: condition())

    def wait_for_paint(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def errors(self):
        """What the console has had since the last call: exceptions, failed loads, and breaches of the page's policy."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    # The flame graph. A place is a share of the width, and a level counted from the bottom, or from the top.

    def _place(self, share, level, from_top):
        self.wait_for_paint()
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()", self.find("#canvas"))
        distance = (level + 0.5) * LEVEL_PX
        return box, share * box["width"], distance if from_top else box["height"] - distance

    def hover(self, share, level, from_top=False):
        """The tooltip's text."""
        box, x, y = self._place(share, level, from_top)
        action = ActionBuilder(self.driver, duration=0)
        action.pointer_action.move_to_location(box["x"] + x, box["y"] + y)
        action.perform()
        return self.text("#tooltip")

    def zoom(self, share, level, from_top=False):
        self.hover(share, level, from_top)
        ActionChains(self.driver).click().perform()

    def colour(self, share, level, from_top=False):
        """Red, green, blue and alpha, above where the label is."""
        _, x, y = self._place(share, level, from_top)
        script = "return [...arguments[0].getContext('2d').getImageData(arguments[1], arguments[2] - 8, 1, 1).data]"
        return tuple(self.driver.execute_script(script, self.find("#canvas"), x, y))

    # The tree and the table.

    def rows(self, view):
        """The text of each row in sight."""
        self.wait_for_paint()
        script = "return [...document.querySelectorAll(arguments[0])].map(row => row.innerText)"
        return [" ".join(row.split()) for row in self.driver.execute_script(script, f"#{view} .rows .row")]

    def row(self, view, name):
        self.wait_for_paint()
        names = self.driver.find_elements(By.CSS_SELECTOR, f"#{view} .rows .name")
        return next(each for each in names if each.text == name)
