//! Reading the fields of one canonical record.

use crate::json::{Str, Value, compare};
use crate::memory::{self, Allocated};
use crate::schema::{Field, Kind, base64};

/// The canonical JSON of a valid record.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    kind: Kind,
    json: &'a [u8],
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn new(kind: Kind, json: &'a [u8]) -> Self {
        Self { kind, json }
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        self.kind
    }

    #[inline(always)]
    pub fn json(self) -> &'a [u8] {
        self.json
    }

    /// The whole record.
    #[inline(always)]
    pub fn value(self) -> Value<'a> {
        Value::trusted(self.json)
    }

    /// A field's value, if it is set.
    #[inline]
    pub fn get(self, field: &Field) -> Option<Value<'a>> {
        // Nothing follows a message's parts, so a search for something else need not cross them.
        let is_last = |key: Str<'_>| self.kind == Kind::ConversationMessage && key == "parts";
        let member = (self.value().members()).find(|m| m.key == field.key || is_last(m.key))?;
        (member.key == field.key).then_some(member.value)
    }

    /// The value of the field with this wire name, if this kind has one and it is set.
    pub fn get_by_key(self, key: &str) -> Option<Value<'a>> {
        self.get(&self.kind.fields()[self.kind.position(key.as_bytes())?])
    }

    /// The same for a string.
    pub fn string(self, key: &str) -> Option<Str<'a>> {
        self.get_by_key(key)?.as_str()
    }

    /// The extension fields, as members without braces. An unknown part has none.
    pub fn extension_members(self) -> &'a [u8] {
        let first = &self.kind.fields()[0];
        let value = self.get(first).filter(|_| self.kind != Kind::UnknownPart);
        let end = value.map(|value| value.offset_in(self.value()) - first.prefix.len());
        end.and_then(|end| self.json.get(1..end))
            .unwrap_or_default()
    }

    /// Calls `read` with the extension fields as one object.
    pub fn with_extensions<T>(self, read: impl FnOnce(Value<'_>) -> T) -> Allocated<T> {
        let object = memory::concat(&[b"{", self.extension_members(), b"}"])?;
        Ok(read(Value::trusted(&object)))
    }

    /// The data object of a part, if it has one.
    pub fn data(self) -> Option<Self> {
        self.get_by_key("data").map(Self::of_data)
    }

    pub(super) fn of_data(data: Value<'a>) -> Self {
        let kind = (data.get("kind")).and_then(|tag| Kind::of_data(tag.with_slack()));
        Self::new(kind.expect("a data object has a kind"), data.raw())
    }

    /// The base64 of a data object with inline bytes, which is their last field.
    pub fn base64(self) -> Option<&'a [u8]> {
        let start = self.get_by_key("base64")?.offset_in(self.value());
        Some(Str::trusted(&self.json[start..self.json.len() - 1]).body())
    }

    /// How many bytes a part holds inline, if any.
    pub fn inline_size(self) -> Option<usize> {
        self.data()?.base64().map(base64::decoded_length)
    }

    pub fn equals(self, other: Self) -> Allocated<bool> {
        Ok(self.kind == other.kind && compare::equal_texts(self.json, other.json)?)
    }

    pub fn hash(self) -> u64 {
        compare::hash(self.value())
    }
}
