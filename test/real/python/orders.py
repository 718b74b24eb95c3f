"""The task that every SDK's agent is given. Each reads its question from stdin, and streams if its argument says so."""

import json
import os
import sys
from urllib.request import urlopen

SYSTEM = "You answer questions about orders politely."
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"], "additionalProperties": False}
QUESTION = sys.stdin.read()
STREAMED = sys.argv[1] == "streamed"
# The frameworks that speak to several vendors are told which.
MODEL = sys.argv[2] if len(sys.argv) > 2 else None


def lookup_order(id: str) -> str:
    """Finds an order"""
    if id == "A-0":
        raise LookupError("The order book is closed")
    with urlopen(f"{os.environ['SHOP_URL']}/orders/{id}") as response:
        return json.dumps({"id": id, **json.load(response)})
