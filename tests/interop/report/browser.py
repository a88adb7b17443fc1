"""Opens a report in a browser on PATH. As a program, prints the seconds until Chromium has drawn it."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright, sync_playwright

# Chromium otherwise looks for updates as it starts.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
DRAWN = "performance.getEntriesByName('drawn')[0]?.startTime"


def launch(playwright: Playwright, program: str) -> Browser:
    path = shutil.which(program)
    if not path:
        sys.exit(f"{program} is not on PATH; install it with `apt-get install {program}`")
    if program == "chromium":
        return playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])
    return playwright.firefox.launch(executable_path=path, channel="moz-firefox")


def wait_until_drawn(page: Page, complaints: Sequence[str] = ()) -> None:
    # `wait_for_function` would evaluate a string in the page, which its policy forbids.
    while not (complaints or page.evaluate(DRAWN)):
        page.wait_for_timeout(20)


@contextmanager
def opened(report: Path, program: str = "chromium") -> Iterator[Page]:
    """The report, drawn. Any console message, error, dialog or further request is a failure."""
    address = report.resolve().as_uri()
    complaints: list[str] = []
    requests: list[str] = []
    with sync_playwright() as playwright:
        browser = launch(playwright, program)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(f"{error.stack}"))
        page.on("dialog", lambda dialog: complaints.append(f"a dialog: {dialog.message}"))
        page.on("request", lambda request: requests.append(request.url))
        try:
            page.goto(address)
            wait_until_drawn(page, complaints)
            yield page
        finally:
            browser.close()
            assert not complaints, complaints
    assert {request.partition("#")[0] for request in requests} <= {address, "data:,"}, requests


if __name__ == "__main__":
    with opened(Path(sys.argv[1])) as drawn:
        print(drawn.evaluate(DRAWN) / 1000)
