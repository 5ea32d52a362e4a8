"""Output that appears whole or not at all."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO


@contextmanager
def held_back() -> Iterator[IO[bytes]]:
    """A file that is printed only if the block succeeds, since an input's fault may show at its very end."""
    from tempfile import TemporaryFile

    with TemporaryFile() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()
