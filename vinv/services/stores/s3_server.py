"""Serves moto's S3. On standard input, `s` saves the buckets and `r` puts them back."""

import logging
import os
import sys
import threading
from typing import Any

import boto3  # type: ignore[import-untyped]
from moto.moto_server.werkzeug_app import create_backend_app
from moto.s3.models import s3_backends
from werkzeug.serving import make_server

Buckets = dict[str, dict[str, dict[str, Any]]]  # what `put_object` takes, by bucket and key


def save(client: Any) -> Buckets:
    buckets: Buckets = {}
    for name in (bucket["Name"] for bucket in client.list_buckets()["Buckets"]):
        buckets[name] = {}
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=name):
            for key in (listed["Key"] for listed in page.get("Contents", ())):
                stored = client.get_object(Bucket=name, Key=key)
                kept = {field: stored[field] for field in ("ContentType", "Metadata")}
                buckets[name][key] = {**kept, "Body": stored["Body"].read()}
    return buckets


def restore(client: Any, buckets: Buckets) -> None:
    s3_backends.reset()
    for name, objects in buckets.items():
        client.create_bucket(Bucket=name)
        for key, stored in objects.items():
            client.put_object(Bucket=name, Key=key, **stored)


def main(port: int, names: list[str]) -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, create_backend_app("s3"), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{port}",
        region_name="us-east-1",
        aws_access_key_id="throwaway",
        aws_secret_access_key="throwaway",
    )
    buckets: Buckets = {name: {} for name in names}
    while order := os.read(0, 1):
        if order == b"s":
            buckets = save(client)
        else:
            restore(client, buckets)
        os.write(0, order)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
