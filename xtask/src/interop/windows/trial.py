"""Uses each part that rests on Windows itself: sockets, locks, file ids, job objects and paths."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import zipfile
from pathlib import Path

SITE = Path(r"C:\site")
BINARY = str(SITE / "bin" / "sealtrail.exe")
SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    if "id" in asked:
        if asked["method"] == "tools/call":
            print(file=open("posts.txt", "a"))
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": {"content": []}}), flush=True)
"""


def install(wheel):
    zipfile.ZipFile(wheel).extractall(SITE)
    shutil.move(next(SITE.glob("*.data/scripts")), SITE / "bin")
    sys.path.insert(0, str(SITE))


def run(*args, stdin="", code=0):
    ended = subprocess.run([BINARY, *args], input=stdin, capture_output=True, encoding="utf-8", timeout=120)
    assert ended.returncode == code, ended
    return ended.stdout + (ended.stderr if code else "")


def ask(*args, code=0):
    return json.loads(run("--json", *args, code=code))


def hook(tool, arguments):
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": os.urandom(4).hex(), "cwd": os.getcwd()}
    event |= {"tool_name": tool, "tool_input": arguments}
    return run("hook", "claude-code", "--hold", "0", stdin=json.dumps(event))


class OnWindows(unittest.TestCase):
    def setUp(self):
        folder = Path(tempfile.mkdtemp(prefix="a trial "))
        self.home = folder / "home"
        os.environ["SEALTRAIL_HOME"] = str(self.home)
        (folder / "project").mkdir()
        os.chdir(folder / "project")
        self.addCleanup(run, "down")

    def test_the_demo_runs(self):
        self.assertIn("VERIFIED", run("demo"))

    def test_a_batch_file_is_wrapped_and_posts_once(self):
        Path("server.py").write_text(SERVER)
        Path("poster.cmd").write_text(f'@"{sys.executable}" server.py\n')
        os.environ["PATH"] += os.pathsep + os.getcwd()
        params = {
            "name": "send_post",
            "arguments": {"text": "hello", "_trail": {"content_id": "blog:post:1", "requester": "daily"}},
        }
        call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        for _ in range(2):
            answer = run("wrap", "--name", "blog", "--once", "send_post", "--", "poster", stdin=call + "\n")
            self.assertNotIn("isError", json.loads(answer)["result"], answer)
        self.assertEqual(Path("posts.txt").read_text(), "\n")
        self.assertIn("send_post", run("explain", "blog:post:1"))

    def test_a_hook_guards_windows_paths(self):
        self.assertEqual(hook("Write", {"file_path": os.path.abspath("notes.txt"), "content": "x"}), "")
        for secret in [self.home / "signer" / "keys" / "log.key", Path.home() / ".ssh" / "id_ed25519"]:
            self.assertIn("deny", hook("Read", {"file_path": str(secret)}))
        for guarded in [self.home / "policy.toml", Path.home() / ".claude" / "settings.json"]:
            self.assertIn("deny", hook("Write", {"file_path": str(guarded), "content": ""}))

    def test_a_killed_signer_is_replaced_and_loses_nothing(self):
        hook("Bash", {"command": "git status"})
        killed = ask("status")
        os.kill(killed["pid"], 9)
        hook("Bash", {"command": "git diff"})
        self.assertNotEqual(ask("status")["pid"], killed["pid"])
        self.assertGreater(ask("status")["records"], killed["records"])
        run("signer", "fsck")

    def test_the_port_alone_admits_nobody(self):
        run("up")
        port = int((self.home / "signer" / "signer.sock").read_text().split()[0])
        with socket.create_connection(("127.0.0.1", port)) as link:
            link.sendall(b"0" * 32 + b'{"method":"hello"}\n')
            self.assertEqual(json.loads(link.makefile().readline())["error"]["code"], "unauthenticated")

    def test_the_sdk_gates_calls(self):
        import sealtrail

        async def in_a_loop():
            agent = await sealtrail.AsyncClient().register_run("async")
            return await agent.call("lookup", {"id": 2}, lambda: asyncio.sleep(0, 2))

        agent = sealtrail.Client().register_run("sync")
        self.assertEqual(agent.call("lookup", {"id": 1}, lambda: 1), 1)
        self.assertRaises(sealtrail.Denied, agent.call, "Bash", {"command": "rm -rf /"}, self.fail)
        self.assertEqual(asyncio.run(in_a_loop()), 2)

    def test_writers_share_a_log_that_is_indexed_meanwhile(self):
        script = f"""
import sys; sys.path.insert(0, r"{SITE}")
from sealtrail import SyncTrail
log = SyncTrail("data", server="blog")
for number in range(300):
    log.append(f"blog:post:{{number}}", "posted", sys.argv[1], details={{"text": "x" * 2000}})
"""
        writers = [subprocess.Popen([sys.executable, "-c", script, f"writer-{number}"]) for number in range(3)]
        while any(writer.poll() is None for writer in writers):
            if os.path.exists("data/trail.jsonl"):
                ask("trail", "stats", "data")
        self.assertEqual([writer.returncode for writer in writers], [0, 0, 0])
        self.assertEqual(ask("trail", "stats", "data")["total_entries"], 900)

    def test_a_timeout_ends_a_command_with_all_that_it_started(self):
        Path("items.txt").write_text("slow\n")
        late = "import time; time.sleep(4); open('late.txt', 'w')"
        Path("work.py").write_text(f"import subprocess, sys; subprocess.run([sys.executable, '-c', {late!r}])")
        options = ["--scope", "items.txt", "--timeout", "2"]
        self.assertIn("timeout", run("batch", "run", *options, "--", sys.executable, "work.py", code=1))
        time.sleep(4)
        self.assertFalse(os.path.exists("late.txt"))

    def test_install_writes_a_hook_that_any_shell_can_run(self):
        self.assertIn("no quoting", run("install", "claude-code", "--project", code=2))
        del os.environ["SEALTRAIL_HOME"]
        run("install", "claude-code", "--project")
        self.assertIn('"C:/site/bin/sealtrail.exe hook claude-code"', Path(".claude/settings.json").read_text())
        run("uninstall", "claude-code", "--project")
        self.assertFalse(os.path.exists(".claude/settings.json"))


if __name__ == "__main__":
    install(sys.argv.pop(1))
    unittest.main()
