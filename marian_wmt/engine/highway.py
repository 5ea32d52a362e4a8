"""Start a Highway Transformer's gates in favour of carrying their input, which Marian has no option for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError

OPTION = "carry-bias"
BIASES = "model.npz.carry.npz"
_GATES = {"encoder": ("self_Wo", "ffn_ffn"), "decoder": ("self_Wo", "context_Wo", "ffn_ffn")}


def check(options: Mapping[str, Any]) -> None:
    if OPTION not in options:
        return
    if not isinstance(options[OPTION], int | float):
        raise UserError(f"`{OPTION}` must be a number such as -2, not {options[OPTION]!r}.")
    if "h" not in str(options.get("transformer-postprocess", "")):
        raise UserError(f"`{OPTION}` needs Highway gates. Set `transformer-postprocess: dh`, or remove it.")
    for name in ("dim-emb", "enc-depth", "dec-depth"):
        if not isinstance(options.get(name), int):
            raise UserError(f"`{OPTION}` needs the model's `{name}`. Set it.")


def write_biases(options: Mapping[str, Any], folder: Path) -> None:
    """Write a model of nothing but the gates' biases. Given it to start from, Marian draws the rest."""
    import numpy as np

    bias = np.full((1, options["dim-emb"]), options[OPTION], np.float32)
    tensors: dict[str, Any] = {
        f"{side}_l{layer}_{gate}_bh": bias
        for side, gates in _GATES.items()
        for layer in range(1, options[f"{side[:3]}-depth"] + 1)
        for gate in gates
    }
    np.savez(folder / BIASES, **tensors)
