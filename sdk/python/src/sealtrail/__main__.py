"""`python -m sealtrail`: becomes the binary, wherever it was installed."""

import os
import sys

from ._binary import binary_path

binary = binary_path()
os.execv(binary, [binary, *sys.argv[1:]])
