import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from loopback import serving

from marian_wmt.core import downloads
from marian_wmt.core.downloads import download
from marian_wmt.core.errors import UserError

CONTENT = Random(1).randbytes(50_000)
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        server.files["big"] = CONTENT
        yield server


@pytest.fixture
def get(server, tmp_path):
    return lambda checksum=None: download(f"{server.url}/big", tmp_path / "cache" / "big", checksum)


def test_many_who_want_one_file_download_it_once(server, get):
    with ThreadPoolExecutor(4) as pool:
        assert {path.read_bytes() for path in pool.map(get, [CHECKSUM] * 8)} == {CONTENT}
    assert len(server.requests) == 1


def test_a_broken_download_goes_on_where_it_stopped(server, get, tmp_path):
    server.breaks = [10_000, 5_000, 0]
    with pytest.raises(UserError, match=r"broke after 15,000 of 50,000 bytes.*same command again"):
        get()
    assert not (tmp_path / "cache" / "big").exists()
    assert get(CHECKSUM).read_bytes() == CONTENT
    assert [asked for _, asked in server.requests] == [None, "bytes=10000-", "bytes=15000-", "bytes=15000-"]


@pytest.mark.parametrize("changed", [True, False])
def test_it_starts_over_if_the_file_changed_or_the_server_has_no_ranges(server, get, changed):
    server.breaks = [10_000, 0]
    with pytest.raises(UserError):
        get()
    server.files["big"], server.ranges = CONTENT[::-1] if changed else CONTENT, changed
    assert get().read_bytes() == server.files["big"]


def test_a_download_that_was_killed_while_it_was_checked_is_finished(get, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(downloads, "_verify", lambda *_: 1 / 0)
        get()
    assert get(CHECKSUM).read_bytes() == CONTENT


def test_wrong_content_is_not_kept(server, get):
    server.files["big"] = b"a login page"
    with pytest.raises(UserError, match="wrong sha256 checksum"):
        get(CHECKSUM)
    server.files["big"] = CONTENT
    assert get(CHECKSUM).read_bytes() == CONTENT


@pytest.mark.parametrize(("listens", "reason"), [(False, "refused"), (True, "timed out")])
def test_without_an_answer_it_says_where_to_put_the_file(tmp_path, monkeypatch, listens, reason):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        with pytest.raises(UserError, match=f"{reason}.*put it at {tmp_path}/big"):
            download(f"http://127.0.0.1:{silent.getsockname()[1]}/big", tmp_path / "big")
