"""The flame graph and tree reports, opened from a file."""

import colorsys

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

import otlp
from commands import succeed

# From left to right: gc takes 20%, and main the rest, of which parse is the first half.
SHOP = otlp.build({"gc;scan": 20, "main;parse;scan;scan": 30, "main;parse": 10, "main;serve;write": 40})
MATCH = (0xD8, 0x1B, 0xB6, 255)


@pytest.fixture
def show(page, tmp_path):
    def convert_and_open(request, to="flamegraph", metric="samples"):
        succeed("convert", "-", "-o", tmp_path / "report.html", "--to", to, "--metric", metric, stdin=request)
        return page.open((tmp_path / "report.html").as_uri())

    return convert_and_open


def test_the_heading_and_tooltips_give_amounts_and_shares(show):
    page = show(SHOP, metric="cpu_time")
    assert page.text("h1") == "CPU time 1.00 s"
    assert page.text("#details").startswith("1,000,000,000 nanoseconds")
    assert page.driver.title.startswith("CPU time")
    assert page.hover(0.3, 2) == "parse Total 400.00 ms 40.00% Self 100.00 ms 10.00% Native, or unknown"
    assert page.hover(0.9, 4) == ""


def test_a_click_zooms_and_an_ancestor_or_reset_zooms_out(show):
    page = show(SHOP)
    page.zoom(0.3, 2)
    assert page.text("#focus") == "parse 40 (40.00%)"
    assert page.hover(0.02, 3).startswith("scan Total 30 30.00%")
    assert page.hover(0.73, 3).startswith("scan")
    assert page.hover(0.77, 3) == ""
    assert page.colour(0.5, 1)[3] < 255 == page.colour(0.5, 2)[3]  # ancestors are faded

    page.zoom(0.5, 1)
    assert page.hover(0.52, 2).startswith("serve")
    page.press("0")
    assert page.text("#focus") == ""
    assert page.hover(0.1, 1).startswith("gc")


def test_arrow_keys_move_the_zoom(show):
    page = show(SHOP)
    for key, focus in [(Keys.UP, "main"), (Keys.UP, "parse"), (Keys.RIGHT, "serve"), (Keys.DOWN, "main")]:
        page.press(key)
        assert page.text("#focus").startswith(focus)


def test_search_marks_matches_and_counts_nested_ones_once(show):
    page = show(SHOP)
    page.press("/", "^s(can)$")
    assert page.text("#matched") == "50.00% matched"
    assert page.colour(0.1, 2) == page.colour(0.3, 4) == MATCH
    assert page.colour(0.8, 2) != MATCH

    page.zoom(0.3, 2)
    assert page.text("#matched") == "75.00% matched"
    page.press("n")
    assert page.text("#focus") == "scan 30 (30.00%)"
    page.press("n")
    assert page.text("#focus") == "scan 20 (20.00%)"
    assert page.text("#matched") == "Match 2 of 2"
    page.press(Keys.ESCAPE)
    assert page.text("#matched") == ""
    assert page.colour(0.5, 2) != MATCH


def test_a_search_that_is_no_regex_is_taken_as_text(show):
    page = show(otlp.build({"http.(*conn).serve": 1, "main": 3}))
    page.search("(*conn)")
    assert page.text("#matched") == "25.00% matched as text"
    page.search("all")
    assert page.text("#matched") == "No match"


def test_the_callers_view_hangs_down_from_the_functions_that_ran(show):
    page = show(SHOP)
    page.click("#callers")
    assert page.hover(0.3, 1, from_top=True).startswith("scan Total 50 50.00%")
    assert page.hover(0.2, 2, from_top=True).startswith("gc Total 20 ")
    assert page.hover(0.5, 2, from_top=True).startswith("scan Total 30 ")
    page.click("#flip")
    assert page.hover(0.8, 2).startswith("serve Total 40 ")


def test_colours_tell_frame_types_apart(show):
    page = show(otlp.build({"java.lang.Thread.run;Thread::run;write;vfs_write_[k]": 1}))
    hues = [360 * colorsys.rgb_to_hls(*page.colour(0.5, level)[:3])[0] for level in (1, 2, 3, 4)]
    for hue, wanted in zip(hues, (116, 50, 6, 30), strict=True):
        assert abs((hue - wanted + 180) % 360 - 180) < 10
    assert page.hover(0.5, 4).endswith("Kernel")
    page.press("?")
    assert "C++ or Rust" in page.text("#help")


