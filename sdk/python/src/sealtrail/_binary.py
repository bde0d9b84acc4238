"""Finds the binary that was installed with this package."""

import os

from ._errors import SealtrailError

NAME = "sealtrail.exe" if os.name == "nt" else "sealtrail"


def binary_path() -> str:
    """`$SEALTRAIL_BINARY`, else the wheel's own. `PATH` is never searched."""
    if named := os.environ.get("SEALTRAIL_BINARY"):
        return named
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # `pip install --target` moves the binary here, without saying so in its record.
    for relative in [f"bin/{NAME}", *_recorded(site)]:
        if os.path.isfile(path := os.path.normpath(os.path.join(site, relative))):
            return path
    raise SealtrailError("the binary is missing; install the sealtrail wheel, or set SEALTRAIL_BINARY to its path")


def _recorded(site: str) -> list[str]:
    """Reads the installer's record itself, since `importlib.metadata` takes longer to import than all the rest."""
    paths: list[str] = []
    for folder in os.listdir(site):
        if folder.startswith("sealtrail-") and folder.endswith(".dist-info"):
            with open(os.path.join(site, folder, "RECORD"), encoding="utf-8") as record:
                paths += (line.rsplit(",", 2)[0].strip('"') for line in record)
    return [path for path in paths if path.endswith(f"/{NAME}")]
