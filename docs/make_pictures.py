"""Regenerates the README's pictures and Home's gallery. Run with `make pictures`."""

import io
from pathlib import Path
from typing import Any

from PIL import Image

from bayes_ui import startup
from benchmarks.support.app_driver import PAGES, AppDriver, launch_browser, run_server

ROOT = Path(__file__).parents[1]
_GALLERY_QUERIES = {"svm": {"generator": "moons"}}  # the default would resemble logistic regression
_RACE_POSITIONS = (*range(0, 48), *range(48, 100, 6))
# The gallery serves both themes, so its images have no background, axes or text colour of their own.
_TRANSPARENT_CSS = """
html, body, .stApp, .stMain, .bayescope-player { background: none !important; }
.axes, .export-buttons { visibility: hidden; }
.bayescope-player { color: #868e96 !important; }
"""


def take_screenshot(target: Any, **options: Any) -> Image.Image:
    return Image.open(io.BytesIO(target.screenshot(**options)))


def save_gallery_image(app: Any, page_path: str) -> None:
    app.open_page(page_path, **_GALLERY_QUERIES.get(page_path, {})).wait_until_idle().seek_to(-1)
    app.page.add_style_tag(content=_TRANSPARENT_CSS)
    image = take_screenshot(app.player.locator(".panel.main .body"), omit_background=True)
    image = image.crop(image.getbbox())
    image.thumbnail((640, 320))
    image.save(ROOT / "bayes_ui" / "app" / "gallery" / f"{page_path}.webp", quality=80)


def save_readme_images(app: Any) -> None:
    output_directory = ROOT / "docs" / "pictures"
    output_directory.mkdir(exist_ok=True)
    app.open_page(PAGES[0]).wait_until_idle().seek_to(-1)
    app.scrubber.blur()
    take_screenshot(app.page).convert("RGB").save(output_directory / "gaussian-mixture.png", optimize=True)
    app.open_page(PAGES[0], methods="gibbs,cgs,vi").wait_until_idle()
    frames = []
    for position in _RACE_POSITIONS:
        app.seek_to(position)
        app.scrubber.blur()
        frames.append(take_screenshot(app.player).convert("RGB"))
    durations = [600, *[130] * (len(frames) - 2), 2_000]
    frames[0].save(
        output_directory / "race.webp", save_all=True, append_images=frames[1:], duration=durations, loop=0, quality=65
    )


if __name__ == "__main__":
    startup.compile_all()
    with run_server() as (server_url, _), launch_browser() as browser:
        for page_path in PAGES:
            save_gallery_image(AppDriver(browser, server_url), page_path)
        save_readme_images(AppDriver(browser, server_url))
