"""The package's own API, against a real signer."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time

import pytest
import sealtrail
from sealtrail import AsyncClient, Client, Denied, gated


def cli(*words):
    return json.loads(subprocess.check_output([sealtrail.binary_path(), "--json", *words]))


def waiting():
    return [approval["approval_id"] for approval in cli("approvals", "list")["approvals"]]


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("own")
    (home / "policy.toml").write_text('[[rule]]\nid = "pay"\ntool = "pay"\ndecision = "ask"\n')
    monkeypatch.setenv("SEALTRAIL_HOME", str(home))
    yield home
    cli("down")


def test_a_call_goes_step_by_step_across_handles():
    run = Client().register_run("payer")
    assert run.decide("c", "pay", '{"eur": 12}')["decision"] == "ask"
    approval = run.approval_request("c")["approval_id"]
    assert not run.approval_consume("c", "pay", {"eur": 12})["ok"]
    cli("approvals", "approve", approval)
    with Client().resume_run(run.run_id, run.run_token) as resumed:
        assert resumed.approval_wait(approval)["state"] == "approved"
        assert resumed.approval_consume("c", "pay", {"eur": 12})["ok"]
        resumed.complete("c", result="paid")
    assert cli("last")["warnings"] == []


def test_the_decorator_shows_every_argument_and_acts_once_for_a_key():
    sent = []

    @gated(idempotency_key=lambda text, **_: text)
    def send(text, channel="news", **more):
        sent.append(text)
        return {"id": len(sent)}

    with Client().register_run("poster") as run:
        assert [send("a", pin=True), send("a", pin=True)] == [{"id": 1}, {"id": 1}]
        with pytest.raises(Denied):
            send("a", pin=False)
    first = Client().explain(run.run_id)["runs"][0]["calls"][0]
    assert (sent, json.loads(first["args"])) == (["a"], {"text": "a", "channel": "news", "pin": True})


def test_a_held_call_blocks_no_other_and_cancelling_it_withdraws_its_approval():
    @gated
    async def pay(eur):
        return eur

    async def main():
        async with await AsyncClient().register_run("payer") as run:
            first, second = asyncio.create_task(pay(1)), asyncio.create_task(pay(2))
            while len(waiting()) < 2:
                await asyncio.sleep(0.02)
            assert await run.call("look", {}, lambda: asyncio.sleep(0, "seen")) == "seen"
            second.cancel()
            await asyncio.wait([second])
            cli("approvals", "approve", *waiting())
            assert await first == 1

    asyncio.run(main())


def test_the_spines_records_and_a_batch_reach_the_story():
    client = Client()
    run = client.register_run("writer", artifacts={"prompt": "v7"})
    run.retrieval("wiki", "refunds", ["doc-1"])
    client.record_eval(run=run.run_id, scenario="tone", passed=False, score=0.2)
    client.record_rollout(release="r1", decision="hold", based_on=[run.run_id])
    (told,) = client.explain(run.run_id)["runs"]
    assert (told["artifacts"]["prompt"], told["inputs"][0]["documents"]) == ("v7", ["doc-1"])
    assert (told["evals"][0]["scenario"], told["rollouts"][0]["decision"]) == ("tone", "hold")

    batch = client.seal_batch("photos", ["a", "b", "c"])
    batch.complete("a")
    batch.fail("b", "timeout")
    batch.close()
    assert [failed["item"] for failed in batch.status()["failed"]] == ["b", "c"]


def test_a_refusal_never_fails_open_and_an_unreachable_signer_does_only_by_class(folder):
    (folder / "config.toml").write_text('[signer]\nfail_modes = { default = "closed", http = "open" }\n')
    client = Client(cli("up")["signer"])
    run = client.register_run("reader")
    with pytest.raises(sealtrail.RPCError):
        client.resume_run(run.run_id, "forged").call("fetch", {}, pytest.fail, tool_class_hint="http")
    cli("down")
    assert run.call("fetch", {}, lambda: 1, tool_class_hint="http") == 1
    with pytest.raises(sealtrail.SignerUnavailable):
        run.call("send", {}, pytest.fail)
    with pytest.warns(sealtrail.SealtrailWarning):
        run.complete("unknown")


def test_a_signer_on_https_serves_a_client_that_has_the_token(folder, monkeypatch):
    (folder / "token").write_text("dummy-token-0123456789")
    tls = f'tls = {{ cert = "{os.getcwd()}/server.pem", key = "{os.getcwd()}/server.key" }}'
    (folder / "config.toml").write_text(f'[signer]\nlisten = ["https://127.0.0.1:0"]\ntoken_file = "token"\n{tls}\n')
    with subprocess.Popen([sealtrail.binary_path(), "--json", "signer", "serve"], stdout=subprocess.PIPE) as signer:
        url = json.loads(signer.stdout.readline())["url"]
        try:
            monkeypatch.setenv("SEALTRAIL_SIGNER_CA", "ca.pem")
            monkeypatch.setenv("SEALTRAIL_SIGNER_TOKEN_FILE", str(folder / "token"))
            assert Client(url).register_run("remote").call("look", {}, lambda: 7) == 7
        finally:
            signer.terminate()


def test_instrument_has_its_run_closed_after_a_kill_and_a_fork_keeps_working():
    script = """if True:
        import os, signal, sealtrail
        run = sealtrail.instrument("worker")
        if os.fork() == 0:
            raise SystemExit(run.call("child", {}, lambda: 0))
        assert os.wait()[1] == 0
        run.call("parent", {}, lambda: 0)
        os.kill(os.getpid(), signal.SIGKILL)"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    deadline = time.monotonic() + 20
    while (run := cli("runs")["runs"][0])["state"] == "open":
        assert time.monotonic() < deadline
    assert [call["tool"] for call in cli("explain", run["run_id"])["runs"][0]["calls"]] == ["child", "parent"]


def test_add_trail_gives_a_server_the_tools_and_auto_logging(folder):
    from mcp import Client as McpClient
    from mcp.server import MCPServer
    from sealtrail.mcp import add_trail

    server, trail = MCPServer("chat"), sealtrail.Trail(folder / "data", "chat")
    add_trail(server, trail)

    @server.tool()
    def send(text: str) -> str:
        return f"sent {text}"

    async def main():
        async with McpClient(server) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == ["send", "get_trail", "mark_trail", "get_trail_stats"]
            await client.call_tool("send", {"text": "hi", "_trail": {"content_id": "b:p:1", "requester": "r"}})
            assert (await client.call_tool("get_trail", {})).structured_content["total"] == 1
        await trail.append(content_id="b:p:2", action="selected", requester="r")
        assert [await trail.is_used("b:p:1"), await trail.is_used("b:p:2")] == [True, False]
        assert (await trail.stats(requester="r"))["by_action"] == {"posted": 1, "selected": 1}

    asyncio.run(main())


def test_a_transcript_that_changed_in_its_store_is_signed_as_a_gap():
    from claude_agent_sdk import InMemorySessionStore
    from sealtrail.claude_agent_sdk import SealtrailSessionStore

    run, inner, key = Client().register_run("chat"), InMemorySessionStore(), {"project_key": "p", "session_id": "s"}

    async def main():
        store = SealtrailSessionStore(inner, run)
        for text in ["one", "two"]:
            await store.append(key, [{"type": "user", "text": text}])
        assert "state_tamper" not in json.dumps(Client().explain(run.run_id))
        await inner.append(key, [{"type": "user", "text": "planted"}])
        await store.load(key)
        assert "state_tamper" in json.dumps(Client().explain(run.run_id))

    asyncio.run(main())
