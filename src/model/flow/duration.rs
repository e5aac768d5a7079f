//! Durations as people write them.

use std::time::Duration;

/// Far beyond any run, and small enough that adding it to the clock cannot overflow.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// Reads `90s`, `30m`, `8h` or `1h 30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // In humantime a capital M is a month, which nobody means here.
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(length) if length.is_zero() => Err("a duration must be more than zero".into()),
        Ok(length) if length > LONGEST => Err(format!("`{text}` is longer than ten years")),
        Ok(length) => Ok(length),
        Err(_) => Err(format!("`{text}` is not a duration such as 90s, 30m or 8h")),
    }
}
