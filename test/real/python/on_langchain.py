from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.chat_models import init_chat_model
from orders import MODEL, QUESTION, STREAMED, SYSTEM, lookup_order

# With a base URL of its own, it asks for the usage of a stream only when told to.
model = init_chat_model(MODEL, stream_usage=True)
# Without the middleware, a tool's error ends the agent.
agent = create_agent(model, [lookup_order], system_prompt=SYSTEM, middleware=[ToolRetryMiddleware(max_retries=0)])
question = {"messages": [{"role": "user", "content": QUESTION}]}
if STREAMED:
    *_, state = (value for mode, value in agent.stream(question, stream_mode=["messages", "values"]) if mode == "values")
else:
    state = agent.invoke(question)
print(state["messages"][-1].text)
