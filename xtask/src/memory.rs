//! What a process holds, as Linux reports it.

use anyhow::{Context, Result};

/// `field` is a line of `/proc/PID/status`, such as `VmRSS`.
pub fn mebibytes(pid: impl std::fmt::Display, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let size = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(size.with_context(|| format!("no {field} in /proc"))?.parse::<f64>()? / 1024.0)
}
