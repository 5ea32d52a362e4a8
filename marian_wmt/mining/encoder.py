"""Sentence vectors from a sentence-transformers model."""

import numpy as np

from marian_wmt.core.errors import UserError
from marian_wmt.mining.neighbours import Encode


def load_encoder(name: str) -> Encode:
    """`name` is a folder, or a model on the Hugging Face Hub."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise UserError("An encoder needs an extra: pip install 'marian-wmt[encoder]'.") from error
    try:
        model = SentenceTransformer(name)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(
            f"The encoder '{name}' does not load ({reason}). Check its name or folder."
        ) from error
    return lambda lines: np.asarray(model.encode(list(lines), show_progress_bar=False), np.float32)
