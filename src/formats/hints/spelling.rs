//! How a source spelled JSON text or base64, without what it said.
//!
//! ```text
//! ours      {"to":"é"}
//! theirs    { "to":"\u00E9" }
//! recipe    1. 6.1U1. 1.
//! ```
//!
//! A recipe goes through our text by characters, where an escape is one. A number and `.` copies that
//! many, `u` or `U` writes them as escapes in that case, `/` puts a backslash before them, and `-`
//! leaves them out. White space stands for itself, and a leading `_` makes base64 URL-safe.

use crate::json::Writer;
use crate::json::string::{escaped_point, short_escape_value};
use crate::json::tree::{Arena, Text, must};
use crate::memory::Allocated;

/// One character as it is spelled, and its code point.
#[derive(Clone, Copy)]
struct Unit<'a> {
    spelled: &'a str,
    point: u32,
}

fn units(mut text: &str) -> impl Iterator<Item = Unit<'_>> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let escape = match text.as_bytes() {
            [b'\\', b'/', ..] => Some(('/'.into(), 2)),
            [b'\\', b'u', ..] => escaped_point(text.as_bytes(), 0),
            [b'\\', letter, ..] => short_escape_value(*letter).map(|byte| (byte.into(), 2)),
            _ => None,
        };
        let (point, length) = escape.unwrap_or((first.into(), first.len_utf8()));
        let spelled;
        (spelled, text) = text.split_at(length);
        Some(Unit { spelled, point })
    })
}

fn is_space(spelled: &str) -> bool {
    matches!(spelled, " " | "\t" | "\n" | "\r")
}

fn url_safe(spelled: &str) -> &str {
    match spelled {
        "+" => "-",
        "/" => "_",
        other => other,
    }
}

/// The recipe that turns `ours` into `theirs`, if they differ only in spelling.
pub fn between<'a>(arena: &'a Arena, ours: Text<'a>, theirs: Text<'a>) -> Option<Text<'a>> {
    let (from, to) = (ours.decoded(arena), theirs.decoded(arena));
    [false, true].into_iter().find_map(|is_url_safe| {
        let mut is_found = false;
        let recipe = arena.written(|out| {
            is_found = write_recipe(from, to, is_url_safe, out)?;
            Ok(())
        });
        let recipe = is_found.then(|| arena.text(recipe))?;
        (applied(arena, recipe, ours) == Some(theirs)).then_some(recipe)
    })
}

fn write_recipe(from: &str, to: &str, is_url_safe: bool, out: &mut Writer) -> Allocated<bool> {
    let (mut ours, mut theirs) = (units(from).peekable(), units(to).peekable());
    // The step that is being counted, and how often it has come.
    let mut run = (b'.', 0);
    out.first(b"_", is_url_safe.into())?;
    loop {
        let step = match (ours.peek(), theirs.peek()) {
            (None, None) => None,
            (Some(a), Some(b)) if a.spelled == b.spelled => Some(b'.'),
            (Some(a), Some(b)) if is_url_safe && url_safe(a.spelled) == b.spelled => Some(b'.'),
            (_, Some(b)) if is_space(b.spelled) => None,
            (Some(a), Some(b)) if a.point == b.point => Some(match b.spelled {
                "\\/" => b'/',
                escape if escape.bytes().any(|byte| byte.is_ascii_uppercase()) => b'U',
                _ => b'u',
            }),
            (Some(a), _) if a.spelled == "=" || is_space(a.spelled) => Some(b'-'),
            _ => return Ok(false),
        };
        if step != Some(run.0) && run.1 > 0 {
            out.integer(std::mem::take(&mut run.1))?;
            out.byte(run.0)?;
        }
        match (step, step != Some(b'-')) {
            (Some(step), has_theirs) => {
                run = (step, run.1 + 1);
                ours.next();
                theirs.next_if(|_| has_theirs);
            }
            (None, _) => match theirs.next() {
                Some(space) => out.raw(space.spelled.as_bytes())?,
                None => return Ok(true),
            },
        }
    }
}

/// `None` if the recipe is not one for this text.
pub fn applied<'a>(arena: &'a Arena, recipe: Text<'a>, ours: Text<'a>) -> Option<Text<'a>> {
    let (recipe, mut ours) = (recipe.decoded(arena), units(ours.decoded(arena)));
    let steps = recipe.strip_prefix('_').unwrap_or(recipe);
    let is_url_safe = steps.len() < recipe.len();
    arena.with_scratch(|out| {
        let mut count = 0usize;
        for step in steps.bytes() {
            match step {
                b'0'..=b'9' => count = count.checked_mul(10)?.checked_add((step - b'0').into())?,
                b' ' | b'\t' | b'\n' | b'\r' => must(out.byte(step)),
                _ => {
                    for _ in 0..std::mem::take(&mut count) {
                        must(write_unit(ours.next()?, step, is_url_safe, out));
                    }
                }
            }
        }
        let spelled = simdutf8::basic::from_utf8(out).ok()?;
        ours.next().is_none().then(|| arena.text(spelled))
    })
}

fn write_unit(unit: Unit<'_>, step: u8, is_url_safe: bool, out: &mut Writer) -> Allocated {
    let mut halves = [unit.point as u16; 2];
    match step {
        b'-' => Ok(()),
        b'/' => out.raw(b"\\/"),
        b'u' | b'U' => {
            let count = char::from_u32(unit.point).map_or(1, |c| c.encode_utf16(&mut halves).len());
            halves[..count].iter().try_for_each(|half| match step {
                b'u' => out.raw(format!("\\u{half:04x}").as_bytes()),
                _ => out.raw(format!("\\u{half:04X}").as_bytes()),
            })
        }
        _ if is_url_safe => out.raw(url_safe(unit.spelled).as_bytes()),
        _ => out.raw(unit.spelled.as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recipe_holds_the_spelling_and_no_word() {
        let check = |arena: &Arena| {
            for (ours, theirs, expected) in [
                (
                    r#"{"to":"é"}"#,
                    r#"{ "to":"\u00E9" }"#,
                    Some("1. 6.1U1. 1."),
                ),
                (
                    r#"["a/\"😀"]"#,
                    r#"["a\/\u0022\ud83d\ude00"]"#,
                    Some("3.1/2u2."),
                ),
                ("ab+/cd==", "ab-_\ncd", Some("_4.\\n2.2-")),
                ("{}", "", None),
                ("user", "human", None),
            ] {
                let recipe = between(arena, arena.text(ours), arena.text(theirs));
                assert_eq!(recipe.map(Text::body), expected);
            }
            assert_eq!(applied(arena, "9.".into(), "short".into()), None);
            Ok(())
        };
        Arena::default().run(check).unwrap();
    }
}
