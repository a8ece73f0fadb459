"""The `bayescope` command."""

import sys
from pathlib import Path


def main() -> None:
    """Serve the app from any directory, and forward the arguments to Streamlit."""
    from streamlit.web import cli

    package = Path(__file__).parents[1]
    installed_app = package / "site" / "app.py"
    app = installed_app if installed_app.exists() else package.parent / "app.py"
    cli.main(["run", str(app), *sys.argv[1:]], prog_name="bayescope")
