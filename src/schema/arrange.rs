//! Rewrites a respelled record in wire order, without its unset fields. It judges nothing: what it
//! does not recognise it copies, for the validator to refuse.

use super::table::MAX_FIELDS;
use super::{Kind, Rule, Shape, base64};
use crate::json::walk;

/// Appends the record at `at` to `out`.
pub fn record(shape: Shape, text: &[u8], at: usize, out: &mut Vec<u8>) {
    let Some(kind) = kind_of(shape, text, at) else {
        return out.extend_from_slice(walk::value(text, at));
    };
    let open = out.len();
    let mut values = [None; MAX_FIELDS];
    let mut members = walk::members(text, at).peekable();
    while let Some(member) = members.next() {
        let end = match members.peek() {
            Some(next) => next.start - 1,
            None => walk::skip(text, member.at),
        };
        match kind.position(member.key) {
            Some(position) => values[position] = Some(&text[member.at..end]),
            None => {
                out.push(b',');
                out.extend_from_slice(&text[member.start..end]);
            }
        }
    }
    for (field, found) in kind.fields().iter().zip(values) {
        if let Some(found) = found.filter(|found| !field.rule.is_unset(found)) {
            out.extend_from_slice(field.prefix.as_bytes());
            value(field.rule, found, out);
        }
    }
    match out.get_mut(open) {
        Some(first_comma) => *first_comma = b'{',
        None => out.push(b'{'),
    }
    out.push(b'}');
}

/// `None` for what must stay as it is: an unknown part, or a value that is no record.
fn kind_of(shape: Shape, text: &[u8], at: usize) -> Option<Kind> {
    if text[at] != b'{' {
        return None;
    }
    let tag = |key| walk::last_member(text, at, key).map(|at| &text[at..]);
    match shape {
        Shape::Conversation => Some(Kind::Conversation),
        Shape::Message => Some(Kind::ConversationMessage),
        Shape::Part => Some(Kind::of_part(tag("type")?)).filter(|&kind| kind != Kind::UnknownPart),
        Shape::Data => Kind::of_data(tag("kind")?),
    }
}

fn value(rule: Rule, value: &[u8], out: &mut Vec<u8>) {
    match (rule, value) {
        (Rule::MessageStatus, b"\"pendingApproval\"") => {
            out.extend_from_slice(b"\"pending_approval\"");
        }
        (Rule::Base64, [b'"', ..]) => base64::respell(value, out),
        (Rule::OptionalData | Rule::InlineData, _) => record(Shape::Data, value, 0, out),
        (Rule::Parts, [b'[', b'{', ..]) => {
            for part in walk::elements(value, 0) {
                out.push(value[part - 1]);
                record(Shape::Part, value, part, out);
            }
            out.push(b']');
        }
        _ => out.extend_from_slice(value),
    }
}
