"""Keeps credentials out of text that goes into a result folder."""

import os
import re

import fsspec.config

_USER_IN_URL = re.compile(r"(?<=://)[^/\s@]+@")
_QUERY_IN_URL = re.compile(r"(://[^\s?]{1,2048}\?)[^\s'\"]+")  # a signed URL's signature
_SECRET_NAME = re.compile(r"secret|token|password|(^|access_|api_)key", re.IGNORECASE)
_SHORTEST_SECRET = 8  # shorter values are settings, such as "true"


def redact(text: str) -> str:
    settings = {**os.environ, **fsspec.config.conf.get("s3", {})}
    for name, value in settings.items():
        if _SECRET_NAME.search(name) and len(str(value)) >= _SHORTEST_SECRET:
            text = text.replace(str(value), "***")
    return _QUERY_IN_URL.sub(r"\1***", _USER_IN_URL.sub("***@", text))
