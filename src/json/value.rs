//! Reading JSON that is known to be respelled, where it lies.
//!
//! ```text
//! let document = Document::parse(br#"{"role": "user", "content": ["Hi", 2]}"#)?;
//! let message = document.root();
//! message.get("role")?.as_str()? == "user"
//! message.get("content")?.elements().map(Value::raw)       "Hi", then 2
//! ```
//!
//! Nothing here validates or allocates: a [`Value`] comes from a [`Document`] or a record, which have
//! been checked. To visit a whole tree use a [`Cursor`], which reads each byte once.

use super::number::{self, Number};
use super::{Str, closer_of, dedupe, respell, string};
use crate::error::Result;
use crate::memory::Allocated;

/// One whole value, respelled.
pub struct Document(pub(super) Vec<u8>);

impl Document {
    /// Checks the syntax of any JSON text. Repeated keys stay.
    pub fn parse(text: &[u8]) -> Result<Self> {
        respell::document(text)
    }

    /// `value` with the last of each repeated key in the place of the first, or `None` if it has none.
    pub fn without_repeats(value: Value<'_>) -> Allocated<Option<Self>> {
        dedupe::dedupe(value)
    }

    pub fn root(&self) -> Value<'_> {
        Value(&self.0)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A value, and whatever follows it. Its end is looked for only when it is needed.
#[derive(Clone, Copy)]
pub struct Value<'a>(&'a [u8]);

impl<'a> Value<'a> {
    /// The value that `text` begins with. The caller knows it to be respelled, or methods may panic.
    #[inline(always)]
    pub(crate) fn trusted(text: &'a [u8]) -> Self {
        Self(text)
    }

    #[inline(always)]
    pub fn of_type(self) -> Type {
        match self.0[0] {
            b'"' => Type::String,
            b'{' => Type::Object,
            b'[' => Type::Array,
            b't' | b'f' => Type::Bool,
            b'n' => Type::Null,
            _ => Type::Number,
        }
    }

    /// Its JSON.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        &self.0[..length(self.0)]
    }

    /// Its JSON and whatever follows it, which lets vector code read ahead.
    #[inline(always)]
    pub fn with_slack(self) -> &'a [u8] {
        self.0
    }

    /// Where it begins in a value that holds it.
    pub fn offset_in(self, outer: Self) -> usize {
        self.0.as_ptr().addr() - outer.0.as_ptr().addr()
    }

    #[inline]
    pub fn as_str(self) -> Option<Str<'a>> {
        (self.of_type() == Type::String).then(|| Str::trusted(self.raw()))
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.of_type() == Type::Bool).then_some(self.0[0] == b't')
    }

    pub fn as_number(self) -> Option<Number<'a>> {
        (self.of_type() == Type::Number).then(|| number::value(self.raw()))
    }

    /// The value of an object's `key`, which needs no escape. The first of a repeated key counts.
    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        let mut members = self.members();
        members.find_map(|member| (member.key == key).then_some(member.value))
    }

    /// None unless it is an object. A value is skipped only once the next member is asked for.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        self.children(Type::Object, |cursor| {
            let key = cursor.next_key()?;
            let value = cursor.peek();
            Some(Member { key, value })
        })
    }

    /// None unless it is an array.
    #[inline]
    pub fn elements(self) -> impl Iterator<Item = Self> {
        self.children(Type::Array, |cursor| {
            cursor.next_element().then(|| cursor.peek())
        })
    }

    #[inline(always)]
    fn children<T>(
        self,
        container: Type,
        next: impl Fn(&mut Cursor<'a>) -> Option<T>,
    ) -> impl Iterator<Item = T> {
        let mut inside = (self.of_type() == container).then(|| self.cursor());
        let mut is_at_value = false;
        std::iter::from_fn(move || {
            let cursor = inside.as_mut()?;
            if std::mem::replace(&mut is_at_value, true) {
                cursor.skip();
            }
            next(cursor).or_else(|| {
                inside = None;
                None
            })
        })
    }

    #[inline(always)]
    pub fn cursor(self) -> Cursor<'a> {
        Cursor(self.0)
    }
}

