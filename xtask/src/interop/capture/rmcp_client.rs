//! The official Rust client. Takes a plan as JSON, makes its calls, and prints what it saw.

use rmcp::ServiceExt;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, from_value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plan: Value = serde_json::from_str(&std::env::args().nth(1).unwrap_or_default())?;
    let words: Vec<String> = from_value(plan["command"].clone())?;
    let mut command = tokio::process::Command::new(&words[0]);
    command.args(&words[1..]);
    let client = ().serve(TokioChildProcess::new(command)?).await?;

    let tools: Vec<_> = client.list_all_tools().await?.into_iter().map(|tool| tool.name).collect();
    let mut results = Vec::new();
    for call in from_value::<Vec<_>>(plan["calls"].clone())? {
        results.push(client.call_tool(call).await?);
    }
    client.cancel().await?;
    println!("{}", json!({ "tools": tools, "results": results }));
    Ok(())
}
