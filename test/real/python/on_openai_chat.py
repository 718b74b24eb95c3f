import json

from openai import OpenAI
from orders import QUESTION, SCHEMA, STREAMED, SYSTEM, lookup_order

completions = OpenAI().chat.completions
messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}]
tools = [{"type": "function", "function": {"name": "lookup_order", "parameters": SCHEMA, "strict": True}}]


def ask():
    request = {"model": "gpt-4o", "temperature": 0, "messages": messages, "tools": tools}
    if not STREAMED:
        return completions.create(**request)
    with completions.stream(**request, stream_options={"include_usage": True}) as stream:
        return stream.get_final_completion()


while (message := ask().choices[0].message).tool_calls:
    messages.append(message)
    for call in message.tool_calls:
        result = lookup_order(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
print(message.content)
