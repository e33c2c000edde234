"""The ways to install agree with each other, and bootstrap.py installs only when it must."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

# A build backend that needs no network. It counts its builds and installs one command, `greet`.
BACKEND = """
import zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    with open("builds", "a") as count:
        count.write("x")
    with zipfile.ZipFile(f"{folder}/greet-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet_me.py", "import sys; print(sys.prefix, sys.argv[1:]); sys.exit(7)")
        wheel.writestr("greet-1.dist-info/METADATA",
                       "Metadata-Version: 2.1\\nName: greet\\nVersion: 1")
        wheel.writestr("greet-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("greet-1.dist-info/RECORD", "")
    return "greet-1-py3-none-any.whl"
"""
BUILD = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def test_environment_yml_agrees_with_pyproject():
    *packages, from_pip = yaml.safe_load((ROOT / "environment.yml").read_bytes())["dependencies"]
    # conda's plain `matplotlib` adds Qt, which the course does not use.
    names = {package.replace("matplotlib-base", "matplotlib") for package in packages}
    assert names <= {f"python{PROJECT['requires-python']}", "pip", *PROJECT["dependencies"]}
    assert from_pip == {"pip": ["--editable ."]}


def test_every_dependency_is_imported():
    """Airflow brings pendulum, so DAG files import it."""
    files = [*ROOT.glob("trigger_lab/**/*.py"), *ROOT.glob("tests/**/*.py")]
    text = "\n".join(path.read_text("utf-8") for path in files)
    used = {name.lower() for name in re.findall(r"^ *(?:from|import) (\w+)", text, re.M)}
    wanted = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["test"]]
    assert {re.split("[<>=]", name)[0].replace("-", "_") for name in wanted} - used == {"pendulum"}


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "a clone"
    folder.mkdir()
    shutil.copy(ROOT / "bootstrap.py", folder)
    (folder / "backend.py").write_text(BACKEND)
    return folder


def bootstrap(clone, *words):
    command = [sys.executable, clone / "bootstrap.py", *words]
    return subprocess.run(command, capture_output=True, text=True, cwd=clone.parent)


def test_bootstrap_recovers_from_a_failure_and_then_installs_only_after_a_change(clone):
    (clone / "pyproject.toml").write_text("not toml")
    failed = bootstrap(clone, "greet-me")
    assert failed.returncode == 1 and "run this command again" in failed.stderr

    for settings, builds in [(BUILD, "x"), (BUILD, "x"), (BUILD + "# changed\n", "xx")]:
        (clone / "pyproject.toml").write_text(settings)
        done = bootstrap(clone, "greet-me", "two words")
        assert done.returncode == 7, done.stderr
        assert done.stdout.endswith(f"{clone.resolve() / '.venv'} ['two words']\n")
        assert (clone / "builds").read_text() == builds


def test_bootstrap_without_a_command_shows_the_two_and_installs_nothing(clone):
    assert "python bootstrap.py trigger-lab" in bootstrap(clone).stderr
    assert not (clone / ".venv").exists()
