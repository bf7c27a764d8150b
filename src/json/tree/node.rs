//! A value of a tree: reading it, comparing it, and making changed copies.

use super::{Arena, Map, Pile, Text};
use crate::json::number;

#[derive(Clone, Copy, Debug, Default)]
pub enum Node<'a> {
    /// What a missing member is. No container holds it.
    #[default]
    Absent,
    Null,
    Bool(bool),
    /// Its literal, which may be one of Python's `NaN`, `Infinity` and `-Infinity`.
    Number(&'a str),
    Text(Text<'a>),
    List(&'a [Node<'a>]),
    /// No key is repeated.
    Object(&'a [Member<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub key: Text<'a>,
    pub value: Node<'a>,
}

impl<'a> Member<'a> {
    #[inline(always)]
    pub fn new(key: impl Into<Text<'a>>, value: impl Into<Node<'a>>) -> Self {
        Self {
            key: key.into(),
            value: value.into(),
        }
    }
}

impl<'a> Node<'a> {
    pub const EMPTY_OBJECT: Self = Self::Object(&[]);

    /// The value of an object's `key`, which needs no escape.
    #[inline(always)]
    pub fn get(self, key: &str) -> Self {
        let member = self.members().iter().find(|member| member.key == key);
        member.map_or(Self::Absent, |member| member.value)
    }

    /// Whether the member is there, and is not null.
    #[inline(always)]
    pub fn has(self, key: &str) -> bool {
        !self.get(key).is_nothing()
    }

    /// None unless it is an object.
    #[inline(always)]
    pub fn members(self) -> &'a [Member<'a>] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    /// None unless it is a list.
    #[inline(always)]
    pub fn items(self) -> &'a [Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub fn first(self) -> Self {
        self.items().first().copied().unwrap_or_default()
    }

    /// The items of a list that holds only objects.
    pub fn objects(self) -> Option<&'a [Self]> {
        match self {
            Self::List(items) if items.iter().all(|item| item.is_object()) => Some(items),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn text(self) -> Option<Text<'a>> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Its text, unless that is empty.
    #[inline(always)]
    pub fn filled(self) -> Option<Text<'a>> {
        self.text().filter(|text| !text.is_empty())
    }

    /// Its text, unless that is blank, as no id or name may be.
    #[inline]
    pub fn name(self) -> Option<Text<'a>> {
        self.text().filter(|text| !text.is_blank())
    }

    /// A text to match with words that need no escape. Empty for any other value.
    #[inline(always)]
    pub fn word(self) -> &'a str {
        self.text().map_or("", Text::body)
    }

    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Number(literal) => literal.parse().ok(),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn is_true(self) -> bool {
        matches!(self, Self::Bool(true))
    }

    #[inline(always)]
    pub fn is_object(self) -> bool {
        matches!(self, Self::Object(_))
    }

    #[inline(always)]
    pub fn is_absent(self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Whether it is absent or null.
    #[inline(always)]
    pub fn is_nothing(self) -> bool {
        matches!(self, Self::Absent | Self::Null)
    }

    /// Whether it is nothing, or an empty text or container.
    pub fn is_empty(self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            _ => matches!(
                self,
                Self::Absent | Self::Null | Self::List([]) | Self::Object([])
            ),
        }
    }

    /// This, or `other` in place of nothing.
    #[inline(always)]
    pub fn or(self, other: impl Into<Self>) -> Self {
        if self.is_nothing() {
            other.into()
        } else {
            self
        }
    }

    pub fn unless_empty(self) -> Self {
        if self.is_empty() { Self::Absent } else { self }
    }

    /// Whether `test` holds for this value, for one inside it, or for a key.
    pub fn any(self, test: &impl Fn(Self) -> bool) -> bool {
        let in_member = |member: &Member<'a>| test(member.key.into()) || member.value.any(test);
        test(self)
            || self.items().iter().any(|item| item.any(test))
            || self.members().iter().any(in_member)
    }

    pub fn has_surrogate(self) -> bool {
        self.any(&|inner| inner.text().is_some_and(Text::has_surrogate))
    }

    /// Whether a number in it has more digits than a 64-bit float keeps.
    pub fn has_long_number(self) -> bool {
        self.any(
            &|inner| matches!(inner, Self::Number(literal) if !number::survives_float(literal)),
        )
    }

    /// Whether the two are one value in memory, which is quick to tell.
    #[inline(always)]
    pub fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => std::ptr::eq(a.body(), b.body()),
            (Self::List(a), Self::List(b)) => std::ptr::eq(a, b),
            (Self::Object(a), Self::Object(b)) => std::ptr::eq(a, b),
            _ => false,
        }
    }
}

/// The order of keys does not count, and the spelling of numbers does.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            _ if self.is(*other) => true,
            (Self::Absent, Self::Absent) | (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Object(a), Self::Object(b)) if a.len() == b.len() => {
                let keys = Keys::of(b);
                a.iter().all(|member| keys.get(member.key) == member.value)
            }
            _ => false,
        }
    }
}

macro_rules! conversions {
    ($($source:ty => $convert:expr,)*) => {$(
        impl<'a> From<$source> for Node<'a> {
            #[inline(always)]
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    bool => Node::Bool,
    Text<'a> => Node::Text,
    &'static str => |word| Node::Text(Text::plain(word)),
    &'a [Node<'a>] => Node::List,
    Pile<'a, Node<'a>> => |items| Node::List(Pile::finish(items)),
    Pile<'a, Member<'a>> => |members| Node::Object(Pile::finish(members)),
}

impl<'a, T: Into<Node<'a>>> From<Option<T>> for Node<'a> {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, T::into)
    }
}

/// Finds many keys in an object, however wide it is.
pub struct Keys<'m, 'a> {
    members: &'m [Member<'a>],
    positions: Option<Map<Text<'a>, usize>>,
}

