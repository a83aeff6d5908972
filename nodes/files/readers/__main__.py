"""Reads the file on standard input, and writes a `Reading` or a cause as JSON."""

import json
import os
import resource
import sys
from contextlib import suppress
from dataclasses import asdict

from nodes.files.readers import formats
from nodes.files.readers.base import MAX_MEMORY, MAX_SECONDS, Unreadable


def main(suffix: str, encoding: str) -> object:
    os.nice(5)  # Streaming answers come first.
    limits = {
        resource.RLIMIT_AS: MAX_MEMORY,
        resource.RLIMIT_CPU: MAX_SECONDS,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        with suppress(ValueError):  # It is lower already, or the system does not have it.
            resource.setrlimit(kind, (limit, limit))
    try:
        return asdict(formats.read(sys.stdin.buffer.read(), suffix, encoding))
    except Unreadable as unreadable:
        return {"cause": unreadable.cause}
    except (MemoryError, RecursionError):
        return {"cause": "heavy"}
    except ImportError:
        raise  # The installation is at fault, and not the file.
    except Exception:  # Parsers fail on a damaged file in every way there is.
        return {"cause": "damaged"}


json.dump(main(*sys.argv[1:]), sys.stdout)
