"""Small public datasets with their attributions."""

from pathlib import Path

import pandas as pd

from bayes_core.data.dataset import Source
from bayes_core.i18n import tr


def old_faithful() -> Source:
    """Load the durations and waiting times of 272 geyser eruptions."""
    credit = tr("272 eruptions of the Old Faithful geyser in Yellowstone. Azzalini and Bowman (1990).")
    return _load_example("old_faithful", tr("Old Faithful"), credit)


def penguins() -> Source:
    """Load the measurements of 344 penguins, with missing values."""
    credit = tr("344 penguins measured near Palmer Station, Antarctica. Gorman, Williams and Fraser (2014), CC0.")
    return _load_example("penguins", tr("Palmer penguins"), credit)


def death_notices() -> Source:
    """Load 1,096 daily counts of death notices."""
    credit = tr("The number of death notices in The Times of London on each of 1,096 days. Hasselblad (1969).")
    return _load_example("death_notices", tr("Death notices"), credit)


def health_insurance() -> Source:
    """Load 2,019 annual counts of doctor visits, with each person's insurance and health."""
    credit = tr("Every tenth of 20,190 person-years. RAND Health Insurance Experiment, public domain.")
    return _load_example("health_insurance", tr("Doctor visits and insurance"), credit)


def ship_damage() -> Source:
    """Load the damage incidents of 34 groups of cargo ships, with their months of service as an exposure."""
    credit = tr("Wave damage to 34 groups of cargo ships. Lloyd's Register, from McCullagh and Nelder (1983).")
    return _load_example("ship_damage", tr("Ship damage"), credit)


def earthquakes() -> Source:
    """Load 107 annual counts of major earthquakes."""
    credit = tr("Earthquakes of magnitude 7 or more in the world, each year from 1900 to 2006. US Geological Survey.")
    return _load_example("earthquakes", tr("Earthquakes"), credit)


def doctor_visits() -> Source:
    """Load 20,190 annual counts of outpatient visits."""
    credit = tr("Outpatient visits in each of 20,190 person-years. RAND Health Insurance Experiment, public domain.")
    return _load_example("doctor_visits", tr("Doctor visits"), credit)


def _load_example(file_stem: str, name: str, credit: str) -> Source:
    frame = pd.read_csv(Path(__file__).with_name(f"{file_stem}.csv"))
    if "Times" in frame:  # a frequency table
        frame = frame.loc[frame.index.repeat(frame.pop("Times"))].reset_index(drop=True)
    return Source(name, frame, credit)
