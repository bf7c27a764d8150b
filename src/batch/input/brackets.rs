//! Counting the brackets outside strings, in text that may be no JSON at all.

use memchr::memchr3;

#[derive(Default)]
pub struct Brackets {
    depth: usize,
    in_string: bool,
}

impl Brackets {
    pub fn is_closed(&self) -> bool {
        self.depth == 0 && !self.in_string
    }

    /// The offset of the next `,` or `]` that no bracket encloses, or else where to resume.
    pub fn scan(&mut self, text: &[u8], mut at: usize) -> Result<usize, usize> {
        loop {
            if self.in_string {
                at += memchr3(b'"', b'\\', b'\n', &text[at..]).ok_or(text.len())?;
                if text[at] == b'\\' {
                    text.get(at + 1).ok_or(at)?;
                    at += 1;
                } else {
                    // No string spans lines, so a lost quote spoils no more than its own.
                    self.in_string = false;
                }
            } else {
                match *text.get(at).ok_or(at)? {
                    b'"' => self.in_string = true,
                    b',' | b']' if self.depth == 0 => return Ok(at),
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    _ => {}
                }
            }
            at += 1;
        }
    }
}
