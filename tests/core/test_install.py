"""The wheel, the console script and the notebook, from an empty folder."""

import os
import shutil
import subprocess
import sys
import tomllib

import nbformat
import pytest
from manual import ROOT
from nbclient import NotebookClient
from packaging.requirements import Requirement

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


def python_in(folder, installed, *words):
    environment = os.environ | {"PYTHONPATH": str(installed)}
    return subprocess.run([sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True)


def test_a_users_own_folders_are_not_hidden(installed, tmp_path):
    for name in ("common", "configs", "launch"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "mine.py").touch()
    ran = python_in(tmp_path, installed, "-c", "import common.mine, configs.mine, launch.mine, common.errors")
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("name", ["common.py", "common/__init__.py", "common/config.py"])
def test_a_users_module_that_hides_ours_is_named_in_one_line(installed, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    (line,) = python_in(tmp_path, installed, "-m", "launch.main", "--config=configs/fmgan.py:demo").stderr.splitlines()
    assert f"{name} hides" in line


def test_no_floor_is_above_colabs_version():
    floors = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    colab = dict(line.split("==") for line in (ROOT / ".ci" / "colab.txt").read_text().splitlines() if "==" in line)
    checked = [floor.specifier.contains(colab[floor.name]) for floor in floors if floor.name in colab]
    assert len(checked) > 8 and all(checked)
