//! JSON without the schema: the parser, the scanner and the kernels.

use super::reference;
use ai_sdk_conversation::json::scan::{Scanner, Stop};
use ai_sdk_conversation::json::simd::{self, Kernel, Scan};
use ai_sdk_conversation::json::string::LongString;
use ai_sdk_conversation::json::transcode::{Decode, Decoder, Encode};
use ai_sdk_conversation::json::{Document, Writer, respell};
use serde_json::Value;

pub fn scanner(text: &[u8]) {
    kernels_agree(&[b"\"", text].concat());
    let spelled = Document::parse(text).ok();
    let expected = reference(text);
    if let Some(expected) = &expected {
        assert_eq!(spelled.is_some(), expected.is_some());
    }
    let passes_as_is = Scanner::default().tree(text, 0) == Some(text.len());
    let in_one_pass = respelled_as_a_tree(text);
    let Some(spelled) = spelled else {
        return assert!(!passes_as_is && in_one_pass.is_none());
    };
    let is_tree = Scanner::default().tree(spelled.as_bytes(), 0).is_some();
    assert_eq!(in_one_pass.as_deref(), is_tree.then(|| spelled.as_bytes()));

    let document = Document::without_repeats(spelled.root())
        .unwrap()
        .unwrap_or(spelled);
    let canonical = document.as_bytes();
    assert!(!passes_as_is || canonical == text);
    assert_is_canonical(canonical);
    if let Some(Some(expected)) = expected {
        // As text, so that the order of keys counts.
        let found: Value = serde_json::from_slice(canonical).unwrap();
        assert_eq!(found.to_string(), expected.to_string());
    }
    let mut scanner = Scanner::default();
    match scanner.tree(canonical, 0) {
        Some(end) => assert_eq!(end, canonical.len()),
        None => assert!(!matches!(
            scanner.stop().0,
            Stop::Spelling | Stop::RepeatedKey
        )),
    }
}

pub fn assert_is_canonical(text: &[u8]) {
    let document = Document::parse(text).unwrap();
    assert_eq!(document.root().raw(), text);
    assert!(
        Document::without_repeats(document.root())
            .unwrap()
            .is_none()
    );
}

fn respelled_as_a_tree(text: &[u8]) -> Option<Vec<u8>> {
    let mut out = Writer::default();
    let end = Scanner::default().respell(text, respell::token(text, 0)?, &mut out)?;
    (respell::skip_space(text, end) == text.len()).then(|| out.into_bytes())
}

fn kernels_agree(text: &[u8]) {
    let mut respelled = respell::with_every_kernel(text);
    let (_, expected) = respelled.pop().unwrap();
    for (name, found) in respelled {
        assert_eq!(found, expected, "{name}");
    }
    let canonical_end = expected
        .as_ref()
        .filter(|(end, string)| *string == text[..*end]);
    for (name, end) in simd::with_every_kernel(LongString::<true> { text, at: 0 }) {
        assert_eq!(end, canonical_end.map(|(end, _)| *end), "{name}");
    }
    let Some((_, string)) = expected else { return };
    let document = Document::parse(&string).unwrap();
    let string = document.root().as_str().unwrap();
    let points: Vec<u32> = string.points().collect();
    for (name, (decoded, encoded)) in simd::with_every_kernel(Convert(string.raw(), &points)) {
        assert_eq!((&decoded, &encoded[..]), (&points, string.body()), "{name}");
    }
}

/// Decodes a canonical string, and encodes its code points.
#[derive(Clone)]
struct Convert<'a>(&'a [u8], &'a [u32]);

impl Scan for Convert<'_> {
    type Output = (Vec<u32>, Vec<u8>);

    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) -> Self::Output {
        let Self(string, points) = self;
        let (mut decoded, mut body, decoder) = (Vec::new(), &string[1..], &mut Decoder::default());
        while body.len() > 1 {
            let piece = Decode { decoder, body }.run(kernel).unwrap();
            decoded.extend(piece.points.iter());
            body = &body[piece.read..];
        }
        let out = &mut Writer::default();
        Encode::<_, true> { points, out }.run(kernel).unwrap();
        (decoded, out.to_vec())
    }
}
