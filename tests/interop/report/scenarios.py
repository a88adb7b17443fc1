"""Uses a report as a reader would. The arguments: a browser, a scenario, the page and the hostile name."""

import re
import sys
from pathlib import Path

from browser import opened, wait_until_drawn
from playwright.sync_api import Locator, Page, expect

BROWSER, SCENARIO, REPORT, HOSTILE = sys.argv[1:]
LANES = "#timeline .lanes canvas"
# The colours of `theme.css`.
COMPUTE, WAITING = [0x77, 0xAA, 0xDD], [0xEE, 0x88, 0x66]
CULPRIT, WAITER = [0xB8, 0x43, 0x0F], [0x15, 0x60, 0xB0]
COUNT_PIXELS = """(canvas, wanted) => {
  // Only what is in the window counts.
  const height = Math.min(canvas.height, innerHeight - canvas.getBoundingClientRect().top);
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, height);
  const isWanted = (at) => wanted.every((value, channel) => data[at + channel] === value);
  return data.filter((_, at) => at % 4 === 0 && isWanted(at)).length;
}"""


def settle(page: Page) -> None:
    """Waits for the drawing that was asked for."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def range_ms(page: Page) -> tuple[float, float]:
    """The range of the timeline, from the command that it offers."""
    settle(page)
    command = page.inner_text("#timeline .command")
    start, end = (1000 * float(time) for time in re.findall(r"--(?:start|end) (\S+)s", command))
    return start, end


def length_ms(page: Page) -> float:
    start, end = range_ms(page)
    return end - start


def follow(page: Page, words: str, view: str) -> None:
    page.locator(".finding", has_text=words).get_by_role("link", name=view).first.click()
    expect(page.get_by_role("heading", name=view, exact=True)).to_be_in_viewport()
    settle(page)


def zoom_timeline(page: Page) -> None:
    before = length_ms(page)
    page.locator("#timeline").get_by_label("Zoom in").click()
    assert 0.45 < length_ms(page) / before < 0.55


def sort_by(table: Locator, title: str) -> Locator:
    """Gives the row that comes first."""
    table.get_by_role("button", name=title, exact=True).first.click()
    return table.locator("tbody tr").first


def mpi(page: Page) -> None:
    lanes, tooltip, profile = (
        page.locator(LANES),
        page.locator("#tooltip"),
        page.locator("#profile"),
    )
    assert round(length_ms(page)) == 2016
    lanes.scroll_into_view_if_needed()
    assert lanes.evaluate(COUNT_PIXELS, WAITING) > 10_000
    follow(page, "Rank 2 holds up", "Timeline")
    assert 100 < length_ms(page) < 300
    expect(page.locator(".spotlight")).to_contain_text(
        re.compile("waits 99.* for Rank 2.*mostly in compute")
    )
    expect(profile.locator(".marked")).to_contain_text("compute")
    expect(page.locator("#breakdown .marked td").first).to_have_text("2")
    expect(page.locator("#flame .frames button").first).to_contain_text("Rank 2")

    lanes.hover(position={"x": 700, "y": 12})
    expect(tooltip).to_contain_text(re.compile("MPI_Allreduce.*Waits .* ms for Rank 2"))
    lanes.hover(position={"x": 700, "y": 68})
    expect(tooltip).to_contain_text(re.compile("compute.*On the critical path"))
    page.locator("#timeline").get_by_text("Show all").click()
    zoom_timeline(page)
    before = range_ms(page)
    lanes.drag_to(lanes, source_position={"x": 800, "y": 12}, target_position={"x": 600, "y": 12})
    assert range_ms(page)[0] > before[0] + 100
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    settle(page)
    assert length_ms(page) < 0.9 * (before[1] - before[0])
    page.fill("#timeline input", "PREP")
    expect(page.locator("#timeline output")).to_contain_text("10 calls")
    page.keyboard.press("Enter")
    assert round(length_ms(page), -1) == 200
    expect(page.locator("#timeline output")).to_contain_text(
        re.compile("1 of 10: .* on rank ., prepare")
    )

    expect(sort_by(profile, "Region")).to_contain_text("compute")
    expect(sort_by(profile, "Region")).to_contain_text("prepare")
    expect(sort_by(profile, "Inclusive")).to_contain_text("main")
    profile.get_by_label("Filter").fill("mpi_")
    expect(profile.locator("tbody tr")).to_have_count(4)
    page.locator("#flame").get_by_role("button", name="compute").click()
    expect(page.locator("#flame .frames button")).to_have_count(3)


def keyboard(page: Page) -> None:
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    if BROWSER == "chromium":
        page.emulate_media(color_scheme="dark")
    else:
        page.evaluate("location.hash = 'theme=dark'")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.set_viewport_size({"width": 360, "height": 700})
    settle(page)
    assert page.evaluate(background) != light
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    def tab_to(selector: str, *keys: str) -> None:
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                break
        expect(page.locator(f"{selector}:focus")).to_have_count(1)
        for key in keys:
            page.keyboard.press(key)

    tab_to("#theme", "Enter")
    assert page.evaluate(background) == light
    tab_to("[data-finding]", "Enter")
    before = length_ms(page)
    tab_to(LANES, "+", "ArrowDown", "ArrowDown", "ArrowDown")
    assert length_ms(page) < 0.6 * before < 300
    expect(page.locator("#tooltip")).to_contain_text(re.compile("compute.*Rank 2"))
    for key in ["Enter", "ArrowDown"]:
        page.keyboard.press(key)
    expect(page.locator("#tooltip :first-child")).to_have_text("main")
    for key in ["ArrowDown", "End"]:
        page.keyboard.press(key)
    expect(page.locator("#tooltip")).not_to_contain_text("compute")
    assert round(range_ms(page)[1]) >= 2016
    tab_to("#flame .frames button", "ArrowDown", "ArrowDown", "Enter")
    expect(page.locator("#flame .frames button")).to_have_count(3)
    tab_to("#profile th button", "Enter", "Enter")
    expect(page.locator("#profile tbody tr").first).to_contain_text("prepare")
    tab_to("#traffic canvas", "ArrowRight", "ArrowRight")
    expect(page.locator("#tooltip")).to_contain_text("Rank 0 to rank 1Bytes: 5.000 KiB")


def kineto(page: Page) -> None:
    expect(page.locator("#findings")).to_contain_text(HOSTILE)
    follow(page, "Step 3 takes", "Breakdown")
    expect(page.locator(".by-step .marked td").first).to_have_text("3")
    follow(page, "Rank 1 holds up", "Timeline")
    zoom_timeline(page)
    page.fill("#timeline input", HOSTILE)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    page.locator(LANES).press("ArrowRight")
    expect(page.locator("#tooltip :first-child")).to_have_text(HOSTILE)
    expect(page.locator("#flame .frames")).to_contain_text(HOSTILE)
    expect(sort_by(page.locator("#profile"), "Region")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


def ascend(page: Page) -> None:
    follow(page, "Rank 1 holds up", "Timeline")
    zoom_timeline(page)
    assert page.locator(LANES).evaluate(COUNT_PIXELS, WAITING) > 1000
    expect(sort_by(page.locator(".by-rank"), "Compute")).to_contain_text(re.compile("^1.*2.400 ms"))
    expect(sort_by(page.locator("#traffic"), "To")).to_contain_text("101.907 MiB20.00 GB/s")


def comparison(page: Page) -> None:
    follow(page, "the base", "Changes")
    regions = page.locator("#comparison .sheet").last
    expect(sort_by(regions, "Growth")).to_contain_text(f"{HOSTILE}200.0 µs600.0 µs+400.0 µs+200%")
    expect(sort_by(regions, "Growth")).to_contain_text(re.compile("nccl.*-80%"))
    zoom_timeline(page)
    expect(page.locator("img")).to_have_count(0)


def tensors(page: Page) -> None:
    view, tooltip = page.locator("#tensors"), page.locator("#tooltip")
    chart = view.locator("canvas")
    heights = []
    chart.evaluate("(chart) => chart.scrollIntoView()")
    for words in ["Equal, error 0", "Within tolerance", "Different, error 0.3333", "Inf", "NaN"]:
        chart.press("ArrowRight")
        expect(tooltip).to_contain_text(words)
        heights.append(tooltip.evaluate("(tooltip) => tooltip.offsetTop"))
    assert heights[0] > heights[1] > heights[2] > heights[3] == heights[4], heights
    follow(page, "First NaN", "Tensors")
    expect(view.locator(".marked")).to_contain_text(re.compile(r"Sqrt.*runs.rs:\d+NaN"))
    before = chart.screenshot()
    view.get_by_label("Zoom in").click()
    settle(page)
    assert chart.screenshot() != before
    expect(sort_by(view, "Error")).to_contain_text("Div")
    expect(page.locator("#findings pre").first).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


def archives(page: Page) -> None:
    page.locator("#tensors canvas").press("ArrowRight")
    for place in ["#findings", "#tooltip", "#tensors tbody"]:
        expect(page.locator(place)).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


def crowded(page: Page) -> None:
    expect(page.locator("#timeline .detail")).to_contain_text("of 240,300 calls. The rest are summ")
    page.locator(LANES).scroll_into_view_if_needed()
    assert page.locator(LANES).evaluate(COUNT_PIXELS, COMPUTE) > 10_000
    page.locator(LANES).hover(position={"x": 400, "y": 2})
    expect(page.locator("#tooltip")).to_contain_text(re.compile("summarised.*Compute 100%"))
    page.locator("#timeline .lanes").evaluate("(lanes) => lanes.scrollTo(0, 1e6)")
    expect(page.locator("#timeline .command")).to_contain_text(re.compile(r"--rank \d+-299 "))
    page.locator(".by-rank").get_by_label("Go to rank").fill("250")
    expect(page.locator(".by-rank .marked td").first).to_have_text("250")
    expect(page.locator("#problems")).to_contain_text("unmatched")


def links(page: Page) -> None:
    """On a small screen and after a search, each link shows its view, and the timeline its evidence."""
    page.set_viewport_size({"width": 1366, "height": 650})
    found = page.locator("a[data-finding]:visible").all()
    assert found
    for link in found:
        view = link.inner_text()
        if view == "Timeline":
            page.fill("#timeline input", "nothing")
        link.click()
        expect(page.get_by_role("heading", name=view, exact=True)).to_be_in_viewport()
        if view == "Timeline":
            expect(page.locator("#timeline input")).to_have_value("")
        if view == "Timeline" and page.locator(".spotlight").is_visible():
            settle(page)
            assert page.locator(LANES).evaluate(COUNT_PIXELS, CULPRIT) > 10
            is_wait = " waits " in page.inner_text(".spotlight")
            assert not is_wait or page.locator(LANES).evaluate(COUNT_PIXELS, WAITER) > 10
            print(page.inner_text(".spotlight > span"))


def address(page: Page) -> None:
    whole = length_ms(page)
    follow(page, "holds up", "Timeline")
    zoom_timeline(page)
    page.click("#theme")
    expect(page).to_have_url(re.compile(r"#view=timeline&finding=0&zoom=\d+-\d+&theme=dark"))
    chosen = length_ms(page)
    page.reload()
    wait_until_drawn(page)
    assert abs(length_ms(page) - chosen) < 0.001
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator(".spotlight")).to_be_in_viewport()
    print(page.inner_text("#timeline .command"))
    page.evaluate("history.back()")
    expect(page.locator(".spotlight")).to_be_hidden()
    assert length_ms(page) == whole
    print(page.inner_text("#timeline .command"))


def touch(page: Page) -> None:
    follow(page, "holds up", "Timeline")
    box, before = page.locator(LANES).bounding_box(), length_ms(page)
    assert box
    fingers = page.context.new_cdp_session(page)

    def send(kind: str, *across: int) -> None:
        points = [{"x": x, "y": box["y"] + 12, "id": at} for at, x in enumerate(across)]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    send("touchStart", 700)
    send("touchEnd")
    expect(page.locator("#tooltip")).to_contain_text("MPI_Allreduce")
    send("touchStart", 650, 750)
    for spread in (75, 100, 150):
        send("touchMove", 700 - spread, 700 + spread)
    send("touchEnd")
    assert 0.3 < length_ms(page) / before < 0.4


def training(page: Page) -> None:
    expect(page.locator("#comparison .worse").first).to_have_text(re.compile(r"\+\d+.* µs"))
    page.locator("#comparison canvas").press("End")
    expect(page.locator("#tooltip")).to_contain_text("Base: 600.0 µsNew: 900.0 µs")
    page.locator("#breakdown canvas").press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#tooltip")).to_contain_text("Rank 1, step 0Compute: 700.0 µs")
    for choice, words in [("By module", "Linear"), ("By class", "gemm"), ("By shape", "64x32")]:
        page.locator("#operators select").select_option(choice)
        expect(page.locator("#operators tbody")).to_contain_text(words)
    expect(page.locator("#memory")).to_contain_text("every step grows")
    expect(page.locator("#scaling th").first).to_contain_text("Ranks")
    page.locator("#scaling canvas").press("End")
    expect(page.locator("#tooltip")).to_contain_text("Perfect: 20.00")


def stuck(page: Page) -> None:
    follow(page, "never reaches", "Stuck ranks")
    expect(page.locator(".node.culprit")).to_contain_text("Rank 3, at fault")
    expect(page.locator(".node").last).to_contain_text("for rank 3")
    assert page.locator("#stuck canvas").evaluate(COUNT_PIXELS, CULPRIT) > 10


def not_green(page: Page) -> None:
    expect(page.locator(".finding.good")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("`")
    print(page.inner_text("#findings"))


expect.set_options(timeout=30_000)
with opened(Path(REPORT), BROWSER) as drawn:
    globals()[SCENARIO](drawn)
