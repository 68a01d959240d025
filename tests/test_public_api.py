"""The Python API in the reference matches the code, and its example runs."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

from gentle_rain.game.record import read_record
from render.picture import draw_lake

ROOT = Path(__file__).parent.parent
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
API_SECTION = REFERENCE.partition("\n## Python API\n")[2].partition("\n## ")[0]
DOCUMENTED_NAMES = {
    module_name: sorted(re.findall(r"`(\w+)`", names))
    for module_name, names in re.findall(r"(?m)^\| `([\w.]+)` \|([^|]*)\|", API_SECTION)
}


def get_code_block(language):
    [block] = re.findall(rf"(?s)```{language}\n(.*?)```", API_SECTION)
    return block


def test_reference_lists_every_exported_name():
    modules = [
        import_module(module_info.name)
        for package in map(import_module, ("gentle_rain.game", "render"))
        for module_info in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ]
    exported_names = {
        module.__name__: sorted(module.__all__) for module in modules if hasattr(module, "__all__")
    }
    assert exported_names == DOCUMENTED_NAMES != {}


def test_documented_names_are_importable():
    for module_name, names in DOCUMENTED_NAMES.items():
        assert set(names) <= vars(import_module(module_name)).keys()


def test_reference_example_prints_documented_output_and_writes_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(get_code_block("python"), {})
    assert capsys.readouterr().out == get_code_block("text")
    game = read_record((tmp_path / "game.json").read_text())
    assert game.over
    assert (tmp_path / "lake.jpg").read_bytes() == draw_lake(game)
