"""Runs Tracekit's contract tests and approval scenarios through its own client, each against a fresh signer.

Usage: tracekit_suites.py TRACEKIT_TESTS_FOLDER SEALTRAIL TRANSPORT
The working folder holds policy.toml, config.toml and the credentials.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest

tests, binary, transport = sys.argv[1:]
sys.path.insert(0, tests)

import test_rpc_contract  # noqa: E402
import test_signer_approvals  # noqa: E402
import test_signer_service  # noqa: E402
from tracekit.sdk.client import Client  # noqa: E402

CREDENTIALS = {
    "bare": {},
    "unix": {},
    "tcp": {"TRACEKIT_SIGNER_TOKEN": "dummy-token-0123456789"},
    "https": {"TRACEKIT_SIGNER_TOKEN_FILE": "token", "TRACEKIT_SIGNER_CA": "ca.pem"},
    "mtls": {
        "TRACEKIT_SIGNER_CA": "ca.pem",
        "TRACEKIT_SIGNER_CERT": "client.pem",
        "TRACEKIT_SIGNER_KEY": "client.key",
    },
}
os.environ.update(CREDENTIALS[transport])


class OnSealtrail:
    def make_signer(self):
        home = tempfile.mkdtemp(dir=".")
        shutil.copy("policy.toml", home)
        command = [binary, "--json", "signer", "serve", "--config", "config.toml"]
        signer = subprocess.Popen(command, stdout=subprocess.PIPE, env={"SEALTRAIL_HOME": home})
        self.addCleanup(signer.communicate)
        self.addCleanup(signer.terminate)
        tcp, https, unix = json.loads(signer.stdout.readline())["urls"]
        # Tracekit's client refuses a malformed request itself. The bare one leaves that to the signer.
        connect = test_signer_service.SocketSigner if transport == "bare" else Client
        client = connect({"bare": unix, "unix": unix, "tcp": tcp}.get(transport, https))
        self.addCleanup(client.close)
        return client


class Contract(OnSealtrail, test_rpc_contract.SignerContract, unittest.TestCase):
    def refused(self, code, method, req):
        # Tracekit's client turns `[]` into `{}` before it sends, so only the bare one can put that to a signer.
        if req != [] or transport == "bare":
            super().refused(code, method, req)


class Approvals(OnSealtrail, test_signer_approvals.Scenarios, unittest.TestCase):
    pass


result = unittest.main(argv=["suites", "Contract", "Approvals"], warnings="ignore", exit=False).result
print(json.dumps({"passed": result.testsRun - len(result.errors + result.failures + result.skipped)}))
