"""Has a child process read a file, so that a pathological one costs only that process."""

import codecs
import json
import os
import subprocess
import sys
from pathlib import Path, PurePosixPath

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from nodes.errors import BadInput, Refusal, TooLarge
from nodes.files.readers import base
from nodes.files.readers.base import Cause, Caveat, Reading

# Stored in English, as models read them. Pages translate them.
WARNINGS: dict[Caveat, str] = {
    "encoding": gettext_noop(
        "The encoding of this file is uncertain, so some of its characters may be wrong."
    ),
    "no_text": gettext_noop("This PDF has no text layer, so none of its pages could be read."),
    "pages_without_text": gettext_noop(
        "Some pages of this PDF have no text layer, and could not be read."
    ),
    "first_frame": gettext_noop("Only the first frame or page of this image was read."),
    "cut": gettext_noop("Only the first 4,000,000 characters of this file were read."),
}


def environment() -> dict[str, str]:
    """For a process that parses a stranger's bytes: what Python needs to start, and no keys."""
    return {key: os.environ[key] for key in ("LD_LIBRARY_PATH", "PYTHONPATH") if key in os.environ}


def read(data: bytes, name: str, encoding: str) -> Reading:
    command = [sys.executable, "-m", "nodes.files.readers"]
    try:
        child = subprocess.run(
            [*command, PurePosixPath(name).suffix.lower(), _codec(encoding)],
            input=data,
            capture_output=True,  # A parser's complaints can quote the file, and stay out of logs.
            cwd=Path(__file__).parents[2],
            env=environment(),
            timeout=2 * base.MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise _refusal("heavy", name) from None
    if child.returncode < 0:  # Killed at one of its limits.
        raise _refusal("heavy", name)
    child.check_returncode()
    found = json.loads(child.stdout)
    if "cause" in found:
        raise _refusal(found["cause"], name)
    return Reading(**found)


def _codec(encoding: str) -> str:
    try:
        if encoding:
            "".encode(encoding)  # Unlike a look-up, this refuses codecs such as zip.
        return encoding and codecs.lookup(encoding).name.replace("-", "_")
    except (LookupError, ValueError):
        raise BadInput(_("There is no encoding “%(name)s”.") % {"name": encoding[:50]}) from None


def _refusal(cause: Cause, name: str) -> Refusal:
    sentences: dict[Cause, str] = {
        "empty": _("“%(name)s” is empty."),
        "damaged": _("“%(name)s” is corrupt, or is not the kind of file that its name says."),
        "encrypted": _("“%(name)s” is encrypted. Save a copy without the password."),
        "old_office": _("“%(name)s” is in an old Office format. Save it as .docx, .xlsx or PDF."),
        "unsupported": _(
            "“%(name)s” is of an unsupported type. Text, PDF, Word (.docx), Excel (.xlsx), "
            "PNG, JPEG, GIF and WebP can be uploaded."
        ),
        "misencoded": _("“%(name)s” is not in that encoding."),
        "unpacked": _("“%(name)s” unpacks to more than the limit of %(unpacked)d MB."),
        "pixels": _("“%(name)s” has more than the limit of %(pixels)d megapixels."),
        "heavy": _(
            "“%(name)s” is too complex to read within %(seconds)d seconds and %(memory)d GB."
        ),
    }
    values = {
        "name": name,
        "unpacked": base.MAX_UNPACKED // 2**20,
        "pixels": base.MAX_PIXELS // 10**6,
        "seconds": base.MAX_SECONDS,
        "memory": base.MAX_MEMORY // 2**30,
    }
    kind = TooLarge if cause in ("unpacked", "pixels", "heavy") else BadInput
    return kind(sentences[cause] % values)
