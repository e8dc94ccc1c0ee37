from functools import partial

import pytest
from broker import OLDER, Broker
from browser import Page, start_chromium
from collector import Collector


@pytest.fixture
def collector(daemons):
    """Starts the real Collector, as `profcol` starts ours."""
    return partial(daemons, Collector)


def _running_broker(folder, pki, **options):
    broker = Broker(folder, pki, **options)
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


@pytest.fixture(scope="session")
def broker(tmp_path_factory, pki):
    """A real Kafka broker that tests share: each uses topics and groups of its own, and none stops it."""
    yield from _running_broker(tmp_path_factory.mktemp("broker"), pki)


@pytest.fixture(scope="session")
def older_broker(tmp_path_factory, pki):
    """As `broker`, of a version with which Debian 12's librdkafka can use SCRAM."""
    yield from _running_broker(tmp_path_factory.mktemp("broker"), pki, version=OLDER)


@pytest.fixture
def own_broker(tmp_path_factory, pki):
    """One that a test may stop or kill. Name it before the daemons' fixtures, so that it outlives them."""
    yield from _running_broker(tmp_path_factory.mktemp("broker"), pki)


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
