"""Code taken from the documentation, so that tests run what readers see."""

import re
import sys
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).parent.parent


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def example_model():
    """The model of the "add a model" page. It compiles quickly, so the loop's own tests use it too."""
    module = sys.modules["example_model"] = ModuleType("example_model")
    exec(python_blocks("docs/add-a-model.md")[0], vars(module))
    return module
