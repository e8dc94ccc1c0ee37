"""The web exporter's page."""

from urllib.request import urlopen

import pytest

import otlp
from commands import succeed
from otlp import Profile

SHOP, BANK = {"service.name": "shop"}, {"service.name": "bank"}
REQUEST = otlp.build(
    Profile({"main;parse": 30, "main;serve": 10}, resource=SHOP),
    Profile({"main;load": 2048}, type="alloc_space/bytes", period_type="space/bytes", resource=SHOP),
    Profile({"count;coins": 60}, resource=BANK),
)


@pytest.fixture
def live(pipeline, page):
    """Starts a daemon, and opens its page."""

    def start(*requests, **settings):
        daemon = pipeline({"web": {"endpoint": "127.0.0.1:0"} | settings})
        for request in requests:
            assert daemon.send(request).ok
        page.open(daemon.wait_for_log(r"The live page is at (http://\S+/)")[1])
        return daemon

    return start


def wait_for_heading(page, heading):
    page.wait_until(lambda: page.text("#viewer h1") == heading)


def test_it_says_how_to_send_until_data_comes_and_again_when_that_has_expired(live, page):
    daemon = live(retention="1s")
    page.wait_until(lambda: "profcol send" in page.text("#welcome"))
    assert not page.find("#viewer").is_displayed()
    page.wait_until(lambda: daemon.send(REQUEST).ok and page.text("#total"))
    page.wait_until(lambda: page.text("#welcome"))


def test_the_pickers_switch_metric_and_service_and_stay_in_the_address(live, page):
    live(REQUEST)
    wait_for_heading(page, "CPU time 1.00 s")
    assert page.options("service") == ["All", "bank", "shop"]
    assert page.options("metric") == ["CPU time", "Allocated memory", "alloc_space/bytes", "samples/count"]
    assert page.hover(0.3, 2).startswith("coins Total 600.00 ms 60.00%")

    page.pick("metric", "Allocated memory")
    wait_for_heading(page, "Allocated memory 2.00 KiB")
    assert page.hover(0.3, 2).startswith("load Total 2.00 KiB 100.00%")
    page.driver.refresh()
    wait_for_heading(page, "Allocated memory 2.00 KiB")

    page.pick("service", "bank")  # which has no allocations
    wait_for_heading(page, "CPU time 600.00 ms")
    assert page.options("metric") == ["CPU time", "samples/count"]


def test_a_range_leaves_out_what_came_before_it(live, page):
    live(REQUEST)
    wait_for_heading(page, "CPU time 1.00 s")
    assert page.options("last") == ["Last 15 minutes", "Last 5 minutes", "Last minute", "Last 10 seconds"]
    page.open(page.driver.current_url + "?last=1ms")
    page.wait_until(lambda: page.text("#nothing"))
    page.pick("last", "Last 5 minutes")
    wait_for_heading(page, "CPU time 1.00 s")


def test_new_data_keeps_the_zoom_the_search_and_the_open_rows(live, page):
    daemon = live(REQUEST)
    wait_for_heading(page, "CPU time 1.00 s")
    page.click("#tree-tab")
    page.row("tree", "main").click()
    page.click("#flame-tab")
    page.zoom(0.8, 1)
    page.search("serve")
    assert page.text("#matched") == "25.00% matched"

    assert daemon.send(otlp.build({"main;serve": 60, "aside": 40})).ok
    wait_for_heading(page, "CPU time 2.00 s")
    assert page.text("#focus") == "main 1.00 s (50.00%)"
    assert page.text("#matched") == "70.00% matched"
    page.click("#reset")
    page.click("#tree-tab")
    assert [row.split()[-1] for row in page.rows("tree")] == ["all", "main", "serve", "parse", "count", "aside"]
    page.click("#top-tab")
    assert page.rows("top")[0] == "700.00 ms 35.00% 700.00 ms 35.00% serve"


def test_every_download_follows_the_pickers(live, page):
    live(REQUEST)
    wait_for_heading(page, "CPU time 1.00 s")
    page.pick("service", "bank")
    wait_for_heading(page, "CPU time 600.00 ms")
    page.click("#download summary")
    links = page.driver.execute_script("return [...document.links].map(a => [a.dataset.format, a.href])")
    files = {name: urlopen(url).read() for name, url in links}
    assert files.keys() == {"flamegraph", "tree", "text", "collapsed", "pprof", "jfr", "otlp", "json"}
    assert files["collapsed"] == b"count;coins 600000000\n"
    for name in ("pprof", "jfr", "otlp", "json"):
        flags = "-o", "-", "--to", "collapsed", "--metric", "cpu_time"
        assert succeed("convert", "-", *flags, stdin=files[name]) == files["collapsed"]


def test_markup_in_a_service_or_a_type_stays_text(live, page):
    markup = "<img src=x onerror=alert(1)>&a=#"
    live(REQUEST, otlp.build(Profile({markup: 7}, type=f"{markup}/count", resource={"service.name": markup})))
    wait_for_heading(page, "CPU time 1.00 s")
    page.pick("service", markup)
    wait_for_heading(page, f"{markup} 7 count")
    assert page.hover(0.5, 1).startswith(markup)
    assert page.driver.execute_script("return document.images.length") == 0


def test_it_keeps_the_graph_and_says_so_when_the_daemon_is_gone(live, page):
    daemon = live(REQUEST)
    wait_for_heading(page, "CPU time 1.00 s")
    daemon.stop()
    page.wait_until(lambda: page.text("#trouble") == "profcol does not answer")
    assert page.hover(0.3, 2).startswith("coins")
    page.open("about:blank")
    assert all("Failed to load resource" in error for error in page.errors())


def test_a_download_is_saved_and_a_refusal_leaves_the_page_as_it_is(live, page, tmp_path):
    daemon = live(REQUEST)
    wait_for_heading(page, "CPU time 1.00 s")
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    page.click("#live")
    assert page.text("#live") == "Paused"
    page.click("#download summary")
    page.click("[data-format=collapsed]")
    page.wait_until(lambda: any(b"count;coins" in saved.read_bytes() for saved in tmp_path.glob("*.collapsed")))

    daemon.stop()
    page.click("#download summary")
    page.click("[data-format=text]")
    page.wait_until(lambda: page.text("#refusal") == "profcol does not answer")
    assert page.text("#total") == "1.00 s"
    assert all("Failed to load resource" in error for error in page.errors())


def test_it_points_out_what_the_graph_does_not_show(live, page):
    waits = Profile({"wait": 500}, period_type="wall/nanoseconds", resource={"service.name": "idle"})
    live(REQUEST, otlp.build(waits))
    wait_for_heading(page, "CPU time 1.00 s")
    assert page.text("#others") == "Under other metrics only: idle"
    page.pick("metric", "samples/count")
    page.wait_until(lambda: "leaves out samples/count" in page.text("#omission"))
