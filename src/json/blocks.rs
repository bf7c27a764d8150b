//! Converting the body of a string one vector at a time.
//!
//! Each conversion works out in every lane the bytes that would stand there, then packs the lanes
//! that count. For `a\u00e9\u20acb`, [`unescape`] does this:
//!
//! ```text
//! lanes    a  \  u  0  0  e  9  \  u  2  0  a  c  b
//! bytes    a  e0 c3 a9 .  .  .  e2 82 ac .  .  .  b
//! kept     a     c3 a9          e2 82 ac          b
//! ```
//!
//! A conversion stops before anything rare, such as a surrogate, and its caller takes that one
//! character with scalar code.

use super::simd::{BASELINE, Bytes, Kernel, ROOM, WIDEST};

/// A vector, and the bytes past it that its last lanes look at.
pub type Window = [u8; WIDEST + 4];

pub struct Progress {
    pub read: usize,
    pub written: usize,
    /// Whether what comes next is for scalar code.
    pub has_stopped: bool,
}

impl Progress {
    /// Over the first `whole` lanes, or up to a stop among them. `written` is given the lanes read.
    #[inline(always)]
    fn of<K: Kernel>(whole: usize, stops: u64, written: impl Fn(u64) -> usize) -> Self {
        let (mut read, mut has_stopped) = (whole, false);
        if stops & first::<K>(whole) != 0 {
            keep_branch();
            (read, has_stopped) = (stops.trailing_zeros() as usize, true);
        }
        let written = written(first::<K>(read));
        Self {
            read,
            written,
            has_stopped,
        }
    }
}

/// Keeps a choice a branch, which lets the next vector be loaded before this one's stops are known.
#[inline(always)]
fn keep_branch() {
    std::hint::black_box(());
}

/// One bit for each byte, lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// Quotes, backslashes and control characters.
    pub stops: u64,
    /// Bytes outside ASCII.
    pub high: u64,
}

/// The bytes that [`marks`] looks at. The last is only the look-ahead of the one before.
pub type MarksWindow = [u8; WIDEST + 1];

/// Marks 64 bytes. A backslash before `n` is left out: that escape is the commonest by far and
/// needs no attention, so prose with line breaks scans without a branch.
#[inline(always)]
pub fn marks<K: Kernel>(kernel: K, window: &MarksWindow) -> Marks {
    kernel.prefetch(window);
    let mut marks = Marks::default();
    for vector in 0..WIDEST / K::WIDTH {
        let at = vector * K::WIDTH;
        let (bytes, next) = (kernel.bytes(&window[at..]), kernel.bytes(&window[at + 1..]));
        let escape = bytes.is(b'\\').unless(next.is(b'n'));
        marks.stops |= (bytes.is(b'"') | escape | bytes.is_at_most(0x1f)).bits() << at;
        marks.high |= bytes.is_high().bits() << at;
    }
    marks
}

/// The bytes that are not their own spelling in ASCII, or that end a string.
#[inline(always)]
pub fn special<K: Kernel>(bytes: Bytes<K>) -> u64 {
    (bytes.is(b'"') | bytes.is(b'\\') | bytes.is_control_or_high()).bits()
}

#[inline(always)]
pub fn special16(bytes: &[u8; 16]) -> u64 {
    special(BASELINE.bytes(bytes))
}

/// The bits of the first `count` lanes.
#[inline(always)]
fn first<K: Kernel>(count: usize) -> u64 {
    match K::WIDTH == 64 && count == 64 {
        true => u64::MAX,
        false => (1 << count) - 1,
    }
}

#[inline(always)]
fn count(lanes: u64) -> usize {
    lanes.count_ones() as usize
}

