"""Prints the verdict of one of Tracekit's packs for each call on standard input."""

import json
import sys
from pathlib import Path

from tracekit.policy2 import compile as compiler
from tracekit.policy2.engine import Engine

policy, errors = compiler.build(str(Path(compiler.__file__).parent / "packs" / f"{sys.argv[1]}.yaml"))
assert not errors, errors
engine = Engine(policy)
for line in sys.stdin:
    call = json.loads(line)
    print(engine.decide(call["tool"], call["args"])["verdict"])
