"""Uses a report as a reader would. The arguments: a scenario, the page and the hostile name."""

import re
import sys
from pathlib import Path

from browser import opened
from playwright.sync_api import Locator, Page, expect

SCENARIO, REPORT, HOSTILE = sys.argv[1:]
LANES = "#timeline .lanes canvas"
# The colours of `theme.css`.
COMPUTE, WAITING = [0x77, 0xAA, 0xDD], [0xEE, 0x88, 0x66]
COUNT_PIXELS = """(canvas, wanted) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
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
    page.locator(".finding", has_text=words).get_by_role("link", name=view).click()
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
    assert lanes.evaluate(COUNT_PIXELS, WAITING) > 10_000
    follow(page, "Rank 2 holds up", "Timeline")
    assert 100 < length_ms(page) < 300
    print(page.inner_text("#timeline .command"))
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
    page.emulate_media(color_scheme="dark")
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
    regions = page.locator("#comparison .regions")
    expect(sort_by(regions, "Growth")).to_contain_text(f"{HOSTILE}200.0 µs600.0 µs+400.0 µs+200.0%")
    expect(sort_by(regions, "Growth")).to_contain_text(re.compile("nccl.*−80.0%"))
    zoom_timeline(page)
    expect(page.locator("img")).to_have_count(0)


def tensors(page: Page) -> None:
    view, tooltip = page.locator("#tensors"), page.locator("#tooltip")
    chart = view.locator("canvas")
    heights = []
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
    assert page.locator(LANES).evaluate(COUNT_PIXELS, COMPUTE) > 10_000
    page.locator(LANES).hover(position={"x": 400, "y": 2})
    expect(page.locator("#tooltip")).to_contain_text(re.compile("summarised.*Compute 100%"))
    page.locator("#timeline .lanes").evaluate("(lanes) => lanes.scrollTo(0, 1e6)")
    expect(page.locator("#timeline .command")).to_contain_text(re.compile(r"--rank \d+-299 "))
    expect(page.locator("#problems")).to_contain_text("unmatched")


expect.set_options(timeout=30_000)
with opened(Path(REPORT)) as drawn:
    scenarios = [mpi, keyboard, kineto, ascend, comparison, tensors, archives, crowded]
    {scenario.__name__: scenario for scenario in scenarios}[SCENARIO](drawn)
