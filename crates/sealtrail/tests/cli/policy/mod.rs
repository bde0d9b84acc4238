//! The policy commands, through the real binary.

mod check;
mod recorded;

const REFUNDS: &str = r#"
[[rule]]
id = "large-refund"
tool = "mcp:shop/refund"
when = "args.eur >= 100"
decision = "ask"
reason = "Refunds from 100 euros need a second person."
"#;