/// From ASCII with `\uXXXX` to the canonical spelling. Also says whether there was such an escape.
#[inline(always)]
pub fn unescape<K: Kernel>(kernel: K, window: &Window, out: &mut [u8; ROOM]) -> (Progress, bool) {
    let (bytes, next) = (kernel.bytes(window), kernel.bytes(&window[1..]));
    let backslash = bytes.is(b'\\');
    let unit = backslash & next.is(b'u');
    let short = backslash & (next.is(b'n') | next.is(b'"'));

    // A lane's `pair` is the byte that its third and fourth bytes spell in hex. In an escape's first
    // lane that is the unit's high byte, and in the next two lanes it has moved on by a digit each.
    let (third, fourth) = (kernel.bytes(&window[2..]), kernel.bytes(&window[3..]));
    let is_letter = (third | 0x20).is_within(b'a', b'f');
    let hex = (is_letter | third.is_within(b'0', b'9')).bits();
    let digit = is_letter.select(third + 9, third) & 0x0f;
    let pair = digit << 4 | fourth.is_at_least(b'A').select(fourth + 9, fourth) & 0x0f;
    let takes_two = unit & pair.is_at_most(0x07);
    let is_ascii = pair.is(0) & kernel.bytes(&window[4..]).is_at_most(b'7');
    let is_rare = unit & (is_ascii | (pair & 0xf8).is(0xd8));

    let middle = takes_two
        .following()
        .select(kernel.all(0xc0), kernel.all(0x80))
        | pair >> 2;
    let spelled = unit.select(digit | 0xe0, bytes);
    let spelled = unit.following().select(middle, spelled);
    let spelled = (unit.following().following()).select(pair & 0x3f | 0x80, spelled);

    let ends = bytes.is(b'"').unless(backslash.following()) | bytes.is_control_or_high();
    let units = unit.bits();
    let stops = (ends | backslash.unless(unit | short) | is_rare).bits()
        | units & !(hex & hex >> 1 & hex >> 2 & hex >> 3);
    // An escape that may not fit in the vector begins the next one.
    let cut = backslash.bits() & !first::<K>(K::WIDTH - 5);
    let kept = !(units << 3 | units << 4 | units << 5 | takes_two.bits());
    kernel.store_kept(spelled.1, kept, out);
    let whole = (cut.trailing_zeros() as usize).min(K::WIDTH);
    let progress = Progress::of::<K>(
        whole,
        stops,
        #[inline(always)]
        |read| count(kept & read),
    );
    (progress, units != 0)
}

/// The escapes in a vector of a canonical string, which does not begin inside one.
struct Escapes<K: Kernel> {
    /// The bytes, with each escape's value in place of its backslash.
    bytes: Bytes<K>,
    /// The lanes of their second bytes.
    letters: u64,
    /// The closing quote, and the escapes that are left to scalar code.
    stops: u64,
    /// Whether the last lane begins one.
    overhangs: bool,
}

impl<K: Kernel> Escapes<K> {
    #[inline(always)]
    fn of(bytes: Bytes<K>, next: Bytes<K>) -> Self {
        const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
        let backslash = bytes.is(b'\\');
        // The borrow of this subtraction runs along each row of backslashes, and picks every other.
        let all = backslash.bits();
        let starts = ((all << 1 | ODD).wrapping_sub(all) ^ ODD) & all;
        let (is_line, is_tab) = (next.is(b'n'), next.is(b't'));
        let value = is_line.select(next.0.all(b'\n'), is_tab.select(next.0.all(b'\t'), next));
        let common = (is_line | is_tab | next.is(b'"') | next.is(b'\\')).bits();
        Self {
            bytes: backslash.select(value, bytes),
            letters: starts << 1,
            stops: bytes.is(b'"').bits() & !(starts << 1) | starts & !common,
            overhangs: starts >> (K::WIDTH - 1) != 0,
        }
    }

    /// The progress if these lanes are kept, and these others are stops too.
    #[inline(always)]
    fn progress(&self, kept: u64, stops: u64) -> Progress {
        let stops = self.stops | stops;
        if stops == 0 && !self.overhangs {
            return Progress::of::<K>(
                K::WIDTH,
                0,
                #[inline(always)]
                |read| count(kept & read),
            );
        }
        keep_branch();
        let whole = K::WIDTH - usize::from(self.overhangs);
        Progress::of::<K>(
            whole,
            stops,
            #[inline(always)]
            |read| count(kept & read),
        )
    }
}

/// From a canonical string to its characters, as far as they are ASCII.
#[inline(always)]
pub fn decode_ascii<K: Kernel>(kernel: K, window: &Window, out: &mut [u8; ROOM]) -> Progress {
    let bytes = kernel.bytes(window);
    if special(bytes) == 0 {
        bytes.store(out);
        return Progress {
            read: K::WIDTH,
            written: K::WIDTH,
            has_stopped: false,
        };
    }
    let escapes = Escapes::of(bytes, kernel.bytes(&window[1..]));
    kernel.store_kept(escapes.bytes.1, !escapes.letters, out);
    escapes.progress(!escapes.letters, bytes.is_high().bits())
}

