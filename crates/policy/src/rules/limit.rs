//! A rule's `limit`: how much its calls may add up to over a window.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::Subject;
use super::condition::{Expression, Failure};
use super::spec::LimitSpec;
use crate::Per;

pub(super) struct Limit {
    pub max: f64,
    pub per: Per,
    pub window: Duration,
    /// Without one, each call counts as 1.
    pub sum: Option<Expression>,
}

impl Limit {
    pub fn new(spec: &LimitSpec) -> Result<Self, String> {
        if !(spec.max.is_finite() && spec.max >= 0.0) {
            return Err(format!("`max` must be a number from 0 up, not `{}`", spec.max));
        }
        let window = window(&spec.window)
            .ok_or_else(|| format!("`{}` is not a window; write one like `90s`, `1h` or `7d`", spec.window))?;
        let sum = spec.sum.as_deref().map(Expression::parse).transpose()?;
        Ok(Self { max: spec.max, per: spec.per, window, sum })
    }

    pub fn amount(&self, subject: &Subject<'_>) -> Result<f64, Failure> {
        self.sum.as_ref().map_or(Ok(1.0), |sum| sum.amount(subject))
    }
}

fn window(text: &str) -> Option<Duration> {
    let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::try_from(length).ok().filter(|window| !window.is_zero())
}
