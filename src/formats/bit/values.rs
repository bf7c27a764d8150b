//! Values as Bit's reader demands them: closed enums, whole numbers, and its own spelling of times.

use crate::formats::time;
use crate::formats::transcript::At;
use crate::formats::writing::Writing;
use crate::json::tree::{Arena, Member, Node, Text, object, text};

pub const NO_TIME: &str = "0001-01-01T00:00:00+00:00";

pub const MESSAGE_STATUSES: &[&str] = &[
    "draft",
    "pending",
    "streaming",
    "complete",
    "cancelled",
    "failed",
];
pub const FEEDBACK: &[&str] = &["none", "positive", "negative"];
pub const APPROVALS: &[&str] = &["undecided", "approved", "rejected", "approvedAlways"];
pub const TOOL_STATUSES: &[&str] = &[
    "streaming",
    "pending",
    "awaitingApproval",
    "rejected",
    "running",
    "completed",
    "failed",
    "cancelled",
];
pub const RUN_STATUSES: &[&str] = &[
    "idle",
    "planning",
    "running",
    "waitingForInput",
    "completed",
    "failed",
    "cancelled",
];
pub const STEP_STATUSES: &[&str] = &[
    "pending",
    "running",
    "blocked",
    "completed",
    "failed",
    "skipped",
];
const ERROR_KINDS: &[&str] = &[
    "unknown",
    "network",
    "authentication",
    "authorization",
    "rateLimit",
    "contextLength",
    "contentFilter",
    "invalidRequest",
    "provider",
    "tool",
    "timeout",
    "cancelled",
];

/// An enum as Bit reads it: in any case, or by its number.
pub fn choice(value: Node<'_>, names: &[&'static str], default: &'static str) -> &'static str {
    let numbered = value
        .integer()
        .and_then(|number| names.get(usize::try_from(number).ok()?));
    let named = || {
        names
            .iter()
            .find(|name| name.eq_ignore_ascii_case(value.word()))
    };
    numbered.or_else(named).copied().unwrap_or(default)
}

/// An RFC 3339 time as Bit writes it: to a tenth of a microsecond, with an offset of at most 14 hours.
pub fn time<'a>(arena: &'a Arena, value: Node<'a>) -> Option<Text<'a>> {
    let given = time::parsed(value)?;
    let time = if given.offset().local_minus_utc().abs() <= 14 * 3600 {
        given
    } else {
        given.to_utc().fixed_offset()
    };
    let fraction = format!(".{:07}", time.timestamp_subsec_nanos() / 100);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    Some(text!(
        arena,
        "{}{fraction}{}",
        time.format("%Y-%m-%dT%H:%M:%S"),
        time.format("%:z")
    ))
}

/// The same, unless it is Bit's time zero.
pub fn known_time<'a>(arena: &'a Arena, value: Node<'a>) -> Option<Text<'a>> {
    time(arena, value).filter(|&time| time != NO_TIME)
}

/// An id or a name. Bit throws on a blank one.
pub fn name<'a>(value: impl Into<Node<'a>>, fallback: impl Into<Text<'a>>) -> Text<'a> {
    value.into().name().unwrap_or(fallback.into())
}

/// The strings among the items of a list.
pub fn texts<'a>(arena: &'a Arena, list: Node<'a>) -> Node<'a> {
    arena.list(
        list.items()
            .iter()
            .copied()
            .filter(|item| item.text().is_some()),
    )
}

pub fn int(value: Node<'_>) -> Option<i64> {
    value
        .integer()
        .filter(|&number| i32::try_from(number).is_ok())
}

pub fn usage<'a>(arena: &'a Arena, given: Node<'a>) -> Node<'a> {
    let count = |key| given.get(key).integer().map(|_| given.get(key));
    let is_decimal = matches!(given.get("cost"), Node::Number(cost) if cost.parse().is_ok_and(|cost: f64| cost.abs() < 1e28));
    object!(arena,
        "inputTokens": count("inputTokens"),
        "outputTokens": count("outputTokens"),
        "cachedInputTokens": count("cachedInputTokens"),
        "cacheWriteTokens": count("cacheWriteTokens"),
        "reasoningTokens": count("reasoningTokens"),
        "cost": is_decimal.then(|| given.get("cost")),
        "currency": given.get("currency").text(),
    )
}

/// An error, from an object with a `message` or from that text alone.
pub fn error<'a>(arena: &'a Arena, given: Node<'a>, kind: &'static str) -> Node<'a> {
    let Some(message) = given.text().or(given.get("message").text()) else {
        return Node::Absent;
    };
    object!(arena,
        "message": message,
        "code": given.get("code").text(),
        "detail": given.get("detail").text(),
        "kind": choice(given.get("kind"), ERROR_KINDS, kind),
        "isRetryable": given.get("isRetryable").is_true(),
        "retryAfter": given.get("retryAfter").text().filter(|span| is_span(span.body())),
    )
}

/// Whether it is `[-][d.]hh:mm:ss[.fffffff]`.
fn is_span(span: &str) -> bool {
    let is_digits = |digits: &str, least, most| {
        (least..=most).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_below = |digits: &str, limit| is_digits(digits, 2, 2) && digits < limit;
    let [start, minutes, end] = span
        .strip_prefix('-')
        .unwrap_or(span)
        .splitn(4, ':')
        .collect::<Vec<_>>()[..]
    else {
        return false;
    };
    let (days, hours) = start.split_once('.').unwrap_or(("0", start));
    let (seconds, fraction) = end.split_once('.').unwrap_or((end, "0000000"));
    is_digits(days, 1, 7)
        && is_below(hours, "24")
        && is_below(minutes, "60")
        && is_below(seconds, "60")
        && is_digits(fraction, 7, 7)
}

/// Whether Bit's reader takes a value. It stops at 64 levels, and a value lies up to eight down in its file.
pub fn is_shallow(value: Node<'_>) -> bool {
    fn within(value: Node<'_>, levels: usize) -> bool {
        let mut inner = value
            .items()
            .iter()
            .chain(value.members().iter().map(|member| &member.value));
        inner.all(|inner| levels > 1 && within(*inner, levels - 1))
    }
    within(value, 56)
}

/// Reports the members of an object that did not make it into the Bit object written for it.
pub fn report_dropped<'a>(
    cx: &mut Writing<'a>,
    at: At,
    steps: &str,
    given: Node<'a>,
    is_written: impl Fn(&str) -> bool,
) {
    for &Member { key, value } in given.members() {
        if !is_written(key.body()) && !matches!(value, Node::Null | Node::List([])) {
            cx.lose_field(at, steps, key, "this field");
        }
    }
}
