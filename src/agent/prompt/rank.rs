//! The `rank` helper, since a model's arithmetic is not to be relied on.

use handlebars::handlebars_helper;
use serde_json::Value;

handlebars_helper!(rank: |list: Json, **weights| {
    ranked(list, &weights.into_iter().filter_map(|(field, weight)| Some((field, weight.as_f64()?))).collect::<Vec<_>>())
});

/// The entries, each with the weighted sum of its fields as `score`, best first. Ties keep their order.
fn ranked(list: &Value, weights: &[(&str, f64)]) -> Vec<Value> {
    let score = |entry: &Value| {
        let sum: f64 =
            weights.iter().map(|(field, weight)| entry[field].as_f64().unwrap_or(0.0) * weight).sum();
        (sum * 100.0).round() / 100.0
    };
    let mut entries: Vec<Value> =
        list.as_array().into_iter().flatten().filter(|entry| entry.is_object()).cloned().collect();
    entries.sort_by(|one, other| score(other).total_cmp(&score(one)));
    entries.iter_mut().for_each(|entry| entry["score"] = score(entry).into());
    entries
}
