//! The difference between what a writer gives for an object and what its source held.
//!
//! ```text
//! written   {"role":"assistant","content":null,"audio":{"transcript":"Hi"}}
//! source    {"role":"gpt","audio":{"transcript":"Hi","id":"a1"}}
//! residue   {"~":{"role":[guard,"gpt"]},".":{"audio":{"+":{"id":"a1"}}},"-":{"content":guard}}
//! ```
//!
//! So nothing is lost, whatever a vendor adds, and nothing is stored twice. After an edit a guard no
//! longer matches, and the edit wins.

use super::{Damaged, guard, order, spelling};
use crate::json::tree::{Arena, Keys, Member, Node, Pile, Style, Text, object, text};

/// Members that the writer does not give.
pub const ADDED: &str = "+";
/// Members that the source lacked.
const REMOVED: &str = "-";
/// Members that had another value.
pub const CHANGED: &str = "~";
/// Members that were only spelled otherwise, or were JSON text in place of a container.
pub const RESPELLED: &str = "^";
/// The difference inside a member that is an object.
pub const INSIDE: &str = ".";
/// That inside each item of a member that is a list of as many objects.
const EACH: &str = "*";

pub const KINDS: [&str; 6] = [ADDED, REMOVED, CHANGED, RESPELLED, INSIDE, EACH];

/// An object, which is empty if the two are equal.
#[inline]
pub fn difference<'a>(arena: &'a Arena, written: Node<'a>, source: Node<'a>) -> Node<'a> {
    match written == source {
        true => Node::EMPTY_OBJECT,
        false => of_unequal(arena, written, source),
    }
}

fn of_unequal<'a>(arena: &'a Arena, written: Node<'a>, source: Node<'a>) -> Node<'a> {
    let (ours, theirs) = (Keys::of(written.members()), Keys::of(source.members()));
    let mut found = KINDS.map(|kind| (kind, arena.pile::<Member<'a>>()));
    let mut note = |key, (kind, value): (&str, Node<'a>)| {
        let (_, members) = found
            .iter_mut()
            .find(|(name, _)| *name == kind)
            .expect("it is listed");
        members.push(Member { key, value });
    };
    for &Member { key, value } in source.members() {
        match ours.get(key) {
            Node::Absent => note(key, (ADDED, value)),
            ours if ours == value => {}
            ours => note(key, of_member(arena, ours, value)),
        }
    }
    for member in written.members() {
        if theirs.position(member.key).is_none() {
            note(member.key, (REMOVED, guard::of(arena, member.value).into()));
        }
    }
    arena
        .object(&found.map(|(kind, members)| Member::new(kind, Node::from(members).unless_empty())))
}

fn of_member<'a>(arena: &'a Arena, ours: Node<'a>, theirs: Node<'a>) -> (&'static str, Node<'a>) {
    let guarded = |value: Node<'a>| arena.list([guard::of(arena, ours).into(), value]);
    if ours.is_object() && theirs.is_object() {
        return (INSIDE, of_unequal(arena, ours, theirs));
    }
    if let (Some(ours), Some(theirs)) = (ours.objects(), theirs.objects())
        && ours.len() == theirs.len()
    {
        let each = ours
            .iter()
            .zip(theirs)
            .map(|(&a, &b)| difference(arena, a, b));
        return (EACH, guarded(arena.list(each)));
    }
    if let Some(recipe) = (ours.text().zip(theirs.text()))
        .and_then(|(ours, theirs)| spelling::between(arena, ours, theirs))
    {
        return (RESPELLED, guarded(recipe.into()));
    }
    let as_json = theirs
        .text()
        .filter(|_| !as_value(arena, ours).is_absent())
        .and_then(|text| {
            let value =
                Some(arena.parse_inside(text)).filter(|&value| value == as_value(arena, ours))?;
            let recipe = spelling::between(arena, arena.json_text(value, Style::COMPACT), text)?;
            Some(
                arena.list(
                    [guard::of(arena, value), recipe, order::of(arena, value)].map(Node::Text),
                ),
            )
        });
    as_json.map_or_else(|| (CHANGED, guarded(theirs)), |entry| (RESPELLED, entry))
}

