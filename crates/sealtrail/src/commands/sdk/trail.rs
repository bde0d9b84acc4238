//! The SDKs' `Trail`: the TRAIL tools, without the size limit that a model's answers have.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use parking_lot::Mutex;
use sealtrail_capture::mcp::server::{Arguments, Tools, TrailTools, filter, open_writer};
use sealtrail_protocol::Home;
use sealtrail_trail::{Filter, Paging};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::{embedded, with};
use crate::output::warn;

/// Each open log holds files, so an application with a log for every customer must not keep them all.
const MOST_OPEN: usize = 64;

/// The open logs, by path and server.
#[derive(Default)]
pub struct Trails(Mutex<HashMap<(PathBuf, String), Arc<TrailTools>>>);

#[derive(Deserialize)]
pub struct Request {
    log: PathBuf,
    server: String,
    method: String,
    params: Box<RawValue>,
}

impl Trails {
    pub fn answer(&self, Request { log, server, method, params }: &Request) -> Result<Box<RawValue>> {
        let tools = self.open((log.clone(), server.clone()))?;
        match method.as_str() {
            "query" => {
                let (filter, paging) = read_query(params.get()).map_err(Error::msg)?;
                Ok(to_raw_value(&tools.reader().get(&filter, paging)?)?)
            }
            "used_ids" => {
                with(params, |requester: Option<String>| Ok(tools.reader().used_ids(requester.as_deref())?))
            }
            "mcp_request" => with(params, |exchange| embedded::request(&tools, &exchange)),
            "mcp_response" => with(params, |exchange| embedded::response(&tools, &exchange)),
            tool => call(&tools, tool, params.get()),
        }
    }

    fn open(&self, key: (PathBuf, String)) -> Result<Arc<TrailTools>> {
        let mut open = self.0.lock();
        if let Some(tools) = open.get(&key) {
            return Ok(Arc::clone(tools));
        }
        if open.len() == MOST_OPEN {
            open.clear();
        }
        let home = Home::from_env()?;
        let writer = open_writer(&home, &key.1, Some(key.0.clone()), None)?;
        Ok(Arc::clone(open.entry(key).or_insert(Arc::new(TrailTools::new(&home, writer, Default::default())))))
    }
}

/// A tool's answer is its result's first text, in which large numbers are exact.
fn call(tools: &TrailTools, name: &str, arguments: &str) -> Result<Box<RawValue>> {
    let result = tools.call(name, arguments).with_context(|| format!("there is no method `{name}`"))?;
    let mut texts = result["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    let answer = texts.next().unwrap_or_default().to_owned();
    ensure!(result["isError"] != true, answer);
    texts.for_each(warn);
    Ok(RawValue::from_string(answer)?)
}

fn read_query(json: &str) -> Result<(Filter, Paging), String> {
    let names =
        ["content_id", "action", "requester", "trace_id", "server", "tags", "since", "until", "limit", "offset"];
    let arguments = Arguments::parse(json, &names)?;
    let limit = arguments.count("limit")?.unwrap_or(Paging::default().limit);
    Ok((filter(&arguments)?, Paging { limit, offset: arguments.count("offset")?.unwrap_or_default() }))
}
