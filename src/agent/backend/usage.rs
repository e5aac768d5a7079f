//! Arithmetic on what launches spend.

use crate::model::flow::{Cli, Prices};
use crate::model::item::Usage;

/// A figure stays unknown only if both are.
pub fn sum(a: Usage, b: Usage) -> Usage {
    Usage {
        input_tokens: tokens([a.input_tokens, b.input_tokens]),
        output_tokens: tokens([a.output_tokens, b.output_tokens]),
        cached_tokens: tokens([a.cached_tokens, b.cached_tokens]),
        cost_usd: a.cost_usd.into_iter().chain(b.cost_usd).reduce(|a, b| a + b),
        is_partial: a.is_partial || b.is_partial,
    }
}

pub fn tokens<const N: usize>(parts: [Option<u64>; N]) -> Option<u64> {
    parts.into_iter().flatten().reduce(u64::saturating_add)
}

/// Providers that count cached tokens among the input ones.
pub fn with_cache_inside(input: Option<u64>, output: Option<u64>, cached: Option<u64>) -> Usage {
    let input_tokens = input.map(|input| input.saturating_sub(cached.unwrap_or(0)));
    Usage { input_tokens, output_tokens: output, cached_tokens: cached, ..Usage::default() }
}

/// A launch's own share, where the CLI reports totals for the whole of a resumed conversation.
pub fn share(cli: Cli, reported: Usage, before: Usage) -> Usage {
    fn less<T: PartialOrd + std::ops::Sub<Output = T>>(total: Option<T>, before: Option<T>) -> Option<T> {
        match (total, before) {
            (Some(total), Some(before)) if total >= before => Some(total - before),
            (total, _) => total,
        }
    }
    match cli {
        Cli::Claude | Cli::Codex | Cli::Copilot => Usage {
            cost_usd: less(reported.cost_usd, before.cost_usd),
            input_tokens: less(reported.input_tokens, before.input_tokens),
            output_tokens: less(reported.output_tokens, before.output_tokens),
            cached_tokens: less(reported.cached_tokens, before.cached_tokens),
            ..reported
        },
        Cli::Gemini | Cli::Opencode => reported,
    }
}

/// With no count of tokens below that of `least`.
pub fn at_least(usage: Usage, least: Usage) -> Usage {
    Usage {
        input_tokens: usage.input_tokens.max(least.input_tokens),
        output_tokens: usage.output_tokens.max(least.output_tokens),
        cached_tokens: usage.cached_tokens.max(least.cached_tokens),
        ..usage
    }
}

/// Fills in a cost that the CLI did not give. Cached tokens without a price of their own count as input.
pub fn priced(usage: Usage, prices: Option<Prices>) -> Usage {
    let cost = |prices: Prices| {
        let part = |tokens: Option<u64>, price: f64| tokens.unwrap_or(0) as f64 * price / 1e6;
        usage.input_tokens.or(usage.output_tokens).map(|_| {
            part(usage.input_tokens, prices.input)
                + part(usage.output_tokens, prices.output)
                + part(usage.cached_tokens, prices.cached_input.unwrap_or(prices.input))
        })
    };
    Usage { cost_usd: usage.cost_usd.or_else(|| cost(prices?)), ..usage }
}
