//! A child process that serves until it is dropped.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub struct Listening {
    pub child: Child,
    /// Its first line: `{"url": …}`.
    pub ready: Value,
}

impl Listening {
    /// `None` if it ended without getting ready.
    pub fn start(command: &mut Command) -> Option<Self> {
        let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().expect("the program starts");
        let mut listening = Self { child, ready: Value::Null };
        let mut line = String::new();
        BufReader::new(listening.child.stdout.as_mut()?).read_line(&mut line).ok()?;
        listening.ready = serde_json::from_str(&line).ok()?;
        Some(listening)
    }

    pub fn url(&self) -> &str {
        self.ready["url"].as_str().expect("a listener prints its url")
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
