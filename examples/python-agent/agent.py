"""A library's help desk: a question on stdin, the answer on stdout. It knows nothing of agentprdiff."""

import json
import os
import sys
import urllib.request

SYSTEM_PROMPT = """You are the help desk of a town library.
Look a book up before you say whether it is in.
Keep your answers short and friendly."""

CATALOGUE = {
    "Middlemarch": {"copies_in": 2, "shelf": "F-12"},
    "Moby-Dick": {"copies_in": 0, "shelf": "F-31"},
}


def find_book(title):
    """Say how many copies of a book are in, and on which shelf."""
    return CATALOGUE.get(title, {"error": "not in the catalogue"})


def place_hold(title):
    """Reserve the next copy of a book that comes back."""
    return {"held": title, "place_in_queue": 1}


TOOLS = {tool.__name__: tool for tool in (find_book, place_hold)}
BY_TITLE = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


def complete(messages):
    base_url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
    tools = [
        {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": BY_TITLE}}
        for name, tool in TOOLS.items()
    ]
    request = urllib.request.Request(
        f"{base_url}/chat/completions",
        data=json.dumps({"model": "gpt-4o-mini", "messages": messages, "tools": tools}).encode(),
        headers={"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def answer(question):
    messages = [{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": question}]
    for _ in range(8):
        message = complete(messages)
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            result = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    raise RuntimeError("no answer after 8 steps")


if __name__ == "__main__":
    print(answer(sys.stdin.read()))
