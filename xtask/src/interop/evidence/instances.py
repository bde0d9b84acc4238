"""Makes an event of each type from the schema in the installed Tracekit, and spoils JSON values."""

import copy
import re

from tracekit import schema

ROOT = schema.schema(schema.V2)
DATA = {rule["if"]["properties"]["type"]["const"]: rule["then"]["properties"]["data"] for rule in ROOT["allOf"]}

SPELLINGS = [
    "ed25519",
    *("0" * 16, "0" * 32, "0" * 64, "sha256:" + "0" * 64, "hmac-sha256:" + "0" * 64, "ed25519:" + "0" * 16),
    *("2027-01-04T10:00:00.000000Z", "a@1", "a"),
]
LIMITS = [16, 32, 64, 128, 200, 253, 256, 512, 1024, 4096]
ODD_VALUES = [None, True, False, 0, -1, 1, 1.0, 0.5, 65536, 2**32, "", " ", "A", "é", "a\n", [], [""], {}, {"x": 1}]


def instance(shape, dice, optional=0.8):
    """A value that fits the schema, with each optional member at this chance."""
    shape = ROOT["$defs"][shape["$ref"].split("/")[-1]] if "$ref" in shape else shape
    if "oneOf" in shape:
        return instance(dice.choice(shape["oneOf"]), dice, optional)
    if "const" in shape or "enum" in shape:
        return dice.choice(shape.get("enum", [shape.get("const")]))
    kind = shape.get("type", "null")
    match dice.choice(kind) if isinstance(kind, list) else kind:
        case "object":
            members, required = shape.get("properties", {}), shape.get("required", [])
            chosen = [name for name in members if name in required or dice.random() < optional]
            return {name: instance(members[name], dice, optional) for name in chosen}
        case "array":
            return [instance(shape["items"], dice, optional) for _ in range(shape.get("minItems", 1))]
        case "string" if "pattern" in shape:
            return next(text for text in SPELLINGS if re.fullmatch(shape["pattern"], text))
        case "string":
            return "é" * dice.choice([1, shape.get("maxLength", 1)])
        case "integer" | "number":
            return dice.choice([shape.get("minimum", -1), shape.get("maximum", 7)])
        case "boolean":
            return dice.random() < 0.5
    return None


def places(value):
    """Each (container, key) inside a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def spoiled(value, dice):
    """A copy with one member or element changed, dropped or added."""
    value = copy.deepcopy(value)
    container, key = dice.choice(list(places(value)))
    old, how = container[key], dice.randrange(6)
    if how == 0:
        del container[key]
    elif how == 1 and isinstance(container, dict):
        container["extra"] = 1
    elif how < 4 and isinstance(old, str) and old:
        at = dice.randrange(len(old))
        container[key] = dice.choice([old + old[-1], old[:at] + "1" + old[at + 1 :], "a" * (dice.choice(LIMITS) + 1)])
    elif how < 4 and isinstance(old, list) and len(str(old)) < 200:
        container[key] = old * dice.choice([3, 4, 5, 7, 9, 17, 33, 65, 1001, 1025])
    elif how < 4 and type(old) is int and abs(old) < 2**40:
        container[key] = old + dice.choice([-1, 1])
    else:
        container[key] = dice.choice(ODD_VALUES)
    return value
