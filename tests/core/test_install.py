"""The wheel, the console script and the notebook, from an empty folder."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from manual import ROOT
from nbclient import NotebookClient

pytestmark = pytest.mark.xdist_group("install")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The project built as a wheel and unpacked alone. On the import path, it hides the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    source = shutil.copytree(
        ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    )
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder / "site", source]
    subprocess.run(pip, check=True, capture_output=True)
    return folder / "site"


def test_the_wheel_has_every_module(installed):
    def modules(root):
        packages = ("common", "configs", "fmgan_jax", "gan_recsys", "launch", "mbsgan_jax")
        return {path.relative_to(root) for package in packages for path in (root / package).rglob("*.py")}

    assert modules(installed) == modules(ROOT)


def test_the_script_trains_and_recommends(installed, tmp_path):
    def script(*words):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        words = [sys.executable, installed / "bin" / "gan-recsys", *words]
        return subprocess.run(words, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True).stdout

    assert "recommend" in script("--help")
    assert "ndcg@20" in script("--config=configs/baselines.py:demo", "--workdir=run")
    script("recommend", "--workdir=run", "--output=recs.csv")
    assert (tmp_path / "recs.csv").read_text().startswith("user,rank,item,score\n")


def test_the_notebook_runs(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(installed))
    notebook = nbformat.read(ROOT / "notebooks" / "quickstart.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
    assert any("title" in data.get("text/plain", "") for data in shown)
