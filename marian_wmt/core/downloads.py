"""Download a file once into the user's cache, retrying and resuming where the network fails.

The network libraries are imported on use, since most commands need only `cache_folder`.
"""

import errno
import fcntl
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from marian_wmt.core.errors import UserError

if TYPE_CHECKING:
    from tenacity import RetryCallState

TIMEOUT_SECONDS = 30
RETRY_PAUSES = (1, 2, 4, 8, 16)
"""Seconds between attempts. The count starts again whenever more of the file arrives."""
LONGEST_RETRY_AFTER = 120

_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_WEB_PAGE = re.compile(
    rb"(?is)(\xef\xbb\xbf|\s|<\?xml[^>]*>|<!--((?!-->).)*-->)*<(!doctype\s+html|html|head)\b"
)


def cache_folder() -> Path:
    """Return the folder for files that can be downloaded or computed again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "marian-wmt"


@contextmanager
def making(path: Path) -> Iterator[None]:
    """Wait until no other process is making `path`, and keep others waiting."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def without_secrets(url: str) -> str:
    """Hide a URL's login, and any token in its query, so that it can be shown or stored."""
    url = re.sub(r"://([^/]*:(?!\d+/).*|[^/]*)@", "://***@", url)
    return re.sub(r"(?i)([?&][\w-]*(?:auth|credential|key|pass|secret|sig|token)[\w-]*=)[^&]*", r"\1***", url)


def download(url: str, path: Path, checksum: str | None = None, token: str | None = None) -> Path:
    """Return `path`, first downloading it from `url` if it is not there. It appears whole or not at all.

    `checksum` is written as `sha256:HEX` or `md5:HEX`. Processes that want one file wait for each other.
    An access `token` goes to the server of `url`, and never to one that it redirects to.
    """
    if path.exists():
        return path
    with making(path):
        if path.exists():
            return path
        transfer = _Transfer(url, path, token)
        if problem := transfer.complete() or _verify(transfer.partial, checksum):
            raise UserError(
                f"Could not download {without_secrets(url)} ({problem}). Check the network and run the "
                f"same command again, or get the file elsewhere and put it at {path}."
            )
        transfer.partial.replace(path)
        transfer.version.unlink(missing_ok=True)
    return path


