//! What must hold for any bytes at all. `make fuzz` searches for an input that breaks it, and
//! `cargo test` replays those in `seeds/`, where each find belongs.

use ai_sdk_conversation::error::Code;
use ai_sdk_conversation::json::respell::{self, AnyString};
use ai_sdk_conversation::json::scan::{Scanner, Stop};
use ai_sdk_conversation::json::simd::{Baseline, Scalar, Scan, dispatch};
use ai_sdk_conversation::json::string::LongString;
use ai_sdk_conversation::json::syntax::BYTE_ORDER_MARK;
use ai_sdk_conversation::json::transcode::{self, Decode, Decoder, Encode};
use ai_sdk_conversation::json::{compare, dedupe, indent, unicode, walk};
use ai_sdk_conversation::model::{self, Bytes, Conversation, Message};
use serde_json::Value;

/// serde_json's reading, or `None` where it is stricter than the format: it refuses lone
/// surrogates and deep nesting, and reserves one key for itself.
fn reference(text: &[u8]) -> Option<Option<Value>> {
    if text.windows(11).any(|window| window == b"serde_json:") {
        return None;
    }
    match serde_json::from_slice(text) {
        Ok(value) => Some(Some(value)),
        Err(error) => {
            let words = error.to_string();
            let stricter = ["surrogate", "end of hex escape", "recursion limit"];
            (!stricter.iter().any(|reason| words.contains(reason))).then_some(None)
        }
    }
}

fn respelled(text: &[u8]) -> Option<Vec<u8>> {
    respell::document(text).ok()
}

pub fn scanner(text: &[u8]) {
    kernels_agree(&[b"\"", text].concat());
    let spelled = respelled(text);
    let expected = reference(text);
    if let Some(expected) = &expected {
        assert_eq!(spelled.is_some(), expected.is_some());
    }
    let passes_as_is = Scanner::default().tree(text, 0) == Some(text.len());
    let Some(spelled) = spelled else {
        return assert!(!passes_as_is);
    };
    let canonical = dedupe::dedupe(&spelled).unwrap().unwrap_or(spelled);
    assert!(!passes_as_is || canonical == text);
    assert_eq!(respelled(&canonical).as_ref(), Some(&canonical));
    assert_eq!(dedupe::dedupe(&canonical).unwrap(), None);
    assert_eq!(walk::skip(&canonical, 0), canonical.len());
    if let Some(Some(expected)) = expected {
        // As text, so that the order of keys counts.
        let found: Value = serde_json::from_slice(&canonical).unwrap();
        assert_eq!(found.to_string(), expected.to_string());
    }
    let mut scanner = Scanner::default();
    match scanner.tree(&canonical, 0) {
        Some(end) => assert_eq!(end, canonical.len()),
        None => assert!(!matches!(
            scanner.stop().0,
            Stop::Spelling | Stop::RepeatedKey
        )),
    }
}

fn kernels_agree(text: &[u8]) {
    let scan = || LongString::<true> { text, at: 0 };
    assert_eq!(scan().run(Baseline), scan().run(Scalar));
    assert_eq!(dispatch(scan()), scan().run(Scalar));

    let [mut string, mut baseline, mut widest] = [vec![], vec![], vec![]];
    let respell = |out| AnyString {
        text,
        start: 0,
        out,
    };
    let end = respell(&mut string).run(Scalar);
    assert_eq!(respell(&mut baseline).run(Baseline), end);
    assert_eq!(dispatch(respell(&mut widest)), end);
    let Ok(end) = end else { return };
    assert!(string == baseline && string == widest);
    assert_eq!(scan().run(Scalar).is_some(), string == text[..end]);

    let [a, b, c] = &mut <[Decoder; 3]>::default();
    let decode = |decoder| Decode {
        decoder,
        text: &string,
        at: 1,
    };
    let decoded = decode(a).run(Scalar);
    assert_eq!(decode(b).run(Baseline), decoded);
    assert_eq!(dispatch(decode(c)), decoded);

    let points: Vec<u32> = unicode::points(unicode::body(&string)).collect();
    let (mut scalar, mut vector) = (Vec::new(), Vec::new());
    Encode {
        points: &points,
        out: &mut scalar,
    }
    .run(Scalar);
    transcode::encode(&points, &mut vector);
    assert!(scalar == string && vector == string);
}

pub fn loader(text: &[u8]) {
    let loaded = model::load(text);
    let shared = model::load_shared(Bytes::Owned(text.to_vec()));
    assert_eq!(outcome(&loaded), outcome(&shared));
    let error = loaded.as_ref().err();
    let verdict = model::validate(text).err();
    assert_eq!(verdict.map(|e| e.to_string()), error.map(|e| e.to_string()));
    let expected = reference(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
    if let Some(expected) = &expected {
        let is_syntax_error = error.is_some_and(|error| error.position.is_some());
        assert_eq!(is_syntax_error, expected.is_none());
    }
    // This code without a position would be the validator's own request for a rewrite.
    assert!(error.is_none_or(|error| error.position.is_some() || error.code != Code::InvalidJson));
    if let Some(Some(value)) = expected {
        let rewritten = model::load(&serde_json::to_vec_pretty(&value).unwrap());
        assert_eq!(loaded.is_ok(), rewritten.is_ok());
        if let (Ok(a), Ok(b)) = (&loaded, &rewritten) {
            assert!(a.equals(b) && a.hash() == b.hash());
        }
    }
    if let Ok(conversation) = loaded {
        reaches_a_fixed_point(&conversation);
        conversation.messages.iter().for_each(reads_whole);
    }
}

fn outcome(loaded: &ai_sdk_conversation::error::Result<Conversation>) -> Result<Vec<u8>, String> {
    match loaded {
        Ok(conversation) => Ok(conversation.pieces().concat()),
        Err(error) => Err(error.to_string()),
    }
}

fn reaches_a_fixed_point(conversation: &Conversation) {
    let written = conversation.pieces().concat();
    assert_eq!(respelled(&written).as_ref(), Some(&written));
    assert_eq!(dedupe::dedupe(&written).unwrap(), None);
    let mut indented = Vec::new();
    indent::write(&written, 1, &mut indented).unwrap();
    for text in [&written, &indented] {
        assert_eq!(outcome(&model::load(text)).as_ref(), Ok(&written));
    }
}

fn reads_whole(message: &Message) {
    assert_eq!(
        Message::new(message.json().to_vec()).unwrap().json(),
        message.json()
    );
    for index in 0..message.part_entries().len() {
        let part = message.part(index).unwrap();
        let fields = part.as_ref();
        assert!(compare::equal(fields.json, walk::value(part.text(), 0)));
        fields.extensions();
        for field in part.kind().fields() {
            assert_eq!(part.find(field), fields.find(field));
        }
    }
}

#[test]
fn the_seeds_pass() {
    let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds")).unwrap();
    let seeds: Vec<_> = seeds
        .map(|seed| std::fs::read(seed.unwrap().path()).unwrap())
        .collect();
    assert!(seeds.iter().any(|seed| model::load(seed).is_ok()));
    for seed in seeds {
        for end in 0..=seed.len() {
            scanner(&seed[..end]);
            loader(&seed[..end]);
        }
    }
}
