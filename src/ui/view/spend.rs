//! Sums of usage that remember what is not known.

use serde::Serialize;

use crate::model::item::Usage;
use crate::model::text;

/// A figure is `None` until some launch reports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Spend {
    /// Those that have ended.
    pub launches: u64,
    pub cost_usd: Option<f64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    /// Launches whose cost is missing from `cost_usd`, wholly or in part.
    pub without_cost: u64,
    pub without_tokens: u64,
}

impl Spend {
    pub fn add(&mut self, usage: &Usage) {
        self.absorb(&Self {
            launches: 1,
            cost_usd: usage.cost_usd,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cached_tokens: usage.cached_tokens,
            without_cost: u64::from(usage.is_partial || usage.cost_usd.is_none()),
            without_tokens: u64::from(
                usage.is_partial || usage.input_tokens.or(usage.output_tokens).is_none(),
            ),
        });
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        let sum = |total: Option<u64>, more: Option<u64>| {
            more.map(|more| more.saturating_add(total.unwrap_or(0))).or(total)
        };
        self.launches += other.launches;
        // Rounded to a billionth, so that ten dimes print as 1.0 in JSON.
        let cost = other.cost_usd.map(|cost| ((cost + self.cost_usd.unwrap_or(0.0)) * 1e9).round() / 1e9);
        self.cost_usd = cost.or(self.cost_usd);
        self.input_tokens = sum(self.input_tokens, other.input_tokens);
        self.output_tokens = sum(self.output_tokens, other.output_tokens);
        self.cached_tokens = sum(self.cached_tokens, other.cached_tokens);
        self.without_cost += other.without_cost;
        self.without_tokens += other.without_tokens;
    }

    /// Input and output, as token limits count them.
    pub fn tokens(&self) -> Option<u64> {
        let known = self.input_tokens.or(self.output_tokens).is_some();
        known.then(|| self.input_tokens.unwrap_or(0).saturating_add(self.output_tokens.unwrap_or(0)))
    }

    /// "$1.20", "at least $1.20" or "unknown".
    pub fn cost_text(&self) -> String {
        partial(self.cost_usd.or((self.launches == 0).then_some(0.0)).map(text::dollars), self.without_cost)
    }

    /// "12.3k", "at least 12.3k" or "unknown".
    pub fn tokens_text(&self) -> String {
        partial(self.tokens().or((self.launches == 0).then_some(0)).map(text::tokens), self.without_tokens)
    }
}

fn partial(known: Option<String>, missing: u64) -> String {
    match known {
        None => "unknown".into(),
        Some(known) if missing > 0 => format!("at least {known}"),
        Some(known) => known,
    }
}
