"""`make run` with real make, venv and pip, on a minimal project that installs offline."""

import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parent.parent
BASE_PYTHON = Path(sys.executable).resolve()
OLD_VERSION = "sys.version_info = (3, 11, 2, 'final', 0)"
NO_ENSUREPIP = "sys.modules['ensurepip'] = None"
WHEEL_NAME = "sample-1-py3-none-any.whl"
WHEEL_FILES = {
    "sample.py": "import sys\ndef main(): print('running in', sys.prefix)",
    "sample-1.dist-info/METADATA": (
        "Metadata-Version: 2.1\nName: sample\nVersion: 1\nProvides-Extra: metrics"
    ),
    "sample-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
    "sample-1.dist-info/entry_points.txt": "[console_scripts]\ngentle-rain = sample:main",
    "sample-1.dist-info/RECORD": "",
}
BACKEND = f"""
import shutil
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    shutil.copy({WHEEL_NAME!r}, wheel_directory)
    return {WHEEL_NAME!r}
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


@pytest.fixture
def bin_directory(tmp_path):
    """The only directory on make's PATH. It starts with no Python."""
    (directory := tmp_path / "bin").mkdir()
    for name in ("make", "mv", "touch"):
        (directory / name).symlink_to(shutil.which(name))
    return directory


@pytest.fixture
def project(tmp_path):
    (directory := tmp_path / "gentle rain").mkdir()
    shutil.copy(ROOT / "Makefile", directory)
    (directory / "pyproject.toml").write_text(PYPROJECT)
    (directory / "backend.py").write_text(BACKEND)
    (directory / "constraints.txt").touch()
    with ZipFile(directory / WHEEL_NAME, "w") as wheel:
        for name, text in WHEEL_FILES.items():
            wheel.writestr(name, text)
    return directory


def install_python(executable, startup_code="pass"):
    """Write a wrapper for this Python that runs `startup_code` first."""
    (site_directory := executable.with_name(f"{executable.name}-site")).mkdir(exist_ok=True)
    (site_directory / "sitecustomize.py").write_text(f"import sys; {startup_code}")
    executable.write_text(f'#!/bin/sh\nPYTHONPATH="{site_directory}" exec "{BASE_PYTHON}" "$@"\n')
    executable.chmod(0o755)


def run_make(project, bin_directory):
    environment = {"PATH": str(bin_directory), "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}
    return subprocess.run(
        ["make", "run"], cwd=project, env=environment, capture_output=True, text=True
    )


def assert_runs(project, bin_directory):
    result = run_make(project, bin_directory)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-1] == f"running in {project / '.venv'}"
    return result


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_make_run_rebuilds_relocated_environment_once(project, bin_directory, relocate):
    install_python(bin_directory / "python3")
    assert_runs(project, bin_directory)
    relocate(project, destination := project.with_name("gentle rain, renamed"))
    assert_runs(destination, bin_directory)
    assert "pip install" not in assert_runs(destination, bin_directory).stdout


def test_make_run_rebuilds_environment_after_python_upgrade(project, bin_directory):
    install_python(bin_directory / "python3")
    assert_runs(project, bin_directory)
    # After an upgrade, .venv/bin/python is the new version and the packages are the old one's.
    (project / ".venv/lib/python3.15").rename(project / ".venv/lib/python3.11")
    assert_runs(project, bin_directory)


def test_make_run_finds_versioned_python_when_python3_is_older(project, bin_directory):
    install_python(bin_directory / "python3", OLD_VERSION)
    install_python(bin_directory / "python3.15")
    assert_runs(project, bin_directory)


def test_make_run_without_required_python_explains_and_keeps_environment(project, bin_directory):
    install_python(bin_directory / "python3", OLD_VERSION)
    (project / ".venv").mkdir()
    (project / ".venv/pyvenv.cfg").touch()
    result = run_make(project, bin_directory)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0
    assert "needs Python 3.15" in line and "uv python install 3.15" in line
    assert (project / ".venv/pyvenv.cfg").exists()


def test_make_run_names_venv_package_and_works_once_installed(project, bin_directory):
    install_python(bin_directory / "python3", NO_ENSUREPIP)
    result = run_make(project, bin_directory)
    assert result.returncode != 0
    assert "lacks the package python3-venv" in result.stderr
    assert "sudo apt install python3.15-venv" in result.stderr
    (project / ".venv/bin").mkdir(parents=True)  # as a failed `python3 -m venv` leaves it
    (project / ".venv/bin/python").symlink_to(BASE_PYTHON)
    install_python(bin_directory / "python3")
    assert_runs(project, bin_directory)


def test_make_run_rebuilds_environment_after_failed_install_only(project, bin_directory):
    install_python(bin_directory / "python3")
    (project / "backend.py").write_text("raise OSError")
    result = run_make(project, bin_directory)
    assert result.returncode != 0 and "running" not in result.stdout
    (project / "backend.py").write_text(BACKEND)
    (partial_file := project / ".venv/partial package").touch()
    assert_runs(project, bin_directory)
    assert not partial_file.exists()
    assert "pip install" not in assert_runs(project, bin_directory).stdout
