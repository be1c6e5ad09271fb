from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for setting in ["GPUJ2K_HT", "OPJ_NUM_THREADS"]:
        monkeypatch.delenv(setting, raising=False)
