"""The user-facing names of a mixture's quantities, predictive checks and error metrics."""

from bayes_core.i18n import tr

# By parameter. They stay English, because they are keys; `Quantity.format_label` translates them.
QUANTITY_PATTERNS = {
    "weights": "Cluster {component}: weight",
    "means": "Cluster {component}: mean of {0}",
    "sds": "Cluster {component}: sd of {0}",
    "correlations": "Cluster {component}: correlation of {0} and {1}",
    "rates": "Cluster {component}: rate of {0}",
    "dispersions": "Cluster {component}: dispersion of {0}",
    "zero_inflations": "Cluster {component}: extra zeros of {0}",
    "probabilities": "Cluster {component}: share of category {1} of {0}",
    "searches": "Cluster {component}: searches",
    "resamples": "Cluster {component}: resamples",
}


def describe_check(statistic: str, column: str) -> tuple[str, str]:
    """Return the name of a predictive check, and the advice for when it fails."""
    return {
        "skewness": (
            tr(t"Skewness of {column}"),
            tr("The data leans to one side more than these clusters can. Take logs of the column, or add a cluster."),
        ),
        "kurtosis": (
            tr(t"Tail weight (kurtosis) of {column}"),
            tr("The data has another shape than these clusters give. Add a cluster, and look for outliers."),
        ),
        "iqr": (
            tr(t"Interquartile range of {column}"),
            tr("The middle of the data is not spread as these clusters say. Add a cluster."),
        ),
        "range": (
            tr(t"Range of {column}"),
            tr("The extremes do not suit these clusters. Look for outliers, or for a floor or ceiling on the values."),
        ),
        "dispersion": (
            tr(t"Variance over mean of {column}"),
            tr("If the counts vary more than the model's, add a cluster. If less, no Poisson mixture suits them."),
        ),
        "zero_fraction": (
            tr(t"Share of zeros in {column}"),
            tr(
                "If there are more zeros than the model gives, add a cluster. "
                "If fewer, check whether zeros were left out."
            ),
        ),
        "max": (
            tr(t"Largest count in {column}"),
            tr("The largest counts do not suit these rates. Add a cluster, or look for outliers or a ceiling."),
        ),
    }[statistic]


def describe_association_check(first: str, second: str) -> tuple[str, str]:
    """Return the name of the check of independence within classes, and the advice about the worst pair of columns."""
    advice = tr(t"{first} and {second} go together more than the classes explain. Add a class, or drop one of the two.")
    return tr("Largest unexplained correlation"), advice


def describe_error(key: str) -> str:
    """Return the name of the metric that compares a fit with `truth[key]`."""
    return {
        "labels": tr("Agreement with the true clusters (adjusted Rand index)"),
        "means": tr("Error in the means (root mean square)"),
        "rates": tr("Error in the rates (root mean square)"),
        "weights": tr("Weight given to the wrong cluster"),
    }[key]
