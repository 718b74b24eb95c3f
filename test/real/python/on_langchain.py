from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from orders import MODEL, QUESTION, STREAMED, SYSTEM, lookup_order

# Without the middleware, a tool's error ends the agent.
agent = create_agent(MODEL, [lookup_order], system_prompt=SYSTEM, middleware=[ToolRetryMiddleware(max_retries=0)])
question = {"messages": [{"role": "user", "content": QUESTION}]}
if STREAMED:
    *_, state = (value for mode, value in agent.stream(question, stream_mode=["messages", "values"]) if mode == "values")
else:
    state = agent.invoke(question)
print(state["messages"][-1].text)
