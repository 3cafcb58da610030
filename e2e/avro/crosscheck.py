"""Gives fastavro's opinion of Avro payloads and of the plain JSON that stands for them.

Each line of input is an object with a schema, a payload in hexadecimal and JSON text. Each
line of output has the value as fastavro read it, whether that agrees with the JSON, and the
payload that fastavro writes for it.
"""

import datetime
import io
import json
import math
import struct
import sys
import uuid
from decimal import Decimal

import fastavro


def same_float(value: float, plain: str | Decimal) -> bool:
    double = float(plain)
    if math.isnan(value) or value == double:
        return math.isnan(value) == math.isnan(double)
    single: float = struct.unpack("f", struct.pack("f", double))[0]
    return value == single


def nanoseconds(text: str) -> int:
    whole, fraction = text.removesuffix("Z").split(".")
    instant = datetime.datetime.fromisoformat(whole + "Z")
    return int(instant.timestamp()) * 10**9 + int(fraction)


def same(value: object, plain: object) -> bool:
    match value, plain:
        case dict(), dict():
            return value.keys() == plain.keys() and all(
                same(value[key], plain[key]) for key in value
            )
        case list(), list():
            return len(value) == len(plain) and all(map(same, value, plain))
        case float(), str() | Decimal():
            return same_float(value, plain)
        case datetime.datetime() | datetime.date() | datetime.time(), str():
            return value == type(value).fromisoformat(plain)
        case uuid.UUID(), str():
            return str(value) == plain
        # fastavro leaves nanoseconds as a long, and a UUID in a fixed as bytes.
        case int(), str():
            return value == nanoseconds(plain)
        case bytes(), str():
            return value == plain.encode("latin-1") or value == uuid.UUID(plain).bytes
    return value == plain


def main() -> None:
    for line in sys.stdin:
        question = json.loads(line)
        schema = fastavro.parse_schema(json.loads(question["schema"]))
        payload = io.BytesIO(bytes.fromhex(question["payload"]))
        value = fastavro.schemaless_reader(payload, schema, None)
        plain = json.loads(question["json"], parse_float=Decimal)
        written = io.BytesIO()
        fastavro.schemaless_writer(written, schema, value)
        answer = {
            "value": repr(value),
            "agrees": not payload.read() and same(value, plain),
            "payload": written.getvalue().hex(),
        }
        print(json.dumps(answer))


if __name__ == "__main__":
    main()
