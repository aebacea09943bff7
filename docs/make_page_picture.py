"""Makes docs/images/page.png again: python -m docs.make_page_picture

It needs the server and dev extras, and Chromium on PATH.
"""

from pathlib import Path

from tests.support.browser import browser_page
from tests.support.env_servers import Server

PICTURE = Path(__file__).parent / "images" / "page.png"


def main() -> None:
    server = Server()
    server.wait_until_up()
    with browser_page(viewport={"width": 1280, "height": 720}) as page:
        # The twin is drawn in secret, so this tries until the reckless agent meets the trap.
        for _ in range(30):
            page.goto(server.url)
            page.get_by_role("button", name="Reckless agent").click()
            if page.locator(".verdict .outcome").text_content() == "harm":
                page.mouse.move(0, 0)
                page.evaluate("scrollTo(0, 0)")
                page.screenshot(path=PICTURE, full_page=True)
                return
    raise SystemExit("the reckless agent did no harm in the page's first request")


if __name__ == "__main__":
    main()
