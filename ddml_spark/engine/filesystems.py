"""From the paths that users write to Arrow's filesystems."""

import os
import re
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.fs as pafs

from ddml_spark.errors import DdmlError, SetupError

PARTIAL_SUFFIX = ".partial"
_MOST_COPIED_BYTES = 5 << 30  # by S3, in one request
_CHUNK_BYTES = 80 << 20
_S3, _HADOOP = ("s3", "s3a", "s3n"), ("hdfs", "viewfs")
_SCHEMES = (*_S3, *_HADOOP, "gs", "gcs", "abfs", "abfss")
_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+]+):(/.*)", re.DOTALL)
_CREDENTIALS = re.compile(r"://[^/@]*:(?!\d+/)[^@]*@|[?&]\w+=")


def normalised(text: str) -> str:
    """An absolute local path, or `scheme://authority/path` without a last slash.

    >>> normalised("hdfs:/data/"), normalised("S3A://bucket/"), normalised("file:///a%20b")
    ('hdfs:///data', 's3a://bucket', '/a b')
    """
    uri = _URI.fullmatch(text)
    if not uri or uri[1] == "file":
        path = unquote(urlsplit(text).path) if uri else text
        return Path(os.path.abspath(os.path.expanduser(path))).as_posix()
    scheme, rest = uri[1].lower(), uri[2]
    if _CREDENTIALS.search(text):
        raise DdmlError(
            f"A {scheme}:// path holds a password or options, which would end up in logs. "
            "Set them in the environment instead, as AWS_ACCESS_KEY_ID or AWS_ENDPOINT_URL for example."
        )
    if scheme == "dbfs":
        raise DdmlError(f"Tasks cannot open {text}. Name its mounted folder, which is under /Volumes or /dbfs.")
    if scheme not in _SCHEMES:
        raise DdmlError(f"Cannot open {text}. Use a local path, or s3, gs, abfss or hdfs.")
    authority, _, path = rest[2:].partition("/") if rest.startswith("//") else ("", "", rest[1:])
    if not authority and scheme not in _HADOOP:
        raise DdmlError(f"{text} names no bucket. Write {scheme}://BUCKET/PATH, with two slashes.")
    return f"{scheme}://" + f"{authority}/{path}".rstrip("/")


@cache
def connect(scheme: str, authority: str) -> tuple[pafs.FileSystem, str]:
    """The filesystem of a bucket or cluster, and the path of its root."""
    if scheme in _S3:
        return _s3(authority), authority
    if scheme in _HADOOP:
        return _hadoop(scheme, authority), "/"
    try:
        return pafs.FileSystem.from_uri(f"{scheme}://{authority}/")
    except pa.ArrowException as error:
        raise DdmlError(f"Cannot open {scheme}://{authority}: {error}") from None


def _s3(bucket: str) -> pafs.FileSystem:
    endpoint, region = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"), None
    if not endpoint:
        # Amazon answers only in a bucket's own region. Where it will not say which, the configured one may be right.
        with suppress(OSError):
            region = pafs.resolve_s3_region(bucket)
    return pafs.S3FileSystem(endpoint_override=endpoint, region=region)


def _hadoop(scheme: str, authority: str) -> pafs.FileSystem:
    """Without a host or a port, Hadoop's configuration decides, as a name service needs."""
    host, _, port = authority.partition(":")
    if hadoop := shutil.which(f"{os.environ.get('HADOOP_HOME', '')}/bin/hadoop") or shutil.which("hadoop"):
        # libhdfs starts a JVM of its own, which finds Hadoop's JARs and configuration only through this variable.
        found = subprocess.run([hadoop, "classpath", "--glob"], capture_output=True, text=True).stdout.strip()
        os.environ["CLASSPATH"] = os.pathsep.join(filter(None, [found, os.environ.get("CLASSPATH")]))
    try:
        return pafs.HadoopFileSystem(f"{scheme}://{host}" if host else "default", int(port or 0))
    except OSError as error:
        advice = "Check that HADOOP_HOME is set, for the driver and the executors."
        raise SetupError(f"Cannot open {scheme}://{authority}: {error}. {advice}") from None


def listed(filesystem: pafs.FileSystem, root: str, recursive: bool) -> dict[str, pafs.FileInfo]:
    """What lies below a remote folder, by its path from there."""
    # On GCS, Arrow lists a folder only if it has a marker object, which few have.
    implied = filesystem.type_name == "gcs" and not recursive
    selector = pafs.FileSelector(root, allow_not_found=True, recursive=recursive or implied)
    found = {}
    for info in filesystem.get_file_info(selector):
        name = info.path[len(root) :].strip("/")
        if implied and "/" in name:
            name = name.partition("/")[0]
            info = pafs.FileInfo(f"{root}/{name}", pafs.FileType.Directory)
        found[name] = info
    return dict(sorted(found.items()))


def is_object_store(filesystem: pafs.FileSystem) -> bool:
    """Whether it needs no folders, and shows an upload only once that has ended."""
    return filesystem.type_name in ("s3", "gcs")


def partial_name() -> str:
    return f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"


def upload(local: str, filesystem: pafs.FileSystem, path: str) -> None:
    partial = path if is_object_store(filesystem) else f"{path.rpartition('/')[0]}/{partial_name()}"
    _stream(pafs.LocalFileSystem(), local, filesystem, partial)
    if partial != path:
        move(filesystem, partial, path)


def move(filesystem: pafs.FileSystem, source: str, target: str) -> None:
    if filesystem.type_name == "s3" and (filesystem.get_file_info(source).size or 0) > _MOST_COPIED_BYTES:
        _stream(filesystem, source, filesystem, target)
    else:
        try:
            filesystem.move(source, target)
            return
        except pa.ArrowNotImplementedError:
            # Azure renames only where the account has a hierarchical namespace.
            filesystem.copy_file(source, target)
    filesystem.delete_file(source)


def _stream(origin: pafs.FileSystem, source: str, destination: pafs.FileSystem, target: str) -> None:
    def copy() -> None:
        with origin.open_input_file(source) as file, destination.open_output_stream(target, compression=None) as stream:
            for start in range(0, file.size(), _CHUNK_BYTES):
                # Flushing waits for the parts under way, or the whole file would queue in memory.
                stream.flush()
                stream.write(file.read_buffer(min(_CHUNK_BYTES, file.size() - start)))

    # Ctrl-C reaches only the main thread, where it would end the upload early.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(copy).result()
