//! Settings that the user gives a CLI in a variable which ralph sets too.

use serde_json::Value;

use crate::agent::backend::OPENCODE_CONFIG;

/// Adds what the user has exported to the value in `env`, where ours wins.
pub fn keep_users_settings(env: &mut [(String, String)]) {
    for (name, ours) in env.iter_mut().filter(|(name, _)| name == OPENCODE_CONFIG) {
        if let Some(both) = std::env::var(name).ok().and_then(|theirs| merged(&theirs, ours)) {
            *ours = both;
        }
    }
}

fn merged(theirs: &str, ours: &str) -> Option<String> {
    let mut both: Value = jsonc_parser::parse_to_serde_value(theirs, &Default::default()).ok()?;
    merge(&mut both, serde_json::from_str(ours).ok()?);
    Some(both.to_string())
}

fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (key, value) in from {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (into, from) => *into = from,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_settings_stay_beside_ours() {
        let both = merged(r#"{"mcp": {"a": 1}, /* theirs */ "model": "m"}"#, r#"{"mcp": {"b": 2}}"#);
        assert_eq!(both.unwrap(), r#"{"mcp":{"a":1,"b":2},"model":"m"}"#);
    }
}