/// The container that a value is, or that it is the JSON of. Absent for anything else.
fn as_value<'a>(arena: &'a Arena, value: Node<'a>) -> Node<'a> {
    match value {
        Node::Text(text) if text.body().starts_with(['{', '[']) => arena.parse_inside(text),
        Node::List(_) | Node::Object(_) => value,
        _ => Node::Absent,
    }
}

/// The source of `written`, as far as it has not been edited.
#[inline]
pub fn restored<'a>(
    arena: &'a Arena,
    written: Node<'a>,
    hints: Node<'a>,
) -> Result<Node<'a>, Damaged> {
    let is_residue =
        |member: &Member<'_>| matches!(member.key.body().as_bytes(), [..b'a'] | [b'~']);
    match written.is_object() && hints.members().iter().any(is_residue) {
        true => with_residue(arena, written, hints),
        false => Ok(written),
    }
}

fn with_residue<'a>(
    arena: &'a Arena,
    written: Node<'a>,
    residue: Node<'a>,
) -> Result<Node<'a>, Damaged> {
    let (keys, mut changes) = (Keys::of(written.members()), arena.pile());
    for kind in KINDS {
        let entries = residue.get(kind);
        if !entries.is_object() && !entries.is_absent() {
            return Err(Damaged);
        }
        for &Member { key, value } in entries.members() {
            let change = changed(arena, kind, keys.get(key), value)?;
            changes.extend(change.map(|value| Member { key, value }));
        }
    }
    Ok(arena.updated(written, &changes))
}

/// What one entry of a residue makes of a member, if it still applies.
fn changed<'a>(
    arena: &'a Arena,
    kind: &str,
    ours: Node<'a>,
    entry: Node<'a>,
) -> Result<Option<Node<'a>>, Damaged> {
    let (guard, value) = match (kind, entry) {
        (ADDED, _) => return Ok(ours.is_absent().then_some(entry)),
        (INSIDE, Node::Object(_)) if !ours.is_object() => return Ok(None),
        (INSIDE, Node::Object(_)) => return restored(arena, ours, entry).map(Some),
        (RESPELLED, Node::List(&[Node::Text(guard), Node::Text(recipe), Node::Text(order)])) => {
            let value =
                Some(as_value(arena, ours)).filter(|&value| guard::of(arena, value) == guard);
            let ordered = value.and_then(|value| order::applied(arena, order, value));
            // A guard does not see how numbers are spelled, which a store may have changed.
            let text = ordered.and_then(|value| {
                spelling::applied(arena, recipe, arena.json_text(value, Style::COMPACT))
            });
            return Ok(text
                .filter(|&text| Some(arena.parse_inside(text)) == ordered)
                .map(Node::Text));
        }
        (REMOVED, Node::Text(guard)) => (guard, Node::Absent),
        (CHANGED | RESPELLED | EACH, Node::List(&[Node::Text(guard), value])) => (guard, value),
        _ => return Err(Damaged),
    };
    if ours.is_absent() || guard::of(arena, ours) != guard {
        return Ok(None);
    }
    Ok(Some(match (kind, value) {
        (RESPELLED, Node::Text(recipe)) => {
            return Ok(ours
                .text()
                .and_then(|ours| spelling::applied(arena, recipe, ours))
                .map(Node::Text));
        }
        (EACH, Node::List(each)) if each.len() == ours.items().len() => {
            let mut items: Pile<'_, Node<'_>> = arena.pile();
            for (&item, &residue) in ours.items().iter().zip(each) {
                items.push(restored(arena, item, residue)?);
            }
            items.into()
        }
        (RESPELLED | EACH, _) => return Err(Damaged),
        _ => value,
    }))
}

/// A residue that only adds `members`.
pub fn adding<'a>(arena: &'a Arena, members: Node<'a>) -> Node<'a> {
    object!(arena, ADDED: members.unless_empty())
}

/// The names of the source's own fields that hold something, such as `image_url.detail`.
pub fn added_names<'a>(arena: &'a Arena, residue: Node<'a>) -> Pile<'a, Text<'a>> {
    let mut names = arena.pile();
    let filled = (residue.get(ADDED).members().iter()).filter(|member| !member.value.is_empty());
    names.extend(filled.map(|member| member.key));
    for Member { key, value } in residue.get(INSIDE).members() {
        let inner = added_names(arena, *value);
        names.extend(
            inner
                .iter()
                .take(8)
                .map(|name| text!(arena, "{key}.{name}")),
        );
    }
    names
}
