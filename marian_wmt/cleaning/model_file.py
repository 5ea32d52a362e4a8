"""Find the language ID model: the one that the user names, or else fastText's large one, downloaded once."""

import os
import warnings
from functools import cache
from pathlib import Path

from marian_wmt.core.downloads import cache_folder, download
from marian_wmt.core.errors import UserError, describe

MODEL_VARIABLE = "MARIAN_WMT_LID_MODEL"
URL_VARIABLE = "MARIAN_WMT_LID_URL"
URL = "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin"
CHECKSUM = "sha256:7e69ec5451bc261cc7844e49e4792a85d7f09c06789ec800fc4a44aec362764e"


def named_model(given: str | Path | None) -> Path | None:
    """The model that the user gave, or that the environment names."""
    if not (name := given or os.environ.get(MODEL_VARIABLE)):
        return None
    if not (path := Path(name).expanduser()).is_file():
        source = "the path" if given else MODEL_VARIABLE
        raise UserError(f"{path}: file not found. Check {source}, which should name a fastText model.")
    return path.absolute()


def downloaded_model() -> Path | None:
    return path if (path := _place()).exists() else None


def fetch_model() -> Path | None:
    """Download the model unless it is there. Where that fails, warn, and try no more in this process."""
    _try_download(os.environ.get(URL_VARIABLE) or URL, _place())
    return downloaded_model()


def _place() -> Path:
    return cache_folder() / "lid" / "lid.176.bin"


@cache
def _try_download(url: str, path: Path) -> None:
    try:
        download(url, path, CHECKSUM)
    except (UserError, OSError) as error:
        warnings.warn(
            f"no language ID model, so a weaker classifier is trained on the corpus. {describe(error)}",
            stacklevel=1,
        )
