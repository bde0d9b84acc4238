from agents import Agent, RunConfig, Runner, RunState, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from sealtrail.openai_agents import SealtrailAgents
from shop import pay, serve


async def turn(run, calls=(), saved=None, forge=False, change=None, stream=False):
    if change:
        # The framework refuses an edited state itself, so a new conversation brings the approved call's id.
        told, saved = await turn(run, [{"id": f"call_0_{change[0]}", "eur": change[1]}])
        return await turn(run, saved=saved, forge=True) if saved else (told, None)
    gate = SealtrailAgents(run)
    asks = [function_call("pay", {"eur": call["eur"]}, call_id=call["id"]) for call in calls]
    model = ScriptedModel([*([asks] if asks else []), [assistant_message("Finished.")]])
    agent = Agent(name="payer", model=model, tools=gate.tools([function_tool(pay)]))
    state = saved and await RunState.from_string(agent, saved)
    if forge:
        for item in state.get_interruptions():
            state.approve(item)
    elif state:
        await gate.apply_decisions(state)

    options = {"hooks": gate.hooks, "run_config": RunConfig(tracing_disabled=True)}
    if stream:
        result = Runner.run_streamed(agent, state or "Go.", **options)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(agent, state or "Go.", **options)
    seen = [item for call in model.calls for item in call.input if item.get("type") == "function_call_output"]
    told = {item["call_id"]: item["output"] for item in seen}
    return told, result.to_state().to_string() if result.interruptions else None


serve(turn)
