//! The `rank` helper, since a model's arithmetic is not to be relied on.

use handlebars::handlebars_helper;
use serde_json::Value;

handlebars_helper!(rank: |list: Json, **weights| {
    ranked(list, &weights.into_iter().filter_map(|(field, weight)| Some((field, weight.as_f64()?))).collect::<Vec<_>>())
});

/// The entries, each with the weighted sum of its fields as `score`, best first. Ties keep their order.
/// The weight of a field that an entry lacks is shared among its others.
fn ranked(list: &Value, weights: &[(&str, f64)]) -> Vec<Value> {
    let all_weight: f64 = weights.iter().map(|(_, weight)| weight.abs()).sum();
    let score = |entry: &Value| {
        let given = || weights.iter().filter_map(|(field, weight)| Some((entry[field].as_f64()?, weight)));
        let sum: f64 = given().map(|(value, weight)| value * weight).sum();
        let given_weight: f64 = given().map(|(_, weight)| weight.abs()).sum();
        if given_weight == 0.0 { 0.0 } else { (sum * all_weight / given_weight * 100.0).round() / 100.0 }
    };
    let mut entries: Vec<Value> =
        list.as_array().into_iter().flatten().filter(|entry| entry.is_object()).cloned().collect();
    entries.sort_by(|one, other| score(other).total_cmp(&score(one)));
    entries.iter_mut().for_each(|entry| entry["score"] = score(entry).into());
    entries
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_score_is_left_out() {
        let ideas = json!([{}, {"a": 4, "b": 4, "c": 4}, {"a": 4, "b": 5}]);
        let ranking = ranked(&ideas, &[("a", 0.3), ("b", 0.4), ("c", 0.3)]);
        assert_eq!(
            Vec::from_iter(ranking.iter().filter_map(|idea| idea["score"].as_f64())),
            [4.57, 4.0, 0.0]
        );
    }
}