impl<'a> From<Str<'a>> for Value<'a> {
    fn from(string: Str<'a>) -> Self {
        Self(string.raw())
    }
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub key: Str<'a>,
    pub value: Value<'a>,
}

/// Moves forward through a value. At each value, either [`Cursor::skip`] it or read it to its end:
///
/// ```text
/// match cursor.peek().of_type() {
///     Type::Object => while let Some(key) = cursor.next_key() { visit(cursor) },
///     Type::Array => while cursor.next_element() { visit(cursor) },
///     _ => cursor.skip(),
/// }
/// ```
#[derive(Clone)]
pub struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn peek(&self) -> Value<'a> {
        Value(self.0)
    }

    /// Moves past the value, and returns its JSON.
    #[inline(always)]
    pub fn skip(&mut self) -> &'a [u8] {
        self.take(length(self.0))
    }

    /// Moves past a value or a key whose length the caller has found.
    #[inline(always)]
    pub(crate) fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(length);
        taken
    }

    /// Moves to the next value of an object, or else past its end.
    #[inline(always)]
    pub fn next_key(&mut self) -> Option<Str<'a>> {
        if !self.next_in(b'{') {
            return None;
        }
        let key = self.take(string::skip(self.0, 0));
        self.take(1);
        Some(Str::trusted(key))
    }

    /// Moves to the next element of an array, or else past its end.
    #[inline(always)]
    pub fn next_element(&mut self) -> bool {
        self.next_in(b'[')
    }

    /// Moves past the opener or the comma before an item, or else past the closer.
    #[inline(always)]
    pub(crate) fn next_in(&mut self, opener: u8) -> bool {
        match self.take(1)[0] {
            b',' => true,
            byte if byte != opener => false,
            _ if self.0[0] != closer_of(opener) => true,
            _ => {
                self.take(1);
                false
            }
        }
    }
}

/// The length of the value that `text` begins with.
#[inline(always)]
fn length(text: &[u8]) -> usize {
    match text[0] {
        b'"' => string::skip(text, 0),
        b'{' | b'[' => container_length(text),
        _ => {
            let ends = |byte: &u8| matches!(byte, b',' | b']' | b'}');
            text.iter().position(ends).unwrap_or(text.len())
        }
    }
}

fn container_length(text: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0);
    loop {
        match text[at] {
            b'"' => {
                at = string::skip(text, at);
                continue;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] = br#" {"a": {}, "b" : [[], "]\u0041", -1.50, {"}": null}], "c": true} "#;

    #[test]
    fn values_are_found_and_typed() {
        let document = Document::parse(TEXT).unwrap();
        let root = document.root();
        let keys: Vec<_> = root.members().map(|member| member.key.body()).collect();
        assert_eq!(keys, [b"a", b"b", b"c"]);
        let items: Vec<_> = root.get("b").unwrap().elements().collect();
        let raw: Vec<_> = items.iter().map(|item| item.raw()).collect();
        assert_eq!(raw, [&b"[]"[..], b"\"]A\"", b"-1.50", b"{\"}\":null}"]);
        assert!(items[1].as_str().unwrap() == "]A");
        assert_eq!(items[2].as_number(), Some(Number::Float(-1.5)));
        assert_eq!(items[3].get("}").unwrap().of_type(), Type::Null);
        assert_eq!(root.get("c").unwrap().as_bool(), Some(true));
    }

    #[test]
    fn a_value_of_another_type_has_nothing() {
        let document = Document::parse(TEXT).unwrap();
        let (root, list) = (document.root(), document.root().get("b").unwrap());
        assert_eq!(root.elements().count() + list.members().count(), 0);
        assert!(root.get("z").is_none() && list.get("a").is_none());
        assert!(root.as_str().is_none() && root.as_bool().is_none() && root.as_number().is_none());
        let mut members = root.members();
        assert_eq!(members.by_ref().count(), 3);
        assert!(members.next().is_none());
    }
}
