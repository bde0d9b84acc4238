//! Token counts. In a record, `input_tokens` leaves out the cached ones, so that the kinds add up.

use sealtrail_evidence::event::Usage;
use serde::Deserialize;

/// The names of every API. A count that does not fit is nonsense, and makes its event unreadable.
#[derive(Deserialize)]
pub struct Counts {
    prompt_tokens: Option<u32>,
    prompt_tokens_details: Option<Details>,
    completion_tokens: Option<u32>,
    completion_tokens_details: Option<Details>,
    input_tokens: Option<u32>,
    input_tokens_details: Option<Details>,
    output_tokens: Option<u32>,
    output_tokens_details: Option<Details>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Details {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
    reasoning_tokens: Option<u32>,
    thinking_tokens: Option<u32>,
}

impl Counts {
    /// OpenAI counts cached tokens within the input. Some servers send zeros until they know.
    pub fn of_openai(self) -> Option<Usage> {
        let input = self.prompt_tokens.or(self.input_tokens).unwrap_or_default();
        let output = self.completion_tokens.or(self.output_tokens).unwrap_or_default();
        let cache = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let uncached =
            [cache.cached_tokens, cache.cache_write_tokens].into_iter().flatten().fold(input, u32::saturating_sub);
        (input > 0 || output > 0).then(|| Usage {
            input_tokens: uncached.into(),
            output_tokens: output.into(),
            cache_read_tokens: cache.cached_tokens.map(u64::from),
            cache_write_tokens: cache.cache_write_tokens.map(u64::from),
            reasoning_tokens: self.reasoning(),
        })
    }

    /// Anthropic's counts are totals so far, and each event may leave some out.
    pub fn of_anthropic(self, earlier: Option<Usage>) -> Option<Usage> {
        let known = earlier.unwrap_or_default();
        let usage = Usage {
            input_tokens: self.input_tokens.map_or(known.input_tokens, u64::from),
            output_tokens: self.output_tokens.map_or(known.output_tokens, u64::from),
            cache_read_tokens: self.cache_read_input_tokens.map(u64::from).or(known.cache_read_tokens),
            cache_write_tokens: self.cache_creation_input_tokens.map(u64::from).or(known.cache_write_tokens),
            reasoning_tokens: self.reasoning().or(known.reasoning_tokens),
        };
        let counts = [Some(usage.input_tokens), Some(usage.output_tokens), usage.cache_read_tokens];
        counts.into_iter().flatten().any(|count| count > 0).then_some(usage)
    }

    fn reasoning(&self) -> Option<u64> {
        let details = self.completion_tokens_details.or(self.output_tokens_details)?;
        details.reasoning_tokens.or(details.thinking_tokens).map(u64::from)
    }
}
