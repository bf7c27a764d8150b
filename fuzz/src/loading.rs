//! Whole snapshots: each way of loading one gives the same bytes, index and error.

use super::reference;
use super::scanning::assert_is_canonical;
use ai_sdk_conversation::error::{Code, Result};
use ai_sdk_conversation::json::syntax::without_mark;
use ai_sdk_conversation::json::{Document, Value, Writer, indent};
use ai_sdk_conversation::model::build::{self, Repeats};
use ai_sdk_conversation::model::{self, Bytes, Conversation, Message, Record};
use ai_sdk_conversation::schema::Shape;

pub fn loader(text: &[u8]) {
    let loaded = model::load(text);
    let shared = model::load_shared(Bytes::Owned(text.to_vec()));
    assert_eq!(outcome(&loaded), outcome(&shared));
    assert_eq!(outcome(&loaded), outcome(&model::load_slowly(text)));
    let error = loaded.as_ref().err();
    let verdict = model::validate(text).err();
    assert_eq!(verdict.map(|e| e.to_string()), error.map(|e| e.to_string()));
    let expected = reference(without_mark(text));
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
            assert!(a.equals(b).unwrap() && a.hash() == b.hash());
        }
    }
    if let Ok(conversation) = &loaded {
        reaches_a_fixed_point(conversation, &outcome(&loaded));
        conversation.messages.iter().for_each(reads_whole);
    }
}

/// The bytes and the index, or the error.
type Outcome = std::result::Result<(String, Vec<String>), String>;

fn outcome(loaded: &Result<Conversation>) -> Outcome {
    let conversation = loaded.as_ref().map_err(|error| error.to_string())?;
    let text = String::from_utf8(dumped(conversation)).unwrap();
    Ok((text, conversation.messages.iter().map(index).collect()))
}

fn index(message: &Message) -> String {
    let own = (message.id_entry(), message.role(), message.status());
    format!("{own:?} {:?}", message.part_entries())
}

fn dumped(conversation: &Conversation) -> Vec<u8> {
    let mut text = Vec::new();
    conversation
        .write(|piece| std::io::Write::write_all(&mut text, piece))
        .unwrap();
    assert_eq!(text.len(), conversation.size());
    text
}

fn reaches_a_fixed_point(conversation: &Conversation, expected: &Outcome) {
    let written = dumped(conversation);
    assert_is_canonical(&written);
    let mut indented = Writer::default();
    indent::write(Document::parse(&written).unwrap().root(), 1, &mut indented).unwrap();
    for text in [&written[..], &indented] {
        assert_eq!(&outcome(&model::load(text)), expected);
    }
}

fn reads_whole(message: &Message) {
    let alone = build::record_from(Shape::Message, message.value(), Repeats::Refuse);
    let Ok(Record::Message(alone)) = alone else {
        panic!("a message is valid on its own")
    };
    assert_eq!(
        (alone.json(), index(&alone)),
        (message.json(), index(message))
    );
    for index in 0..message.part_entries().len() {
        let part = message.part(index).unwrap();
        let fields = part.fields();
        assert_eq!(fields.value().raw(), fields.json());
        fields
            .with_extensions(|object| assert_is_canonical(object.raw()))
            .unwrap();
        for field in part.kind().fields() {
            assert_eq!(
                part.get(field).map(Value::raw),
                fields.get(field).map(Value::raw)
            );
        }
    }
}