impl<'m, 'a> Keys<'m, 'a> {
    /// The most members that are quicker to search than to hash.
    pub(super) const FEW: usize = 24;

    #[inline]
    pub fn of(members: &'m [Member<'a>]) -> Self {
        let positions = (members.len() > Self::FEW).then(|| {
            let mut positions = Map::default();
            for (position, member) in members.iter().enumerate() {
                positions.entry(member.key, || position);
            }
            positions
        });
        Self { members, positions }
    }

    /// The first member with this key.
    #[inline]
    pub fn position(&self, key: Text<'a>) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(&key).copied(),
            None => self.members.iter().position(|member| member.key == key),
        }
    }

    #[inline]
    pub fn get(&self, key: Text<'a>) -> Node<'a> {
        self.position(key).map(|at| self.members[at].value).into()
    }
}

impl Arena {
    /// An object of those `members` that are not absent. Their keys differ.
    #[inline]
    pub fn object<'a>(&'a self, members: &[Member<'a>]) -> Node<'a> {
        let mut kept = self.pile_for(members.len());
        for member in members.iter().filter(|member| !member.value.is_absent()) {
            kept.push(*member);
        }
        kept.into()
    }

    pub fn list<'a>(&'a self, items: impl IntoIterator<Item = Node<'a>>) -> Node<'a> {
        Node::List(self.collect(items))
    }

    pub fn number(&self, number: i64) -> Node<'_> {
        Node::Number(self.written(|out| out.integer(number)))
    }

    /// `object` with this member set, or without it if the value is absent.
    pub fn with<'a>(
        &'a self,
        object: Node<'a>,
        key: &'static str,
        value: impl Into<Node<'a>>,
    ) -> Node<'a> {
        self.updated(object, &[Member::new(key, value)])
    }

    /// `object` with each of `changes` made, as [`Arena::with`] makes one.
    pub fn updated<'a>(&'a self, object: Node<'a>, changes: &[Member<'a>]) -> Node<'a> {
        let (old, new) = (Keys::of(object.members()), Keys::of(changes));
        let changed =
            |member: &Member<'a>| new.position(member.key).map_or(*member, |at| changes[at]);
        let added = (changes.iter()).filter(|member| old.position(member.key).is_none());
        let all = object.members().iter().map(changed).chain(added.copied());
        let mut kept = self.pile_for(object.members().len() + changes.len());
        kept.extend(all.filter(|member| !member.value.is_absent()));
        kept.into()
    }

    /// `object` with only the members that `keeps` accepts.
    pub fn filtered<'a>(
        &'a self,
        object: Node<'a>,
        keeps: impl Fn(&Member<'a>) -> bool,
    ) -> Node<'a> {
        Node::Object(self.collect(object.members().iter().copied().filter(keeps)))
    }

    /// A container with each value changed. A member that becomes absent is left out, and such an item
    /// is null. If nothing changes it is the same container.
    pub fn mapped<'a>(
        &'a self,
        container: Node<'a>,
        mut change: impl FnMut(&'a str, Node<'a>) -> Node<'a>,
    ) -> Node<'a> {
        let is_same = |old: Node<'a>, new: Node<'a>| match old {
            Node::Text(_) | Node::List(_) | Node::Object(_) => old.is(new),
            _ => old == new,
        };
        let (mut items, mut members) = (None, None);
        for (at, &old) in container.items().iter().enumerate() {
            let new = change("", old).or(Node::Null);
            if items.is_some() || !is_same(old, new) {
                let start = || self.started(container.items(), at);
                items.get_or_insert_with(start).push(new);
            }
        }
        for (at, &Member { key, value: old }) in container.members().iter().enumerate() {
            let value = change(key.body(), old);
            if members.is_some() || !is_same(old, value) {
                let start = || self.started(container.members(), at);
                let member = (!value.is_absent()).then_some(Member { key, value });
                members.get_or_insert_with(start).extend(member);
            }
        }
        Node::from(items).or(members).or(container)
    }

    fn started<T: Copy>(&self, all: &[T], length: usize) -> Pile<'_, T> {
        let mut pile = self.pile_for(all.len());
        pile.extend(all[..length].iter().copied());
        pile
    }

    /// `node` with U+FFFD for each lone surrogate.
    pub fn without_surrogates<'a>(&'a self, node: Node<'a>) -> Node<'a> {
        let mended = |text: Text<'a>| self.text(text.lossy(self));
        match self.mapped(node, |_, inner| self.without_surrogates(inner)) {
            Node::Text(text) if text.has_surrogate() => mended(text).into(),
            Node::Object(members) if members.iter().any(|member| member.key.has_surrogate()) => {
                let mut renamed = self.pile();
                renamed.extend((members.iter()).map(|m| Member::new(mended(m.key), m.value)));
                Node::Object(self.without_repeats(&renamed))
            }
            other => other,
        }
    }

    /// The members, with the last value of a repeated key in the place of the first.
    #[inline]
    pub(super) fn without_repeats<'a>(&'a self, members: &[Member<'a>]) -> &'a [Member<'a>] {
        let keys = Keys::of(members);
        let first_of = |at: usize| keys.position(members[at].key).unwrap_or(at);
        let repeats = |at: usize| match members.len() {
            ..=Keys::FEW => members[..at].iter().any(|m| m.key == members[at].key),
            _ => first_of(at) != at,
        };
        if !(1..members.len()).any(repeats) {
            return self.copy(members);
        }
        let mut all = self.started(members, members.len());
        for at in (0..members.len()).filter(|&at| repeats(at)) {
            all[first_of(at)].value = std::mem::take(&mut all[at].value);
        }
        self.object(&all).members()
    }
}
