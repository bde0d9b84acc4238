//! What an exchange cost, by the user's own table.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use globset::{Glob, GlobMatcher};
use sealtrail_evidence::event::Usage;
use serde::Deserialize;

use super::SetupError;

/// US dollars for a million tokens. Cached tokens with no price of their own cost what input does.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

/// Exact names first, then patterns from the longest.
pub struct Prices(Vec<(GlobMatcher, Price)>);

impl Prices {
    pub fn new(table: BTreeMap<String, Price>) -> Result<Self, SetupError> {
        let mut rows: Vec<_> = table.into_iter().collect();
        rows.sort_by_key(|(model, _)| (model.contains('*'), Reverse(model.len())));
        let compile = |(model, price): (String, Price)| {
            let mut rates =
                [Some(price.input), price.output, price.cache_read, price.cache_write].into_iter().flatten();
            let pattern = match rates.all(|rate| (0.0..1e9).contains(&rate)) {
                true => Glob::new(&only_stars(&model)).map_err(|error| error.kind().to_string()),
                false => Err("it takes dollars for a million tokens, from 0 up".to_owned()),
            };
            pattern
                .map(|pattern| (pattern.compile_matcher(), price))
                .map_err(|cause| SetupError::Price { model, cause })
        };
        rows.into_iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// `None` unless every token has a price.
    pub fn cost(&self, model: &str, usage: Usage) -> Option<f64> {
        let (_, price) = self.0.iter().find(|(pattern, _)| pattern.is_match(model))?;
        let parts = [
            (usage.input_tokens, price.input),
            (usage.output_tokens, price.output.or((usage.output_tokens == 0).then_some(0.0))?),
            (usage.cache_read_tokens.unwrap_or_default(), price.cache_read.unwrap_or(price.input)),
            (usage.cache_write_tokens.unwrap_or_default(), price.cache_write.unwrap_or(price.input)),
        ];
        Some(parts.into_iter().map(|(tokens, rate)| tokens as f64 * rate).sum::<f64>() / 1e6)
    }
}

/// Names such as `model[1m]` hold what a glob would take for its own syntax.
fn only_stars(pattern: &str) -> String {
    pattern.split('*').map(globset::escape).collect::<Vec<_>>().join("*")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_name_prices_each_kind_of_token() {
        let table = r#"{"m*": {"input": 1, "output": 1}, "m-big*": {"input": 2, "output": 8, "cache_read": 0.5},
            "m-big": {"input": 3}, "x[1m]": {"input": 4}}"#;
        let prices = Prices::new(serde_json::from_str(table).unwrap()).unwrap();
        let cached = Usage { cache_read_tokens: Some(400), cache_write_tokens: Some(50), ..Usage::default() };
        let usage = Usage { input_tokens: 100, output_tokens: 10, ..cached };
        assert_eq!(prices.cost("m-big-2027", usage), Some(0.00058));
        assert_eq!(prices.cost("m-big", cached), Some(0.00135));
        assert_eq!(prices.cost("m-big", usage), None);
        assert_eq!(prices.cost("x[1m]", cached), Some(0.0018));
        assert_eq!(prices.cost("other", usage), None);
    }
}
