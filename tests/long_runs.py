"""A training that lasts until a test stops it, and ways to watch it."""

import time
from pathlib import Path

TRAINING = """
source: cs
target: en
demo: {train: 150, dev: 5, test: 5}
steps:
  vocab: {do: subwords, data: train, byte_fallback: false}
  fit: {do: train, data: train, arch: tiny, marian: {after: 9000u, save-freq: 9000u, mini-batch-words: 100}}
  final: {do: checkpoint, of: fit}
"""


def wait_for(condition, seconds=300, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


def process_fields(pid):
    """The state of a process, its parent and so on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


def is_alive(pid):
    try:
        return process_fields(pid)[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
