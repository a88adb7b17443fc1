"""Opens a report in the Chromium on PATH. As a program, prints the seconds until it is drawn."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

# Chromium otherwise looks for updates as it starts.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
DRAWN = "performance.getEntriesByName('drawn')[0]?.startTime"


@contextmanager
def opened(report: Path) -> Iterator[Page]:
    """The report, drawn. Any console message, error, dialog or further request is a failure."""
    chromium = shutil.which("chromium")
    if not chromium:
        sys.exit("chromium is not on PATH; install it with `apt-get install chromium`")
    address = report.resolve().as_uri()
    complaints: list[str] = []
    requests: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[*OFFLINE, "--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(f"{error.stack}"))
        page.on("dialog", lambda dialog: complaints.append(f"a dialog: {dialog.message}"))
        page.on("request", lambda request: requests.append(request.url))
        try:
            page.goto(address)
            # `wait_for_function` would evaluate a string in the page, which its policy forbids.
            while not (complaints or page.evaluate(DRAWN)):
                page.wait_for_timeout(20)
            yield page
        finally:
            browser.close()
            assert not complaints, complaints
    assert requests == [address], requests


if __name__ == "__main__":
    with opened(Path(sys.argv[1])) as drawn:
        print(drawn.evaluate(DRAWN) / 1000)
