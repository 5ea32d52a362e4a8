"""The seconds on the clock that a network's arithmetic takes, in training and in decoding.

The constants for CPUs were measured on the reference machine, with one and two cores. Those for GPUs are
guesses.
"""

import math
from typing import NamedTuple

from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.engine.marian.settings import TrainingSettings
from marian_wmt.recipe.budget import sizes
from marian_wmt.recipe.budget.machine import REFERENCE_TRAINER, Machine

_MARIAN_RATE, _DECODER_RATE = 21e9, 125e9
"""Multiply-adds of the forward pass that one core gets through in a second: in training, and in decoding."""
_MARIAN_STATE, _MARIAN_DROPOUT, _MARIAN_LOGIT = 2.5e-7, 1.1e-7, 2e-8
"""Marian's seconds beside the matrix products: for one output of a layer, for its dropout, for a logit."""
_GPU_RATES = {9.0: 6e12, 8.6: 2.5e12, 8.0: 4e12, 7.5: 0.8e12, 7.0: 2e12, 0: 0.5e12}
"""A GPU's multiply-adds in a second, in training and in decoding, by the least compute capability."""
_GPU_LAYER_LATENCY, _GPU_WORD_LATENCY = 0.004, 3e-5
_UNSHARED_STATES = 22_000
"""Of a batch's pieces times the model's width, so many are work that the built-in trainer cannot divide."""


class MultiplyAdds(NamedTuple):
    """Those of the encoder for one source piece, and of the decoder for one target piece."""

    encoder: float
    decoder: float

    @classmethod
    def of(cls, settings: TrainingSettings, target_pieces: int) -> "MultiplyAdds":
        """Count them for a model whose output layer has `target_pieces`."""
        width, hidden, encoders, _ = settings.dimensions
        encoder = encoders * (4 * width * width + 2 * width * hidden)
        return cls(encoder, sizes.layer_weights(settings) - encoder + width * target_pieces)


def decoding_seconds(work: float, machine: Machine, share: Hardware) -> float:
    """The seconds to translate a piece that takes `work` multiply-adds."""
    if share.gpus:
        return (work / _gpu_rate(share.gpus[0]) + _GPU_WORD_LATENCY) / len(share.gpus)
    return work / _DECODER_RATE / speed_up(share.cores, 0.05) / machine.core_speed


def marian_seconds(
    settings: TrainingSettings, target_pieces: int, batch: float, machine: Machine, share: Hardware
) -> float:
    """The seconds in which Marian learns from a target piece, in batches of `batch`."""
    width, _, encoders, decoders = settings.dimensions
    work, layers = sum(MultiplyAdds.of(settings, target_pieces)), encoders + decoders
    if share.gpus:
        arithmetic = work / _gpu_rate(share.gpus[0]) / speed_up(len(share.gpus), 0.05)
        return arithmetic + _GPU_LAYER_LATENCY * layers / batch
    per_state = _MARIAN_STATE + (_MARIAN_DROPOUT if settings.options.get("transformer-dropout") else 0)
    alone = work / _MARIAN_RATE + per_state * width * layers + _MARIAN_LOGIT * target_pieces
    return alone / speed_up(share.cores, min(0.5, 0.02 + 100 / batch)) / machine.core_speed


def builtin_seconds(
    settings: TrainingSettings, words: float, batch: float, machine: Machine, share: Hardware
) -> float:
    """The seconds in which the built-in trainer learns from all `words`, in batches of `batch`."""
    alone = (machine.trainer or REFERENCE_TRAINER).seconds(settings, words, batch)
    serial = 0.02 + _UNSHARED_STATES / (settings.dimensions[0] * batch)
    contention = math.sqrt(share.cores / 2)  # a cautious guess: more threads wait longer for Python's lock
    return alone / speed_up(share.cores, min(0.9, serial * contention))


def speed_up(devices: int, serial: float) -> float:
    """Amdahl's law: how much faster work gets on `devices`, if the share `serial` of it cannot be divided."""
    return devices / (1 + serial * (devices - 1))


def _gpu_rate(gpu: Gpu) -> float:
    return next(rate for least, rate in _GPU_RATES.items() if gpu.capability >= least)
