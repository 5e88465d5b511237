"""Code taken from the documentation, so that tests run what readers see."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def write_example_model(path):
    """The model of the "add a model" page. It compiles quickly, so the loop's own tests use it too."""
    path.write_text(python_blocks("docs/add-a-model.md")[0], encoding="utf-8")
    return path
