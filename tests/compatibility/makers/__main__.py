"""`PYTHONPATH=support python -m compatibility.makers`, from tests/."""

import argparse
import tempfile
from pathlib import Path

from compatibility.makers import library, models, transcript
from helpers import STORED

parser = argparse.ArgumentParser(prog="python -m compatibility.makers")
commands = parser.add_subparsers(dest="command", required=True)
one = commands.add_parser("bundle", help="add bundle-FORMAT-LABEL.zip to tests/stored")
one.add_argument("label")
one.add_argument("keywords", nargs="*", metavar="NAME=VALUE", help="for harken.compile_model")
one.add_argument("--added-text", action="store_true", help="add a word after the timestamps")
every = commands.add_parser("all", help="write a sample of each of today's formats")
every.add_argument("folder", type=Path, help="a new folder")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as temporary:
    work = Path(temporary)
    if arguments.command == "bundle":
        checkpoint = models.write_checkpoint(work / "checkpoints/miniature", arguments.added_text)
        keywords = dict(pair.split("=", 1) for pair in arguments.keywords)
        print(models.make_bundle(checkpoint, work / arguments.label, STORED, **keywords))
    else:
        arguments.folder.mkdir(parents=True)
        models.make(work, arguments.folder)
        library.make(work / "library", arguments.folder)
        transcript.make(arguments.folder)
