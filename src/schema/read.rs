//! Feeds the assembler from anyone's JSON text, which it reads once.
//!
//! It gives up on bad syntax, a repeated key or a tree past its limits. The loader then takes the
//! long way through the general parser, which resolves the keys and words the errors.

use super::assemble::{Assembled, Assembler, Draft, Known, Unwritten};
use super::{Key, Shape};
use crate::json::respell::{self, token};
use crate::json::{Writer, string};
use crate::memory::OutOfMemory;

struct GaveUp;

impl From<Unwritten> for GaveUp {
    fn from(_: Unwritten) -> Self {
        Self
    }
}

impl From<OutOfMemory> for GaveUp {
    fn from(_: OutOfMemory) -> Self {
        Self
    }
}

type Read<T> = Result<T, GaveUp>;

impl Assembler {
    /// Appends the message at `at`, and returns its end. After `None` the output is unspecified.
    pub fn read_message(&mut self, text: &[u8], at: usize) -> Option<(Assembled, usize)> {
        let mut end = at;
        let message = self.record(Shape::Message, |draft| {
            read_members(draft, Shape::Message, text, &mut end)
        });
        Some((message.ok()?, end))
    }
}

#[inline(always)]
fn next(text: &[u8], at: usize) -> Read<(usize, u8)> {
    token(text, at).ok_or(GaveUp)
}

#[inline(always)]
fn after(expected: u8, text: &[u8], at: usize) -> Read<usize> {
    match next(text, at)? {
        (at, byte) if byte == expected => Ok(at + 1),
        _ => Err(GaveUp),
    }
}

/// Reads the object at `at`, which moves past it.
#[inline(always)]
fn read_members(draft: &mut Draft<'_>, shape: Shape, text: &[u8], at: &mut usize) -> Read<()> {
    let mut position = after(b'{', text, *at)?;
    loop {
        let (name, b'"') = next(text, position)? else {
            return Err(GaveUp);
        };
        let plain = string::plain_end(text, name);
        let end = match plain.and_then(|end| Key::of(&text[name + 1..end - 1]).zip(Some(end))) {
            Some((key, end)) => read_field(draft, shape, key, text, end)?,
            None => read_other(draft, shape, text, name)?,
        };
        match next(text, end)? {
            (comma, b',') => position = comma + 1,
            (closer, b'}') => {
                *at = closer + 1;
                return Ok(());
            }
            _ => return Err(GaveUp),
        }
    }
}

/// Reads from the end of a field's key to the end of its value.
#[inline(always)]
fn read_field(
    draft: &mut Draft<'_>,
    shape: Shape,
    key: Key,
    text: &[u8],
    at: usize,
) -> Read<usize> {
    let value = next(text, after(b':', text, at)?)?;
    if draft.takes_parts(shape, Some(key)) && value.1 == b'[' {
        return read_parts(draft, text, value.0);
    }
    let mut end = 0;
    draft.nested(
        key,
        #[inline(always)]
        |Assembler { out, checker, .. }| {
            end = checker.scanner.respell(text, value, out).ok_or(GaveUp)?;
            Read::Ok(Known::Tree)
        },
    )?;
    Ok(end)
}

/// Reads an extension, or a field whose key has an escape or is near the end of the text.
#[inline(never)]
fn read_other(draft: &mut Draft<'_>, shape: Shape, text: &[u8], name: usize) -> Read<usize> {
    if string::plain_end(text, name).is_none() {
        let mut spelled = Writer::default();
        let end = respell::string(text, name, &mut spelled).map_err(|_| GaveUp)?;
        if let Some(key) = Key::of(&spelled[1..spelled.len() - 1]) {
            return read_field(draft, shape, key, text, end);
        }
    }
    let mut end = 0;
    draft.extensions(|out, scanner| {
        let value = next(text, respell::key(text, name, out).map_err(|_| GaveUp)?)?;
        end = scanner.respell(text, value, out).ok_or(GaveUp)?;
        Read::Ok(())
    })?;
    Ok(end)
}

#[inline(never)]
fn read_parts(draft: &mut Draft<'_>, text: &[u8], opener: usize) -> Read<usize> {
    let mut at = opener + 1;
    draft.parts(|parts| {
        if let Ok(end) = after(b']', text, at) {
            at = end;
            return Ok(());
        }
        loop {
            parts.add(
                #[inline(always)]
                |assembler| {
                    assembler.record(
                        Shape::Part,
                        #[inline(always)]
                        |part| read_members(part, Shape::Part, text, &mut at),
                    )
                },
            )?;
            let (separator, byte) = next(text, at)?;
            at = separator + 1;
            match byte {
                b',' => {}
                b']' => return Ok(()),
                _ => return Err(GaveUp),
            }
        }
    })?;
    Ok(at)
}
