import pickle

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from sealtrail.langchain import SealtrailMiddleware
from shop import pay, serve

THREAD = {"configurable": {"thread_id": "1"}}


class Model(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


async def turn(run, calls=(), saved=None, forge=False, change=None, stream=False):
    asks = [{"id": call["id"], "name": "pay", "args": {"eur": call["eur"]}} for call in calls]
    model = Model(messages=iter([*([AIMessage("", tool_calls=asks)] if asks else []), AIMessage("Finished.")]))
    saver = InMemorySaver()
    stores = [saver.storage, saver.writes, saver.blobs]
    for store, content in zip(stores, pickle.loads(bytes.fromhex(saved)) if saved else (), strict=False):
        store.update(content)
    agent = create_agent(model, [pay], middleware=[SealtrailMiddleware(run)], checkpointer=saver)
    start = Command(resume={"approved": True} if forge else "again") if saved else {"messages": ["Go."]}
    if change:
        asked = agent.get_state(THREAD).values["messages"][-1]
        asked.tool_calls[0]["args"]["eur"] = change[1]
        start, _ = None, agent.update_state(THREAD, {"messages": [asked]}, as_node="model")

    try:
        # One way takes the middleware's asynchronous half, and the other its blocking half.
        if stream:
            async for _ in agent.astream(start, THREAD):
                pass
        else:
            agent.invoke(start, THREAD)
    except RuntimeError as error:
        # LangChain lets a tool's own exception end the graph.
        assert str(error) == "the bank is closed"
    state = agent.get_state(THREAD)
    told = {one.tool_call_id: one.content for one in state.values["messages"] if isinstance(one, ToolMessage)}
    return told, pickle.dumps([dict(store) for store in stores]).hex() if state.interrupts else None


serve(turn)
