import asyncio

from agents import Agent, Runner, function_tool
from orders import QUESTION, STREAMED, SYSTEM, lookup_order

agent = Agent(name="Support", instructions=SYSTEM, model="gpt-4o", tools=[function_tool(lookup_order)])


async def answer():
    if not STREAMED:
        return await Runner.run(agent, QUESTION)
    result = Runner.run_streamed(agent, QUESTION)
    async for _ in result.stream_events():
        pass
    return result


print(asyncio.run(answer()).final_output)
