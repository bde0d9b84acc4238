"""Gates a tool of a LangChain agent, and resumes after an approval. The model is a mock; use your own."""

import subprocess

import sealtrail
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from sealtrail.langchain import SealtrailMiddleware


class Model(GenericFakeChatModel):
    def bind_tools(self, *_: object, **__: object) -> "Model":
        return self


def pay(eur: int) -> str:
    """Pays an invoice."""
    print(f"paid {eur}")
    return "ok"


ask = AIMessage("", tool_calls=[{"id": "call-1", "name": "pay", "args": {"eur": 150}}])
model = Model(messages=iter([ask, AIMessage("Done.")]))

sealtrail.instrument("payer")
agent = create_agent(model, [pay], middleware=[SealtrailMiddleware()], checkpointer=InMemorySaver())
thread = {"configurable": {"thread_id": "invoice-7"}}

for pause in agent.invoke({"messages": ["Pay 150 euros."]}, thread).get("__interrupt__", []):
    # A person does this, in a terminal or the viewer.
    approval = pause.value["sealtrail"]["approval_id"]
    subprocess.run([sealtrail.binary_path(), "approvals", "approve", approval], check=True)
    agent.invoke(Command(resume=True), thread)