def test_dark_mode_is_remembered(show):
    page = show(SHOP)
    light = page.find("body").value_of_css_property("background-color"), page.colour(0.5, 1)
    page.click("#theme")
    dark = page.find("body").value_of_css_property("background-color"), page.colour(0.5, 1)
    assert light[0] == "rgba(255, 255, 255, 1)" != dark[0]
    assert sum(dark[1]) < sum(light[1])
    page.driver.refresh()
    assert page.colour(0.5, 1) == dark[1]


def test_the_tree_opens_and_closes(show):
    page = show(SHOP, "tree")
    closed = ["100 100.00% all", "80 80.00% main", "20 20.00% gc"]
    assert page.rows("tree") == closed
    page.row("tree", "main").click()
    assert page.rows("tree")[2:4] == ["40 40.00% 10 10.00% parse", "40 40.00% serve"]
    page.row("tree", "parse").click()  # and on through its only children
    assert page.rows("tree")[3:5] == ["30 30.00% scan", "30 30.00% 30 30.00% scan"]
    page.row("tree", "main").click()
    assert page.rows("tree") == closed

    ActionChains(page.driver).key_down(Keys.ALT).click(page.row("tree", "main")).key_up(Keys.ALT).perform()
    assert len(page.rows("tree")) == 8
    page.click("#expand")
    assert len(page.rows("tree")) == 9
    page.click("#collapse")
    assert page.rows("tree") == closed


def test_the_tree_takes_keys_after_a_click_on_a_button(show):
    page = show(SHOP)
    page.click("#tree-tab")
    page.press(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert [row.split()[-1] for row in page.rows("tree")] == ["all", "main", "parse", "serve", "gc"]


def test_a_search_opens_the_tree_down_to_its_matches_only(show):
    page = show(SHOP, "tree")
    page.search("s.*ve|write")  # on the way, `s` matches much more
    assert [row.split()[-1] for row in page.rows("tree")] == ["all", "main", "parse", "serve", "write", "gc"]
    assert page.text("#tree .current mark") == "serve"
    assert page.text("#matched") == "40.00% matched"


def test_top_functions_count_recursion_once_and_lead_to_the_graph(show):
    page = show(SHOP)
    page.click("#top-tab")
    assert page.rows("top")[:2] == ["50 50.00% 50 50.00% scan", "40 40.00% 40 40.00% write"]
    page.click("#by-total")
    assert page.rows("top")[0] == "80 80.00% main"
    page.row("top", "parse").click()
    assert page.colour(0.3, 2) == MATCH


def test_markup_stays_text_in_every_view(show):
    page, name = show(otlp.data("cases/markup.otlp")), "</script><script>alert(1)</script>"
    assert page.hover(0.05, 2).startswith(name)
    assert page.hover(0.2, 2).startswith(r"a\u0000b\nc")
    page.zoom(0.05, 2)
    assert page.text("#focus").startswith(name)
    page.click("#tree-tab")
    page.click("#expand")
    assert page.rows("tree")[-1].endswith(name)
    page.click("#top-tab")
    assert page.rows("top")[3].endswith(name)
    assert page.driver.execute_script("return document.scripts.length") == 2


def test_a_loss_is_as_wide_as_a_gain(show):
    page = show(otlp.build({"gained": 30, "lost": -10}))
    assert page.text("#total") == "20 count"
    assert page.hover(0.8, 1).startswith("lost Total -10 25.00%")


def test_a_stack_deeper_than_any_canvas_can_be_seen_to_its_end(show):
    page = show(otlp.build({";".join(["f"] * 20_000 + ["leaf"]): 1}))
    page.search("leaf" + Keys.ENTER)
    assert page.hover(0.5, 0, from_top=True).startswith("leaf")
    page.click("#callers")
    assert page.hover(0.5, 1, from_top=True).startswith("leaf")
    page.click("#top-tab")
    assert page.rows("top") == ["1 100.00% 1 100.00% leaf"]


def test_a_large_tree_has_elements_only_for_the_rows_in_sight(show):
    request = otlp.data("workloads/host.otlp")
    page = show(request, "tree")
    page.click("#expand")
    page.driver.execute_script("arguments[0].scrollTop = 1e9", page.find("#tree"))
    assert 10 < len(page.rows("tree")) < 100
    assert page.text("#total") == f"{otlp.totals(request)['samples/count']:,} count"


def test_a_report_of_nothing_says_so(show):
    assert show(otlp.build({"main": 0})).text("#nothing") == "No samples have this quantity."
