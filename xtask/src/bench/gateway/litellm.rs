//! LiteLLM's proxy with one model, no database, and nothing fetched from the network.

use std::process::Stdio;

use anyhow::Result;
use sealtrail_sandbox::{Listening, Sandbox, Stub, Wire, eventually};
use serde_json::json;

use crate::workspace::python;

const OFFLINE: [&str; 5] = [
    "LITELLM_LOCAL_MODEL_COST_MAP",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    "LITELLM_LOCAL_BLOG_POSTS",
    "LITELLM_LOCAL_POLICY_TEMPLATES",
    "HF_HUB_OFFLINE",
];

pub fn start(sandbox: &Sandbox, provider: &str) -> Result<Listening> {
    let model = json!({ "model": "openai/small", "api_base": format!("{provider}/v1"), "api_key": "dummy-key" });
    let config = json!({
        "model_list": [{ "model_name": "small", "litellm_params": model }],
        "general_settings": { "master_key": "sk-dummy-key-for-the-bench" },
    });
    let url = Stub::bind().url();
    let mut command = sandbox.program(python(&["litellm[proxy]==1.116.0"])?.join("litellm"));
    command.args(["--host", "127.0.0.1", "--port", url.trim_start_matches("http://127.0.0.1:"), "--config"]);
    command.arg(sandbox.write("litellm.yaml", config.to_string()));
    command.envs(OFFLINE.map(|name| (name, "True"))).env("LITELLM_LOG", "ERROR").env("LITELLM_MODE", "PRODUCTION");
    // A look-up that no setting turns off ends here.
    let dead_end = Stub::bind().serve(|_, wire| wire.send_whole("HTTP/1.1 403 Forbidden", ""));
    command.envs([("HTTP_PROXY", &*dead_end), ("HTTPS_PROXY", &dead_end), ("NO_PROXY", "127.0.0.1")]);
    let listening = Listening { child: command.stdout(Stdio::null()).spawn()?, ready: json!({ "url": url }) };
    eventually("LiteLLM", || Wire::connect(&url).ok());
    Ok(listening)
}
