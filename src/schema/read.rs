//! Feeds the assembler from anyone's JSON text, which it reads once.
//!
//! It gives up on bad syntax, a repeated key or a tree past its limits. The loader then takes the
//! long way through the general parser, which resolves the keys and words the errors.

use super::draft::{Draft, Known, PartList, Unwritten};
use super::{Assembled, Assembler, Key, Shape};
use crate::json::respell::{self, Next, Token, after_value, token};
use crate::json::simd::window;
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
    #[inline(always)]
    pub fn read_message(&mut self, text: &[u8], at: usize) -> Option<(Assembled, usize)> {
        let (opener, mut end) = (token(text, at)?, at);
        let message = self.record(
            Shape::Message,
            #[inline(always)]
            |draft| read_members(draft, text, opener).map(|after| end = after),
        );
        Some((message.ok()?, end))
    }
}

/// Reads an object, and returns its end.
#[inline(always)]
fn read_members(draft: &mut Draft<'_>, text: &[u8], opener: Token) -> Read<usize> {
    let (opener, b'{') = opener else {
        return Err(GaveUp);
    };
    let mut name = token(text, opener + 1).ok_or(GaveUp)?;
    loop {
        let end = match window(text, name.0).and_then(Key::guess) {
            Some((key, length)) => read_field(draft, key, text, name.0 + length)?,
            None => read_other(draft, text, name.0)?,
        };
        match after_value(text, end).ok_or(GaveUp)? {
            Next::Item(next) => name = next,
            Next::End((closer, b'}')) => return Ok(closer + 1),
            Next::End(_) => return Err(GaveUp),
        }
    }
}

/// Reads from a field's colon to the end of its value.
#[inline(always)]
fn read_field(draft: &mut Draft<'_>, key: Key, text: &[u8], at: usize) -> Read<usize> {
    let value = token(text, at).ok_or(GaveUp)?;
    if draft.takes_parts(key) && value.1 == b'[' {
        let mut end = 0;
        draft.parts(
            #[inline(always)]
            |parts| read_parts(parts, text, value.0).map(|after| end = after),
        )?;
        return Ok(end);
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

/// Reads an extension, or a field whose key is rare or oddly spelled.
#[inline(always)]
fn read_other(draft: &mut Draft<'_>, text: &[u8], name: usize) -> Read<usize> {
    draft.apart(|draft| {
        let out = draft.out();
        let start = out.len();
        let at = respell::key(text, name, out).map_err(|_| GaveUp)?;
        let key = Key::of(&out[start + 1..out.len() - 2]);
        out.truncate(start);
        if let Some(key) = key {
            return read_field(draft, key, text, at);
        }
        let (value, mut end) = (token(text, at).ok_or(GaveUp)?, 0);
        draft.extensions(|out, scanner| {
            respell::key(text, name, out).map_err(|_| GaveUp)?;
            scanner
                .respell(text, value, out)
                .map(|after| end = after)
                .ok_or(GaveUp)
        })?;
        Ok(end)
    })
}

#[inline(never)]
fn read_parts(parts: &mut PartList<'_>, text: &[u8], opener: usize) -> Read<usize> {
    let mut part = match token(text, opener + 1).ok_or(GaveUp)? {
        (closer, b']') => return Ok(closer + 1),
        first => first,
    };
    loop {
        let mut end = 0;
        parts.add(
            #[inline(always)]
            |assembler| {
                assembler.record(
                    Shape::Part,
                    #[inline(always)]
                    |draft| read_members(draft, text, part).map(|after| end = after),
                )
            },
        )?;
        match after_value(text, end).ok_or(GaveUp)? {
            Next::Item(next) => part = next,
            Next::End((closer, b']')) => return Ok(closer + 1),
            Next::End(_) => return Err(GaveUp),
        }
    }
}
