"""The worked example in CONTRIBUTING.md runs as written."""

import re
from pathlib import Path

from bot.interactions import routes

GUIDE = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")


async def test_worked_example_passes_its_own_test(driver, monkeypatch, tmp_path):
    route_code, extension_code, test_code = re.findall(r"(?s)```python\n(.*?)```", GUIDE)
    namespace = vars(routes).copy()
    exec(route_code, namespace)
    monkeypatch.setattr(routes, "PILE", namespace["PILE"], raising=False)
    (tmp_path / "pile.py").write_text(extension_code, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    await driver.bot.load_extension("pile")
    await driver.bot.tree.sync()
    exec(test_code, namespace)
    await namespace["test_pile_button_counts_again_after_a_move"](driver)