/// From a canonical string to UTF-16 units. It may end inside a character that it has written.
#[inline(always)]
pub fn decode<K: Kernel>(kernel: K, window: &Window, out: &mut [u16; WIDEST]) -> Progress {
    let (lead, second) = (kernel.bytes(window), kernel.bytes(&window[1..]));
    let escapes = Escapes::of(lead, second);
    let kept = !(lead.is_continuation().bits() | escapes.letters);

    // As three bytes: a character of two has no top, and its lead stands in the middle.
    let takes_three = lead.is_at_least(0xe0);
    let top = takes_three.select(lead << 4, kernel.all(0));
    let middle = takes_three.select(second, lead);
    let last = takes_three.select(kernel.bytes(&window[2..]), second);
    let is_wide = lead.is_high();
    let low = is_wide.select(middle << 6 | last & 0x3f, escapes.bytes);
    let high = is_wide.select(top | middle >> 2 & 0x0f, kernel.all(0));
    kernel.store_units([low.1, high.1], kept, out);
    escapes.progress(kept, lead.is_at_least(0xf0).bits())
}

/// From code points, given as their low and high bytes, to UTF-8. Only `limit` of them count.
/// With `ESCAPES` that is the canonical spelling.
#[inline(always)]
pub fn encode<K: Kernel, const ESCAPES: bool>(
    kernel: K,
    [low, high]: [Bytes<K>; 2],
    limit: usize,
    out: &mut [u8; ROOM],
) -> Progress {
    let is_ascii = high.is(0).unless(low.is_high());
    let is_rare = (high & 0xf8).is(0xd8) | (high.is(0xff) & low.is(0xff));
    let (mut stops, mut seconds) = (is_rare.bits(), !is_ascii.bits());
    let (mut lead, mut letter) = (low, low);
    if ESCAPES {
        let (is_line, is_tab) = (low.is(b'\n'), low.is(b'\t'));
        let is_escaped = is_ascii & (is_line | is_tab | low.is(b'"') | low.is(b'\\'));
        stops = (is_rare | (is_ascii & low.is_at_most(0x1f)).unless(is_escaped)).bits();
        seconds = !is_ascii.unless(is_escaped).bits();
        lead = is_escaped.select(kernel.all(b'\\'), low);
        letter = is_line.select(kernel.all(b'n'), is_tab.select(kernel.all(b't'), low));
    }
    let takes_three = high.is_at_least(0x08);
    let thirds = takes_three.bits();

    let (middle, last) = ((high << 2 | low >> 6) & 0x3f, low & 0x3f | 0x80);
    let lead = is_ascii.select(lead, middle | 0xc0);
    let second = is_ascii.select(letter, last);
    if thirds == 0 {
        kernel.store_pairs([lead.1, second.1], seconds, out);
    } else {
        let lead = takes_three.select(high >> 4 | 0xe0, lead);
        let second = takes_three.select(middle | 0x80, second);
        kernel.store_triples([lead.1, second.1, last.1], seconds, thirds, out);
    }
    let written = |read| count(read) + count(seconds & read) + count(thirds & read);
    Progress::of::<K>(limit.min(K::WIDTH), stops, written)
}

#[cfg(test)]
mod tests {
    use super::super::simd::{Scan, with_every_kernel};
    use super::*;

    #[derive(Clone)]
    struct MarkOnce(MarksWindow);

    impl Scan for MarkOnce {
        type Output = Marks;

        fn run<K: Kernel>(self, kernel: K) -> Marks {
            marks(kernel, &self.0)
        }
    }

    #[test]
    fn every_kernel_marks_every_byte_at_every_offset() {
        for filler in [b'a', b'n', b'\\', 0xd0] {
            for (at, byte) in (0..=WIDEST).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut window = [filler; WIDEST + 1];
                window[at] = byte;
                let mut expected = Marks::default();
                for (lane, pair) in window.windows(2).enumerate() {
                    let is_stop = matches!(pair[0], b'"' | b'\\' | ..0x20) && pair != b"\\n";
                    expected.stops |= u64::from(is_stop) << lane;
                    expected.high |= u64::from(pair[0] >> 7) << lane;
                }
                for (name, found) in with_every_kernel(MarkOnce(window)) {
                    assert_eq!(found, expected, "{name}");
                }
            }
        }
    }
}
