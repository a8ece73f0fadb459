"""The control that reads a table as a frequency table."""

from bayes_core.data.columns import find_count_columns
from bayes_core.data.dataset import Source
from bayes_core.data.frequencies import suggest_frequency
from bayes_core.i18n import tr
from bayes_ui.forms.controls import Choice, to_options


def build_frequency_control(source: Source) -> Choice:
    """Return the control that selects a column of case counts. It is visible only for an upload that has one."""
    suggested, candidates = suggest_frequency(source), find_count_columns(source)
    return Choice(
        "frequency",
        tr("Frequency column"),
        suggested,
        tr("For a table of tallies: the column that says how many cases each row stands for."),
        options={"": tr("None: a row is one case"), **to_options(candidates)},
        private=True,
        advanced=not suggested,
        visible_if=lambda settings: (
            settings.get("source") == "upload" and bool(candidates) and source.frame.shape[1] > 1
        ),
    )
