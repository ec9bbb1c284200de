"""The dashboard's files: plain JavaScript modules that need no build step, and Plotly from its wheel."""

from importlib.metadata import distribution
from pathlib import Path

_STATIC = Path(__file__).parent / "static"


def files() -> dict[str, Path]:
    """Every file that may be served, by its name under `/static/`."""
    own = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.is_file()}
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return own | {"plotly.min.js": Path(str(plotly))}
