"""A download that resumes where it broke off."""

from pathlib import Path

import requests
import urllib3

from trimmer_env.support.console import progress
from trimmer_env.support.errors import blame_input, require
from trimmer_env.support.files import write_text
from trimmer_env.support.limits import MAX_ARCHIVE_BYTES

CHUNK_BYTES, TIMEOUT_S = 2**20, 60
PARTIAL_CONTENT, RANGE_NOT_SATISFIABLE = 206, 416


def download(url: str, target: Path) -> None:
    """`target` appears once it is whole. Until then the bytes gather in `TARGET.part`."""
    part, version = target.with_suffix(".part"), target.with_suffix(".version")

    def failed(cause: str) -> str:
        return f"Cannot download {url} ({cause:.100}); run again to resume, or get it yourself and pass --from PATH."

    with blame_input(failed, requests.RequestException, urllib3.exceptions.HTTPError):
        offset = part.stat().st_size if part.exists() else 0
        with _request(url, offset, version.read_text() if version.exists() else "") as response:
            response.raise_for_status()
            if response.status_code != PARTIAL_CONTENT:  # the file has changed, or the server cannot resume
                offset = 0
                part.unlink(missing_ok=True)
                write_text(version, _version_of(response))
            _append(response, part, offset)
    part.replace(target)
    version.unlink(missing_ok=True)


def _request(url: str, offset: int, version: str) -> requests.Response:
    headers = {"Accept-Encoding": "identity"}  # ranges count the bytes as they are sent
    if offset:
        resume = {"Range": f"bytes={offset}-"} | ({"If-Range": version} if version else {})
        response = requests.get(url, headers=headers | resume, stream=True, timeout=TIMEOUT_S)
        misplaced = not response.headers.get("Content-Range", "").startswith(f"bytes {offset}-")
        if not (misplaced and response.status_code in (PARTIAL_CONTENT, RANGE_NOT_SATISFIABLE)):
            return response
        response.close()
    return requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S)


def _version_of(response: requests.Response) -> str:
    etag = response.headers.get("ETag", "")
    return etag if etag.startswith('"') else response.headers.get("Last-Modified", "")  # a weak ETag cannot resume


def _append(response: requests.Response, part: Path, received: int) -> None:
    length = response.headers.get("Content-Length", "")
    total = received + int(length) if length.isdecimal() else None
    limit = f"The download is past the limit of {MAX_ARCHIVE_BYTES >> 30} GiB; use the official archive."
    with progress() as bars, part.open("ab") as file:
        bar = bars.add_task("Downloading", total=total, completed=received)
        # `read1` hands over what has arrived; `iter_content` would drop it when the connection breaks.
        for chunk in iter(lambda: response.raw.read1(CHUNK_BYTES), b""):
            received += len(chunk)
            require(max(total or 0, received) <= MAX_ARCHIVE_BYTES, limit)
            file.write(chunk)
            bars.update(bar, completed=received)
