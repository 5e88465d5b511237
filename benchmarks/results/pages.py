"""The pages that hold results."""

from pathlib import Path

import jinja2

from benchmarks.results import plan, tables
from benchmarks.timing import ROOT

_FUNCTIONS = (
    tables.figure,
    tables.published,
    tables.standing,
    tables.by_model,
    tables.by_set,
    tables.sweep,
    tables.is_measured,
)
_BEFORE, _AFTER = "## Accuracy\n\n", "\n## Speed"  # the README's part that is written here


def written() -> dict[Path, str]:
    """Each page's text, from the stored results."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    templates.globals |= {function.__name__: function for function in _FUNCTIONS} | {"plan": plan}
    results, headline = (templates.get_template(f"{name}.md.jinja").render() for name in ("results", "headline"))
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    readme = readme[: readme.index(_BEFORE) + len(_BEFORE)] + headline + readme[readme.index(_AFTER) :]
    return {ROOT / "docs" / "results.md": results, ROOT / "README.md": readme}
