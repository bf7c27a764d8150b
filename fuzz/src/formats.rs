//! The readers and writers: no panic, and a record that is accepted comes back equal.

use ai_sdk_conversation::error::Code;
use ai_sdk_conversation::find::{Filter, Grep, Pattern};
use ai_sdk_conversation::formats::{self, FORMATS, Format, Import, Writes};
use ai_sdk_conversation::json::Writer;
use ai_sdk_conversation::json::tree::Arena;
use ai_sdk_conversation::model::{self, Conversation};
use ai_sdk_conversation::redact::{Kind, Redactor};
use serde_json::{Value, json};
use std::sync::LazyLock;

/// Records of every format, and all the values in them.
static RECORDS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let lines = include_str!("../records.jsonl").lines();
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
});
static MEMBERS: LazyLock<Vec<(String, Value)>> = LazyLock::new(|| {
    let odd = json!({"a": null, "b": "", "c": " ", "d": [], "e": {}, "x-was": true, "id": "m1.1", "~": [[{}]], "n": 1.50});
    let mut members = Vec::new();
    RECORDS
        .iter()
        .chain([&odd; 40])
        .for_each(|record| gather(record, &mut members));
    members
});

fn gather(value: &Value, members: &mut Vec<(String, Value)>) {
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .map(|item| (String::new(), item));
    for (key, inner) in items.chain(
        value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, inner)| (key.clone(), inner)),
    ) {
        members.push((key, inner.clone()));
        gather(inner, members);
    }
}

/// The bytes are tried as a record, and as choices that change one of [`RECORDS`] and then its snapshot.
/// Returns how many formats took that changed record.
pub fn formats(bytes: &[u8]) -> usize {
    FORMATS
        .iter()
        .for_each(|format| _ = round_trip(format, bytes));
    let mut choices = Choices(bytes.iter());
    let mut record = RECORDS[choices.below(RECORDS.len())].clone();
    choices.change(&mut record);
    let text = serde_json::to_vec(&record).unwrap();
    let imported = FORMATS
        .iter()
        .filter_map(|format| round_trip(format, &text));
    imported
        .map(|stored| with_any_hints(&stored, &mut choices))
        .count()
}

fn round_trip(format: &'static Format, text: &[u8]) -> Option<Vec<u8>> {
    let options = Import {
        format: Some(format),
        ..Import::default()
    };
    let (imported, _) = formats::import(&mut Arena::default(), text, options).ok()?;
    let mut stored = Writer::default();
    imported.write(|piece| stored.raw(piece)).unwrap();
    let loaded = model::load(&stored).unwrap();
    for other in FORMATS {
        let written = match exported(other, &loaded) {
            Err(Code::WrongFormat) if other != format => continue,
            written => super::reference(&written.unwrap()).flatten(),
        };
        if let (true, Some(written), Some(Some(source))) =
            (other == format, written, super::reference(text))
        {
            // A bare list comes back in an object of one member.
            let only = written
                .as_object()
                .filter(|object| object.len() == 1)
                .and_then(|object| object.values().next());
            let is_wrapped = only.is_some_and(|only| source.is_array() && *only == source);
            assert!(
                written == source || is_wrapped,
                "{} wrote {written} for {source}",
                format.name
            );
        }
    }
    let added = formats::import(
        &mut Arena::default(),
        text,
        Import {
            after: Some(&loaded),
            ..options
        },
    );
    exported(format, &added.unwrap().0).unwrap();
    Some(stored.into_bytes())
}

fn exported(format: &'static Format, conversation: &Conversation) -> Result<Vec<u8>, Code> {
    let (writes, mut out) = (
        Writes {
            format,
            remedy: None,
            indent: None,
        },
        Writer::default(),
    );
    writes
        .write(&mut Arena::default(), conversation, &mut out)
        .map_err(|error| error.code)?;
    Ok(out.into_bytes())
}

fn with_any_hints(stored: &[u8], choices: &mut Choices<'_>) {
    let Ok(mut snapshot) = serde_json::from_slice(stored) else {
        return;
    };
    choices.change(&mut snapshot);
    if let Ok(changed) = model::load(&serde_json::to_vec(&snapshot).unwrap()) {
        _ = formats::findings(&mut Arena::default(), &changed);
        daily_jobs(&changed);
        for format in FORMATS {
            let written = exported(format, &changed);
            assert!(matches!(
                written,
                Ok(_) | Err(Code::DamagedImport | Code::UnsupportedVersion | Code::WrongFormat)
            ));
        }
    }
}

/// Any snapshot can be searched and redacted. Only its hints can keep it from being hashed or printed.
fn daily_jobs(conversation: &Conversation) {
    fn pattern() -> Pattern {
        Pattern::new(r"^a|\d.|[é\\]", false).unwrap()
    }
    static REDACTOR: LazyLock<Redactor> =
        LazyLock::new(|| Redactor::new(&Kind::ALL, vec![pattern()]).unwrap());
    static FILTER: LazyLock<Filter> = LazyLock::new(|| Filter {
        grep: Some(Grep::new(pattern())),
        ..Filter::default()
    });
    let arena = &mut Arena::default();
    FILTER.passes(arena, conversation).unwrap();
    REDACTOR.redact(arena, conversation).unwrap();
    let printed = formats::markdown::write(arena, conversation, &mut Writer::default());
    for done in [
        printed,
        formats::content_digest(arena, conversation).map(drop),
    ] {
        assert!(matches!(
            done.map_err(|error| error.code),
            Ok(()) | Err(Code::DamagedImport)
        ));
    }
}

struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        let mut byte = || usize::from(self.0.next().copied().unwrap_or_default());
        (if count > 256 {
            byte() << 8 | byte()
        } else {
            byte()
        }) % count
    }

    fn change(&mut self, value: &mut Value) {
        (0..self.below(6)).for_each(|_| self.change_once(value));
    }

    /// Goes down into a value, and there removes, repeats, adds or replaces something.
    fn change_once(&mut self, value: &mut Value) {
        let (key, other) = MEMBERS[self.below(MEMBERS.len())].clone();
        match (value, self.below(16)) {
            (Value::Array(items), action) if !items.is_empty() => {
                match (self.below(items.len()), action) {
                    (at, 0) => _ = items.remove(at),
                    (at, 1) => items.insert(self.below(items.len()), items[at].clone()),
                    (at, 2) => items.insert(at, other),
                    (at, _) => self.change_once(&mut items[at]),
                }
            }
            (Value::Object(members), action) if !members.is_empty() => {
                let name = members
                    .keys()
                    .nth(self.below(members.len()))
                    .unwrap()
                    .clone();
                let namesakes: Vec<_> = MEMBERS.iter().filter(|(key, _)| *key == name).collect();
                match action {
                    0 => _ = members.remove(&name),
                    1 | 2 => _ = members.insert(key, other),
                    3 | 4 if !namesakes.is_empty() => {
                        members[&name] = namesakes[self.below(namesakes.len())].1.clone()
                    }
                    _ => self.change_once(&mut members[&name]),
                }
            }
            (value, _) => *value = other,
        }
    }
}
