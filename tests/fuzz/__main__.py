"""Fuzz one parser: python -m tests.fuzz TARGET [-max_total_time=120] [FILE to replay]

It needs atheris. An input that crashes the parser, or is slow for its size, is saved and ends it.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

import atheris
import django
from django.core.management import call_command

from tests.fuzz.mutations import mutated

SECONDS, SECONDS_PER_BYTE = 1, 20e-6

_, name, *options = sys.argv
folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
os.environ.pop("DATABASE_URL", None)
os.environ.pop("REDIS_URL", None)
os.environ |= {"DJANGO_SETTINGS_MODULE": "meshsite.settings", "MESH_DATA_DIR": str(folder / "data")}
with atheris.instrument_imports(include=["nodes", "harnesses", "threads"]):
    django.setup()
    from tests.fuzz import targets
call_command("migrate", verbosity=0)
targets.get_user_model().objects.create_user("alice")


def run(data):
    start = time.process_time()
    targets.TARGETS[name](data)
    spent = time.process_time() - start
    assert spent < SECONDS + SECONDS_PER_BYTE * len(data), f"{spent:.1f} s for {len(data)} bytes"


def mutate(data, most, seed):
    return (mutated(data, random.Random(seed)) or atheris.Mutate(data, most))[:most]


if not any(Path(option).is_file() for option in options):
    (corpus := folder / "corpus").mkdir()
    options += [str(corpus), str(Path(__file__).parent / "seeds" / name)]
defaults = ["-max_len=100000", "-timeout=120", f"-artifact_prefix={folder}/"]
atheris.Setup([name, *defaults, *options], run, custom_mutator=mutate)
atheris.Fuzz()
