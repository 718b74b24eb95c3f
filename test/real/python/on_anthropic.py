from anthropic import Anthropic, beta_tool
from orders import QUESTION, STREAMED, SYSTEM, lookup_order

runner = Anthropic().beta.messages.tool_runner(
    model="claude-haiku-4-5",
    max_tokens=1024,
    system=SYSTEM,
    messages=[{"role": "user", "content": QUESTION}],
    tools=[beta_tool(lookup_order)],
    stream=STREAMED,
)
print(runner.until_done().content[-1].text)
