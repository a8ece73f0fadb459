"""LaTeX helpers for the Maths tab and the half steps."""


def align_equations(*lines: str) -> str:
    """Return `lines` in a LaTeX `aligned` environment."""
    return r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"


def format_display_math(*lines: str) -> str:
    """Return Markdown for display equations, aligned at their ampersands."""
    return f"\n\n$$\n{align_equations(*lines)}\n$$\n\n"
