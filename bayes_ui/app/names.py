"""The user's names for clusters and topics. Each is attached to a component's profile, not to its index.

A refit does not modify the names: each fit looks them up by similarity.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bayes_core.evaluation.correspondence import Profile, build_profile, compute_similarities
from bayes_ui.app.page import Fit, build_name_control

_UNCHANGED_SIMILARITY = 0.9
_PROFILES: WeakKeyDictionary[Any, Profile] = WeakKeyDictionary()
_SIMILARITIES: WeakKeyDictionary[Profile, WeakKeyDictionary[Profile, np.ndarray]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Name:
    text: str  # if empty, it masks the name that its component would otherwise inherit
    profile: Profile  # of the fit in which the name was entered
    index: int


@dataclass(frozen=True)
class ComponentNames:
    """All component names for one page and dataset. It is immutable, so the player's threads can read it."""

    entries: tuple[Name, ...] = ()

    def get_texts(self, fit: Fit) -> dict[int, str]:
        """Return the names of the components of the finished `fit`, by index."""
        return {index: name.text for index, (name, _) in self._match_components(fit).items() if name.text}

    def list_unmatched(self, fit: Fit) -> list[str]:
        """Return the names that match no component of `fit`."""
        texts = self.get_texts(fit).values()
        return list(dict.fromkeys(name.text for name in self.entries if name.text.strip() and name.text not in texts))

    def rename(self, fit: Fit, index: int, text: str) -> ComponentNames:
        """Replace the name at `index`. A name entered for another K is kept, unless its component is unchanged."""
        profile = _get_profile(fit)

        def is_replaced(name: Name) -> bool:
            target, similarity = _find_component(name, profile)
            has_same_count = name.profile.component_count == profile.component_count
            return target == index and similarity > (0 if has_same_count else _UNCHANGED_SIMILARITY)

        return ComponentNames((*(name for name in self.entries if not is_replaced(name)), Name(text, profile, index)))

    def _match_components(self, fit: Fit) -> dict[int, tuple[Name, float]]:
        """Assign each name to its most similar component. Conflicts go to the most similar name, then the latest."""
        matches: dict[int, tuple[Name, float]] = {}
        for name in self.entries:
            index, similarity = _find_component(name, _get_profile(fit))
            if similarity > 0 and (index not in matches or similarity >= matches[index][1]):
                matches[index] = name, similarity
        return matches


def to_settings(texts: Mapping[int, str], component_count: int) -> dict[str, str]:
    """Return names by index as the settings that `get_component_names` reads."""
    return {build_name_control("", index).key: texts.get(index, "") for index in range(component_count)}


def _get_profile(fit: Fit) -> Profile:
    if fit.estimator not in _PROFILES:
        _PROFILES[fit.estimator] = build_profile(fit.estimator, fit.dataset)
    return _PROFILES[fit.estimator]


def _find_component(name: Name, profile: Profile) -> tuple[int, float]:
    cached = _SIMILARITIES.setdefault(profile, WeakKeyDictionary())
    if name.profile not in cached:
        cached[name.profile] = compute_similarities(name.profile, profile)
    similarities = cached[name.profile][name.index]
    return int(similarities.argmax()), float(similarities.max())
