//! Times as metadata has them: RFC 3339, with an offset.

use crate::json::tree::{Arena, Node, Text, text};
use chrono::{DateTime, Datelike, FixedOffset, SecondsFormat, Timelike};

/// A time with an offset, in the years that Python and .NET can hold.
pub fn parsed(value: Node<'_>) -> Option<DateTime<FixedOffset>> {
    let time = DateTime::parse_from_rfc3339(value.word()).ok()?;
    let is_leap_second = time.nanosecond() >= 1_000_000_000;
    (is_held(time.year()) && is_held(time.to_utc().year()) && !is_leap_second).then_some(time)
}

fn is_held(year: i32) -> bool {
    (1..=9999).contains(&year)
}

/// Such a time as it is, or that of a count of seconds or milliseconds since 1970.
pub fn of<'a>(arena: &'a Arena, value: Node<'a>) -> Option<Text<'a>> {
    let Node::Number(literal) = value else {
        return parsed(value).and(value.text());
    };
    // Counted in the other unit, a time would lie before 1973 or after 5138.
    let micros = match literal.parse::<f64>().ok()? {
        seconds @ 1e8..1e11 => seconds * 1e6,
        millis @ 1e11..1e14 => millis * 1e3,
        _ => return None,
    };
    let time = DateTime::from_timestamp_micros(micros.round() as i64)?;
    Some(text!(
        arena,
        "{}",
        time.to_rfc3339_opts(SecondsFormat::AutoSi, false)
    ))
}
