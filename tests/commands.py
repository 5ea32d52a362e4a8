"""Run `marian-wmt` as a user does."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "marian_wmt"]


def attempt(*arguments, stdin="", **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, encoding="utf-8", **options
    )


def succeed(*arguments, **options):
    result = attempt(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def refuse(*arguments, **options):
    """Return the one message with which the command fails."""
    result = attempt(*arguments, **options)
    assert result.returncode != 0, result.stdout
    assert "Traceback" not in result.stderr, result.stderr
    assert result.stderr.count("Error: ") == 1, result.stderr
    return result.stderr.split("Error: ")[1].strip()
