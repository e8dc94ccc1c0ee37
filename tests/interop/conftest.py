from functools import partial

import pytest
from browser import Page, start_chromium
from collector import Collector


@pytest.fixture
def collector(daemons):
    """Starts the real Collector, as `profcol` starts ours."""
    return partial(daemons, Collector)


@pytest.fixture(scope="session")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium):
    """The test fails if the page logs an error that it has not asked for."""
    page = Page(chromium)
    page.errors()
    yield page
    errors = page.errors()
    chromium.execute_script("try { localStorage.clear() } catch {}")
    page.open("about:blank")
    assert errors == []
