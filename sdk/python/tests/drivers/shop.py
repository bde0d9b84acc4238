"""What the drivers share: the tool, and the loop over the contract suite's requests."""

import asyncio
import json
import os
import signal
import sys
import traceback

import sealtrail

state = {}


def pay(eur: int) -> str:
    """Pays."""
    if eur == 13:
        raise RuntimeError("the bank is closed")
    if eur == 66:
        os.kill(state["signer_pid"], signal.SIGKILL)
    state["paid"].append(eur)
    return f"paid {eur}"


def serve(turn):
    for request in map(json.loads, sys.stdin):
        os.environ["SEALTRAIL_HOME"] = request.pop("home")
        state.update(paid=[], signer_pid=request.pop("signer_pid", None))
        try:
            client, key = sealtrail.Client(request.pop("signer", None)), request.pop("run", None)
            run = client.resume_run(**key) if key else client.register_run("payer")
            told, saved = asyncio.run(turn(run, **request))
            key = {"run_id": run.run_id, "run_token": run.run_token}
            answer = {"told": told, "saved": saved, "paid": state["paid"], "run": key}
        except Exception:
            answer = {"crash": traceback.format_exc()}
        print(json.dumps(answer), flush=True)
