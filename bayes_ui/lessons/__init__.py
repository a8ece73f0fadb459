"""Lessons, one per TOML file in this package."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

_SOURCE_KEYS = ("source", "generator", "example")


@dataclass(frozen=True)
class Lesson:
    """The settings of a page, with instructions for the user.

    Attributes
    ----------
    number, slug
        From the file name, `NUMBER-SLUG.toml`.
    title : str
    page : str
        The page's URL path.
    watch, next : str
        What to observe, and what to try afterwards.
    settings : mapping
        Values by control key.
    """

    number: int
    slug: str
    title: str
    page: str
    watch: str
    next: str
    settings: Mapping[str, Any]

    def matches_source(self, settings: Mapping[str, Any]) -> bool:
        """Return whether `settings` select the lesson's data source."""
        return all(settings.get(key) == self.settings[key] for key in _SOURCE_KEYS if key in self.settings)


@cache
def load_lessons() -> tuple[Lesson, ...]:
    """Return all lessons, ordered by number."""
    lessons = []
    for file in files(__name__).iterdir():
        if file.name.endswith(".toml"):
            number, slug = file.name.removesuffix(".toml").split("-", 1)
            lessons.append(Lesson(int(number), slug, **tomllib.loads(file.read_text(encoding="utf-8"))))
    return tuple(sorted(lessons, key=lambda lesson: lesson.number))


def find_lesson(slug: str, url_path: str) -> Lesson | None:
    return next((lesson for lesson in load_lessons() if (lesson.slug, lesson.page) == (slug, url_path)), None)
