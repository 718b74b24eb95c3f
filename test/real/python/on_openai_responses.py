import json

from openai import OpenAI
from orders import QUESTION, SCHEMA, STREAMED, SYSTEM, lookup_order

responses = OpenAI().responses
items = [{"role": "user", "content": QUESTION}]
tools = [{"type": "function", "name": "lookup_order", "parameters": SCHEMA}]


def ask():
    request = {"model": "gpt-4o", "temperature": 0, "instructions": SYSTEM, "input": items, "tools": tools}
    if not STREAMED:
        return responses.create(**request)
    with responses.stream(**request) as stream:
        return stream.get_final_response()


response = ask()
while calls := [item for item in response.output if item.type == "function_call"]:
    items += response.output
    for call in calls:
        result = lookup_order(**json.loads(call.arguments))
        items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})
    response = ask()
print(response.output_text)
