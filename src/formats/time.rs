//! Times as metadata has them: RFC 3339, with an offset.

use crate::json::tree::{Arena, Node, Text, text};
use crate::model::conventions::parsed_time;
use chrono::{DateTime, FixedOffset, SecondsFormat};

pub fn parsed(value: Node<'_>) -> Option<DateTime<FixedOffset>> {
    parsed_time(value.word())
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