class _Transfer:
    """One unfinished download: the bytes received so far, and the version of the file that they are from."""

    def __init__(self, url: str, path: Path, token: str | None) -> None:
        self.url, self.path, self._token = url, path, token
        self.partial = path.with_name(f".{path.name}.partial")
        self.version = path.with_name(f".{path.name}.version")
        self.partial.touch()
        self.version.touch()
        self._furthest = self._held()
        self._answered = False

    def complete(self) -> str:
        """Fetch the rest of the file. Return what went wrong, or nothing."""
        from http.client import HTTPException, InvalidURL
        from urllib.error import URLError

        from tenacity import Retrying, retry_if_exception, stop_after_attempt

        retrying = Retrying(
            retry=retry_if_exception(self._may_pass),
            stop=stop_after_attempt(len(RETRY_PAUSES) + 1),
            wait=_pause,
            reraise=True,
        )
        try:
            while not retrying(self._attempt):
                pass
        except (InvalidURL, ValueError):  # their messages may quote the password
            return "it is not a valid URL; write a password's special characters as %2F and so on"
        except (HTTPException, OSError, UserError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            return str(error.reason if type(error) is URLError else error)
        return ""

    def _may_pass(self, error: BaseException) -> bool:
        """Whether to retry. A machine that never reached the server is offline, and is told so at once."""
        from http.client import HTTPException, InvalidURL
        from urllib.error import HTTPError, URLError

        if isinstance(error, HTTPError):
            return error.code in _PASSING_STATUSES
        if isinstance(error, URLError):
            return self._answered or isinstance(error.reason, ConnectionResetError)
        return (
            isinstance(error, ConnectionError | TimeoutError | HTTPException)
            and type(error) is not InvalidURL
        )

    def _attempt(self) -> bool:
        """Connect once, and return whether the file is whole. Raise only if that got no further."""
        from http.client import HTTPException

        try:
            return self._receive()
        except (HTTPException, OSError) as error:
            code = getattr(error, "code", None)
            self._answered |= code is not None
            if code == 416 and self._held():  # nothing lies beyond what we hold
                return self._start_again()
            if self._held() <= self._furthest:
                raise
            self._furthest = self._held()
            return False

    def _start_again(self) -> bool:
        self.partial.write_bytes(b"")
        return self._attempt()

    def _receive(self) -> bool:
        from rich.console import Console
        from rich.progress import DownloadColumn, Progress

        with self._request() as response:
            self._answered = True
            start = self._held() if response.status == 206 else 0
            length = response.headers["Content-Length"]
            total = start + int(length) if length else None
            version = (
                "\n".join(response.headers[name] or "" for name in ("ETag", "Last-Modified")) + f"\n{total}"
            )
            if start and version != self.version.read_text():
                return self._start_again()
            block = response.read(1024)
            if not start and self._is_web_page(block, response.headers.get_content_type()):
                raise UserError("the server sent a web page, perhaps one that asks for a login")
            columns = (*Progress.get_default_columns(), DownloadColumn())
            bar = Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty())
            with self.partial.open("ab" if start else "wb") as file, bar:
                self.version.write_text(version)
                task = bar.add_task(self.path.name, total=total, completed=start)
                while block:
                    bar.advance(task, file.write(block))
                    block = response.read1(1 << 20)
        if total and self._held() < total:
            raise ConnectionError(f"the connection broke after {self._held():,} of {total:,} bytes")
        return True

    def _request(self) -> Any:
        """Ask for the missing bytes if the file's version can be told, and else for all of them."""
        from urllib.request import HTTPBasicAuthHandler, HTTPPasswordMgrWithPriorAuth, Request, build_opener

        headers = {"User-Agent": "marian-wmt"}
        etag, modified, *_ = f"{self.version.read_text()}\n".split("\n")
        if self._held() and (etag or modified):
            headers["Range"] = f"bytes={self._held()}-"
            if validator := etag if etag.startswith('"') else modified:  # If-Range never matches a weak ETag
                headers["If-Range"] = validator
        parts, logins = urlsplit(self.url), HTTPPasswordMgrWithPriorAuth()
        if parts.username and parts.scheme in ("http", "https"):
            login = unquote(parts.username), unquote(parts.password or "")
            parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
            logins.add_password(None, f"{parts.scheme}://{parts.netloc}/", *login, is_authenticated=True)
        request = Request(parts.geturl(), headers=headers)
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token.strip()}")
        return build_opener(HTTPBasicAuthHandler(logins)).open(request, timeout=TIMEOUT_SECONDS)

    def _is_web_page(self, start: bytes, content_type: str) -> bool:
        """Tell a page from data by its first bytes, since some servers label every file as HTML."""
        is_markup = self.path.suffix.lower() in (".sgm", ".tmx", ".xml")
        labelled = content_type == "text/html" and start.lstrip().startswith(b"<") and not is_markup
        return labelled or bool(_WEB_PAGE.match(start))

    def _held(self) -> int:
        return self.partial.stat().st_size


def _pause(state: "RetryCallState") -> float:
    """Return the seconds to wait before the next attempt, which the server may set with Retry-After."""
    headers = getattr(state.outcome and state.outcome.exception(), "headers", None) or {}
    if (seconds := headers.get("Retry-After", "")).isdigit():
        return min(int(seconds), LONGEST_RETRY_AFTER)
    return RETRY_PAUSES[min(state.attempt_number, len(RETRY_PAUSES)) - 1]


def _verify(partial: Path, checksum: str | None) -> str:
    """Check a finished download, and delete it if it is wrong. Return what went wrong, or nothing."""
    if not checksum:
        return ""
    algorithm, _, expected = checksum.partition(":")
    with partial.open("rb") as file:
        if hashlib.file_digest(file, algorithm).hexdigest() == expected.lower():
            return ""
    partial.unlink()
    return f"what arrived has the wrong {algorithm} checksum"
