"""An object in S3, or all those under a prefix, as local files. boto3 finds the credentials."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracked_harness.data.reading.sources import enforce_bytes
from tracked_harness.errors import InputError
from tracked_harness.text import printable


@contextmanager
def downloaded(location: str, name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            _download(*location[len("s3://") :].partition("/")[::2], Path(folder, "copy"), name)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            remedy = "Install boto3." if isinstance(error, ImportError) else "Check the address and your credentials."
            raise InputError(f"{name} could not be fetched ({printable(error)}). {remedy}") from None
        yield Path(folder, "copy")


def _download(bucket: str, key: str, copy: Path, name: str) -> None:
    import boto3

    client = boto3.Session().client("s3", endpoint_url=os.environ.get("MLFLOW_S3_ENDPOINT_URL"))
    try:  # the right to read one object need not come with the right to list
        sizes = {key: client.head_object(Bucket=bucket, Key=key)["ContentLength"]} if key[-1:].strip("/") else {}
    except client.exceptions.ClientError:
        sizes = {}
    if not sizes:
        key = key and key.rstrip("/") + "/"
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
        sizes = {one["Key"]: one["Size"] for page in pages for one in page.get("Contents", ()) if one["Size"]}
    if not sizes:
        raise InputError(f"There is nothing at {name}. Check the address.")
    enforce_bytes(sum(sizes.values()), name)
    for held in sizes:
        if (path := copy / held.removeprefix(key)).resolve().is_relative_to(copy.resolve()):  # a key may hold ".."
            path.parent.mkdir(parents=True, exist_ok=True)
            client.download_file(bucket, held, str(path))
