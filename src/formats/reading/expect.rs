//! Refusing a record, with the place in it.

use crate::error::{Code, Error, Result};
use crate::json::tree::{Node, Text};

#[cold]
pub fn mismatch(expected: &str, found: Node<'_>) -> Error {
    let (code, found) = match found {
        Node::Absent | Node::Null => (Code::MissingField, "null or nothing"),
        Node::Bool(_) => (Code::WrongType, "a boolean"),
        Node::Number(_) => (Code::WrongType, "a number"),
        Node::Text(_) => (Code::WrongType, "a string"),
        Node::List(_) => (Code::WrongType, "an array"),
        Node::Object(_) => (Code::WrongType, "an object"),
    };
    Error::mismatch(code, expected, found)
}

/// The same for a member.
#[cold]
pub fn mismatch_at(object: Node<'_>, key: &str, expected: &str) -> Error {
    mismatch(expected, object.get(key)).within(&format!(".{key}"))
}

#[cold]
pub fn wrong_format(reason: &str) -> Error {
    Error::new(Code::WrongFormat, reason)
}

#[inline]
pub fn text<'a>(object: Node<'a>, key: &str) -> Result<Text<'a>> {
    object
        .get(key)
        .text()
        .ok_or_else(|| mismatch_at(object, key, "a string"))
}

#[inline]
pub fn object(value: Node<'_>) -> Result<Node<'_>> {
    if value.is_object() {
        Ok(value)
    } else {
        Err(mismatch("an object", value))
    }
}

/// Reads each item of a list that may be absent, and that `step` leads to.
#[inline]
pub fn each_item<'a>(
    list: Node<'a>,
    step: &str,
    mut read: impl FnMut(Node<'a>) -> Result<()>,
) -> Result<()> {
    if !matches!(list, Node::List(_) | Node::Absent | Node::Null) {
        return Err(mismatch("an array", list).within(step));
    }
    for (index, &item) in list.items().iter().enumerate() {
        read(item).map_err(|error| error.within(&format!("{step}[{index}]")))?;
    }
    Ok(())
}

/// The same for a list of objects.
#[inline]
pub fn each<'a>(
    list: Node<'a>,
    step: &str,
    mut read: impl FnMut(Node<'a>) -> Result<()>,
) -> Result<()> {
    each_item(list, step, |item| read(object(item)?))
}
