//! The order of keys in JSON that a source held as text.
//!
//! ```text
//! [{"role":"user","content":"Hi"},{"a":1}]      1 0 0
//! ```
//!
//! For each object in turn, it gives each member's place among the sorted keys.

use crate::json::tree::{Arena, Member, Node, Pile, Text};

fn sorted<'a>(arena: &'a Arena, members: &[Member<'a>]) -> &'a [Member<'a>] {
    let mut sorted = arena.pile_for(members.len());
    sorted.extend(members.iter().copied());
    sorted.sort_unstable_by_key(|member| member.key.body());
    sorted.finish()
}

pub fn of<'a>(arena: &'a Arena, value: Node<'a>) -> Text<'a> {
    fn add<'a>(arena: &'a Arena, value: Node<'a>, places: &mut Pile<'a, usize>) {
        let sorted = sorted(arena, value.members());
        for member in value.members() {
            places.push(sorted.partition_point(|other| other.key.body() < member.key.body()));
            add(arena, member.value, places);
        }
        value
            .items()
            .iter()
            .for_each(|&item| add(arena, item, places));
    }
    let mut places = arena.pile();
    add(arena, value, &mut places);
    Text::trusted(arena.written(|out| {
        places
            .iter()
            .try_for_each(|&place| out.integer(place as i64).and_then(|()| out.byte(b' ')))
    }))
}

/// `None` if the order is not one for this value.
pub fn applied<'a>(arena: &'a Arena, order: Text<'a>, value: Node<'a>) -> Option<Node<'a>> {
    fn ordered<'a>(
        arena: &'a Arena,
        value: Node<'a>,
        places: &mut std::str::SplitWhitespace<'_>,
    ) -> Option<Node<'a>> {
        let (mut left, mut members, mut items) = (arena.pile(), arena.pile(), arena.pile());
        left.extend(sorted(arena, value.members()).iter().copied().map(Some));
        for _ in value.members() {
            let Member { key, value } = left
                .get_mut(places.next()?.parse::<usize>().ok()?)?
                .take()?;
            members.push(Member::new(key, ordered(arena, value, places)?));
        }
        for &item in value.items() {
            items.push(ordered(arena, item, places)?);
        }
        Some(match value {
            Node::Object(_) => members.into(),
            Node::List(_) => items.into(),
            scalar => scalar,
        })
    }
    ordered(arena, value, &mut order.body().split_whitespace())
}
