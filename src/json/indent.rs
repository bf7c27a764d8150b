//! Lays canonical text out on lines, as Python's `json.dumps(indent=...)` does.

use super::{Value, Writer, closer_of, string};
use crate::memory::Allocated;

/// `value` has nothing after it.
pub fn write(value: Value<'_>, indent: usize, out: &mut Writer) -> Allocated {
    let text = value.with_slack();
    let mut depth = 0;
    let mut written = 0;
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let next = match byte {
            b'"' => string::skip(text, at),
            b'{' | b'[' if text[at + 1] == closer_of(byte) => at + 2,
            b':' => {
                out.raw(&text[written..=at])?;
                out.byte(b' ')?;
                written = at + 1;
                written
            }
            b'{' | b'[' | b',' | b'}' | b']' => {
                let closes = matches!(byte, b'}' | b']');
                let line_end = at + usize::from(!closes);
                depth = depth + usize::from(matches!(byte, b'{' | b'[')) - usize::from(closes);
                out.raw(&text[written..line_end])?;
                new_line(depth.saturating_mul(indent), out)?;
                written = line_end;
                at + 1
            }
            _ => at + 1,
        };
        at = next;
    }
    out.raw(&text[written..])
}

pub(super) fn new_line(mut spaces: usize, out: &mut Writer) -> Allocated {
    const SPACES: [u8; 64] = [b' '; 64];
    out.byte(b'\n')?;
    while spaces > 0 {
        let now = spaces.min(SPACES.len());
        out.first(&SPACES, now)?;
        spaces -= now;
    }
    Ok(())
}
