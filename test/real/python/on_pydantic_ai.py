import orders
from orders import MODEL, QUESTION, STREAMED, SYSTEM
from pydantic_ai import Agent, ModelRetry

# With its default, much higher limit, it streams every call to Anthropic.
agent = Agent(MODEL, instructions=SYSTEM, model_settings={"max_tokens": 1024})


@agent.tool_plain
def lookup_order(id: str) -> str:
    """Finds an order"""
    try:
        return orders.lookup_order(id)
    except LookupError as error:
        raise ModelRetry(str(error)) from error


async def read_events(_context, events):
    async for _ in events:
        pass


print(agent.run_sync(QUESTION, event_stream_handler=read_events if STREAMED else None).output)
