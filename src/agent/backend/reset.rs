//! Finds when a usage limit ends, in the words of the CLI's own message.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, FixedOffset, Month, NaiveDate, NaiveTime, TimeDelta, Utc};
use regex::Regex;

use super::trouble::wording;

static EPOCH: LazyLock<Regex> = LazyLock::new(|| wording(r"\|([0-9]{10})\b"));
static DELAY: LazyLock<Regex> =
    LazyLock::new(|| wording(r"(?:resets?|again|retry) (?:in|after) ((?:[0-9.]+ ?[a-z]+[ ,]*(?:and )?)+)"));
static AMOUNT: LazyLock<Regex> = LazyLock::new(|| wording(r"([0-9.]+) ?(ms|[dhms])"));
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    wording(concat!(
        r"(?:resets?|again)(?: at| on)? ",
        r"(?:(?<month>[a-z]{3,9}) (?<day>[0-9]{1,2})(?:st|nd|rd|th)?,? (?:[0-9]{4},? )?(?:at )?)?",
        r"(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2}))?\s?(?<half>[ap]m)?(?<utc> \(?(?:Etc/)?UTC\b)?",
    ))
});

/// A CLI tells the time of day in the machine's own zone, which is that of `now`.
pub fn reset_time(message: &str, now: DateTime<FixedOffset>) -> Option<DateTime<Utc>> {
    if let Some(epoch) = EPOCH.captures(message) {
        return DateTime::from_timestamp(epoch[1].parse().ok()?, 0);
    }
    match DELAY.captures(message) {
        Some(delay) => now.to_utc().checked_add_signed(duration(&delay[1])?),
        None => on_the_clock(message, now),
    }
}

fn duration(text: &str) -> Option<TimeDelta> {
    let seconds = AMOUNT.captures_iter(text).filter_map(|amount| {
        let unit = match amount[2].to_ascii_lowercase().as_str() {
            "d" => 86_400.0,
            "h" => 3_600.0,
            "m" => 60.0,
            "s" => 1.0,
            _ => 0.001,
        };
        Some(amount[1].parse::<f64>().ok()? * unit)
    });
    TimeDelta::try_seconds(seconds.reduce(|sum, more| sum + more)?.ceil() as i64)
}

fn on_the_clock(message: &str, now: DateTime<FixedOffset>) -> Option<DateTime<Utc>> {
    let found = CLOCK.captures(message)?;
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse::<u32>().ok());
    let hour = match found.name("half") {
        Some(half) => number("hour")? % 12 + if half.as_str().eq_ignore_ascii_case("pm") { 12 } else { 0 },
        None => number("minute").and(number("hour"))?,
    };
    let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), 0)?;
    let now = if found.name("utc").is_some() { now.to_utc().fixed_offset() } else { now };
    let today = now.date_naive();
    let dates = match found.name("month") {
        Some(month) => {
            let month = month.as_str().parse::<Month>().ok()?.number_from_month();
            [0, 1].map(|later| NaiveDate::from_ymd_opt(today.year() + later, month, number("day")?))
        }
        None => [Some(today), today.succ_opt()],
    };
    // The message leaves out the seconds, so a time that has only just passed is not tomorrow's.
    let mut times =
        dates.into_iter().filter_map(|date| date?.and_time(time).and_local_timezone(*now.offset()).single());
    let next = times.find(|at| *at > now - TimeDelta::minutes(15))?;
    Some(next.max(now + TimeDelta::minutes(1)).to_utc())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_telling_the_time_is_read() {
        let now = DateTime::parse_from_rfc3339("2026-12-25T12:00:30+02:00").unwrap();
        for (message, expected) in [
            ("Claude AI usage limit reached|1798195090", "2026-12-25 10:38:10"),
            ("You're out of extra usage · resets 9pm", "2026-12-25 19:00:00"),
            ("limit · resets 10:38am (UTC)", "2026-12-25 10:38:00"),
            ("limit · resets 12am (Europe/Athens)", "2026-12-25 22:00:00"),
            ("limit · resets Jan 3 at 9am", "2027-01-03 07:00:00"),
            ("or try again at 10:35 AM.", "2026-12-26 08:35:00"),
            ("or try again at 12:00 PM.", "2026-12-25 10:01:30"),
            ("try again at Dec 28th, 2026 1:05 PM.", "2026-12-28 11:05:00"),
            ("Your limit will reset at 21:00", "2026-12-25 19:00:00"),
            ("try again in 1 day 2 hours and 5 minutes.", "2026-12-26 12:05:30"),
            ("Your quota will reset after 2h3m4s.", "2026-12-25 12:03:34"),
            ("Please retry in 34.5s.", "2026-12-25 10:01:05"),
        ] {
            assert_eq!(reset_time(message, now).unwrap().naive_utc().to_string(), expected, "{message}");
        }
        for message in ["try again later", "resets 5", "resets 99:99", "again in 99999999999999999999 days"] {
            assert_eq!(reset_time(message, now), None, "{message}");
        }
    }
}
