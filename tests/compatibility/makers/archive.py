"""Zip files that hold no times, owners or permissions."""

import io
import zipfile

import numpy as np

from compatibility.samples import LOGITS


def pack(archive, folder, files, logits=None):
    contents = {f.relative_to(folder).as_posix(): f.read_bytes() for f in files if f.is_file()}
    if logits is not None:
        np.save(buffer := io.BytesIO(), logits)
        contents[LOGITS] = buffer.getvalue()
    with zipfile.ZipFile(archive, "x") as zipped:  # a stored sample is never replaced
        for name, content in sorted(contents.items()):
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)
