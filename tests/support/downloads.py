"""A file server on loopback, and small synthetic look-alikes of the official archives."""

import contextlib
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile
from pathlib import Path

import media
import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from scipy.io import savemat

from trimmer_video.analysis.weights import FILES


def skip_unless_cached(*backbones):
    for backbone in backbones:
        if not all(isinstance(try_to_load_from_cache(backbone, file), str) for file in FILES):
            pytest.skip(f"needs {backbone}, which its first use downloads")


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._begin()

    def do_GET(self):
        body = self._begin()[: self.server.break_after]
        self.server.sent += len(body)
        self.wfile.write(body)

    def _begin(self):
        content = (self.server.folder / self.path.rpartition("/")[2]).read_bytes()
        etag, start = f'"{hashlib.sha256(content).hexdigest()}"', 0
        if self.server.ranges and "Range" in self.headers and self.headers.get("If-Range", etag) == etag:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", etag)
        self.send_header("X-Repo-Commit", "0" * 40)  # with this, it passes for a model hub
        self.end_headers()
        return content[start:]

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    """The server has an `address`, counts the bytes `sent`, and can `break_after` some or refuse `ranges`."""
    with http.server.HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.sent, server.break_after, server.ranges = folder, 0, None, True
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_tar(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def _clip(seconds):
    return media.write(Path("look-alike.mp4"), seconds, audio=None).read_bytes()


def write_tvsum(path, names):
    """Returns each video's ratings. Decoders disagree on the last frames, so each has one rating too many."""
    rng = np.random.default_rng(0)
    ratings = {name: rng.integers(1, 6, (3, 25 * seconds + 1)) for seconds, name in enumerate(names, 2)}
    table = "".join(f"{name}\tVT\t{','.join(map(str, row))}\n" for name, rows in ratings.items() for row in rows)
    videos = {f"video/{name}.mp4": _clip(seconds) for seconds, name in enumerate(names, 2)}
    inner = {
        "video": zipped(videos | {f"__MACOSX/._{names[0]}.mp4": b""}),
        "data": zipped({"data/ydata-tvsum50-anno.tsv": table}),
    }
    write_tar(path, {f"ydata-tvsum50-v1_1/ydata-tvsum50-{name}.zip": content for name, content in inner.items()})
    return ratings


def write_summe(path):
    """Returns the one video's (frames, annotators) choices."""
    chosen, labels = np.random.default_rng(0).random((50, 4)) < 0.2, io.BytesIO()
    savemat(labels, {"user_score": chosen * 2.0})
    videos = {"videos/Fire Domino.webm": b"not used", "videos/Fire Domino.mp4": _clip(2)}
    Path(path).write_bytes(zipped({"GT/Fire Domino.mat": labels.getvalue()} | videos))
    return chosen
