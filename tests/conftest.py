import os
from pathlib import Path

import pytest

from marian_wmt.cleaning import rules


@pytest.fixture(scope="session")
def shared_data():
    """Real corpora, read in place from beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """Keep the tests out of the user's cache, and off the network and the machine's GPUs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.delenv("MARIAN_WMT_MARIAN", raising=False)
        patch.delenv("MARIAN_WMT_LID_MODEL", raising=False)
        patch.delenv("MARIAN_WMT_COMET_MODEL", raising=False)
        patch.setenv("MARIAN_WMT_LID_URL", "http://127.0.0.1:9/lid.176.bin")  # a closed port
        yield


@pytest.fixture(autouse=True)
def no_earlier_download_has_failed():
    """A process remembers that it could not get the language ID model, which changes the key of `clean`."""
    rules._failed_downloads.clear()
