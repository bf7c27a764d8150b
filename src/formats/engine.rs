//! The steps of an import and of an export, which are the same for every format.

use super::envelope::{self, Envelope};
use super::hints::{echo::Resolver, pack};
use super::reading::{Reading, UNSEEN_ID, content_id, metadata};
use super::recognise::Fit;
use super::transcript::seal::Sealer;
use super::transcript::{At, Message, Transcript, open};
use super::writing::{Finding, Loss, Writing, aliases};
use super::{FORMATS, Format, Kind, defect::Defects, identify, recognise};
use crate::error::{Code, Error, Result};
use crate::json::tree::{Arena, Node, Numbers, Parser, Spacing, Style, Text, print};
use crate::json::{Str, Value, Writer};
use crate::memory;
use crate::model::build::{self, Repeats};
use crate::model::{self, Bytes, Conversation, Record};
use crate::schema::Shape;

#[derive(Clone, Copy, Default)]
pub struct Import<'o> {
    /// `None` has each record say.
    pub format: Option<&'static Format>,
    pub id: Option<Str<'o>>,
    /// A conversation to add the messages to.
    pub after: Option<&'o Conversation>,
    /// Whether nobody will see the id, which then need not be worked out from the content.
    pub is_id_unseen: bool,
}

/// The conversation in a record, and its format. That is `None` for a snapshot of ours.
pub fn import(
    arena: &mut Arena,
    text: &[u8],
    options: Import<'_>,
) -> Result<(Conversation, Option<&'static Format>)> {
    arena.run(|arena| {
        let record = Parser::of_records(arena).several(text, recognise::is_message)?;
        let format = match options
            .format
            .map_or_else(|| identify(arena, record), Kind::Read)
        {
            Kind::Read(format) => format,
            Kind::Snapshot => return Ok((model::load(text)?, None)),
            other => return Err(other.refusal(None)),
        };
        let conversation = read(arena, record, text, format, options);
        // A reader may find nothing wrong with a record that it makes nothing of.
        let is_misread = options.format.is_some()
            && (format.recognises)(recognise::inner(arena, record)) == Fit::No
            && identify(arena, record) != Kind::Unknown;
        let conversation = conversation.and_then(|read| {
            if is_misread {
                Err(Error::new(Code::WrongFormat, ""))
            } else {
                Ok(read)
            }
        });
        let conversation =
            conversation.map_err(|error| with_true_format(error, arena, record, format))?;
        Ok((conversation, Some(format)))
    })
}

pub fn identify_text(arena: &mut Arena, text: &[u8]) -> Result<Kind> {
    arena.run(|arena| {
        Ok(identify(
            arena,
            Parser::of_records(arena).several(text, recognise::is_message)?,
        ))
    })
}

/// What is wrong with a record of another format is that, and not the first thing that a reader met.
#[cold]
fn with_true_format(
    error: Error,
    arena: &Arena,
    record: Node<'_>,
    format: &'static Format,
) -> Error {
    let (kind, record) = (identify(arena, record), recognise::inner(arena, record));
    match kind {
        _ if error.code == Code::OutOfMemory => error,
        Kind::Unknown => error,
        Kind::Read(found) if (found.recognises)(record) <= (format.recognises)(record) => error,
        _ if error.code == Code::WrongFormat => kind.refusal(Some(format)).within(&error.path[1..]),
        _ => kind.refusal(Some(format)),
    }
}

fn read<'a>(
    arena: &'a Arena,
    record: Node<'a>,
    text: &[u8],
    format: &'static Format,
    options: Import<'a>,
) -> Result<Conversation> {
    let earlier = options
        .after
        .map(|earlier| open::open(arena, earlier, format.key))
        .transpose()?;
    let earlier = earlier.map(|earlier| arena.keep(earlier));
    let with_aliases = |earlier: &'a Transcript<'a>| {
        (
            earlier.messages,
            aliases(&mut Writing::new(arena, earlier, Export::to(format))),
        )
    };
    let (mut reading, envelope) = (
        Reading::new(arena, earlier.map(with_aliases)),
        Envelope::of(record),
    );
    let mut head = match &envelope {
        Some(envelope) => (format.read)(&mut reading, envelope.inner)
            .map_err(|error| error.within(&format!(".{}", envelope.path)))?,
        None => (format.read)(&mut reading, record)?,
    };
    if let Some(envelope) = envelope {
        envelope.keep_in(arena, &head.kept);
        (head.id, head.whole) = (envelope.id.or(head.id), record);
    }
    metadata::count_once(arena, reading.messages());
    let (messages, first_new) = reading.finish();
    let given = options
        .id
        .map(|id| Text::trusted(arena.written(|out| out.raw(id.body()))));
    let id = given
        .or(earlier.as_ref().map(|earlier| earlier.id))
        .or(head.id);
    let transcript = arena.keep(Transcript {
        id: (id.or(options.is_id_unseen.then_some(UNSEEN_ID)))
            .unwrap_or_else(|| content_id(arena, head.whole)),
        metadata: head.metadata,
        work: head.work,
        messages,
        kept: earlier.map_or(head.kept, |earlier| earlier.kept.clone()),
        may_have_surrogate: ["\\ud", "\\uD"]
            .iter()
            .any(|escape| memchr::memmem::find(text, escape.as_bytes()).is_some()),
    });
    (format.write)(&mut Writing::learning(arena, format, transcript));

    let sealer = Sealer {
        arena,
        key: format.key,
    };
    match options.after {
        Some(earlier) => appended(&sealer, earlier, messages, first_new, head.beside),
        None => {
            let mut json = Writer::expecting(text.len() + text.len() / 2 + 256);
            print(sealer.conversation(transcript), Style::COMPACT, &mut json)?;
            model::load_shared(Bytes::Owned(memory::trimmed(json.into_bytes())))
        }
    }
}

/// Messages that are added are there to be sent on, so they keep no defect. The first holds what
/// stood `beside` them, which no export writes.
fn appended<'a>(
    sealer: &Sealer<'a>,
    earlier: &Conversation,
    messages: &'a [Message<'a>],
    first_new: usize,
    beside: Node<'a>,
) -> Result<Conversation> {
    let mut added = memory::with_capacity(messages.len() - first_new)?;
    for (index, message) in messages.iter().enumerate().skip(first_new) {
        message.keeps.set(Defects::NONE);
        if added.is_empty() {
            message.kept.set(
                sealer.arena,
                "envelope",
                super::hints::residue::adding(sealer.arena, beside).unless_empty(),
            );
        }
        let wire = sealer.message(&messages[first_new..=index]);
        let json = sealer.arena.written(|out| print(wire, Style::COMPACT, out));
        match build::record_from(
            Shape::Message,
            Value::trusted(json.as_bytes()),
            Repeats::LastWins,
        )? {
            Record::Message(message) => added.push(message),
            _ => unreachable!("a message was asked for"),
        }
    }
    Ok(earlier.with_messages(earlier.messages.appended(added)?))
}

#[derive(Clone, Copy)]
pub struct Export<'o> {
    pub format: &'static Format,
    /// The field of a message in which a host takes reasoning back, where the format has none.
    pub reasoning_field: Option<&'static str>,
    /// Whether the record will stand in a file, where nothing else says which conversation it was.
    pub needs_id: bool,
    /// Whether numbers will be read as floats.
    pub rounds_numbers: bool,
    /// Whether messages of the format stay as they were read, also where a provider would refuse them.
    pub is_verbatim: bool,
    /// How a user can allow dropping a text, a call, a result or a file. `None` if that is allowed.
    pub remedy: Option<&'o str>,
}

impl Export<'_> {
    pub fn to(format: &'static Format) -> Self {
        Self {
            format,
            reasoning_field: None,
            needs_id: false,
            rounds_numbers: false,
            is_verbatim: false,
            remedy: None,
        }
    }
}

pub struct Exported<'a> {
    pub record: Node<'a>,
    pub losses: Vec<Loss>,
}

pub fn export<'a>(
    arena: &'a Arena,
    conversation: &'a Conversation,
    options: Export<'a>,
) -> Result<Exported<'a>> {
    let transcript = arena.keep(open::open(arena, conversation, options.format.key)?);
    let mut writing = Writing::new(arena, transcript, options);
    writing.report_stand_ins(conversation);
    let record = (options.format.write)(&mut writing);
    let record = envelope::around(&mut writing, record);
    writing.report_of_record(record);
    let losses = writing.finish()?.losses;
    if let Some((remedy, loss)) = options
        .remedy
        .zip(losses.iter().find(|loss| loss.is_content))
    {
        let reason = format!("{}; {remedy}", loss.message);
        return Err(Error::new(Code::WouldLose, reason).within(&loss.path()[1..]));
    }
    Ok(Exported { record, losses })
}

/// How records are exported to a file.
pub struct Writes {
    pub format: &'static Format,
    /// As in [`Export`].
    pub remedy: Option<String>,
    pub indent: Option<usize>,
}

impl Writes {
    pub fn write(
        &self,
        arena: &mut Arena,
        conversation: &Conversation,
        out: &mut Writer,
    ) -> Result<Vec<Loss>> {
        let options = Export {
            needs_id: true,
            remedy: self.remedy.as_deref(),
            ..Export::to(self.format)
        };
        let style = Style {
            spacing: self.indent.map_or(Spacing::None, Spacing::Indented),
            numbers: Numbers::Portable,
            ..Style::COMPACT
        };
        arena.run(|arena| {
            let Exported { record, losses } = export(arena, conversation, options)?;
            print(record, style, out)?;
            Ok(losses)
        })
    }
}

/// The value that an import packed as an artifact or a run.
pub fn unpacked<'a>(arena: &'a Arena, value: Node<'a>) -> Result<Node<'a>> {
    pack::unpacked(arena, value, &mut Resolver::new(arena, &[]))
        .map_err(|_| open::damaged(At::ROOT))
}

/// The defects that imported messages keep, and that would make their provider refuse them.
pub fn findings(arena: &mut Arena, conversation: &Conversation) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for format in FORMATS.iter().filter(|format| format.provider.is_some()) {
        let is_own = |message| Format::of_message(message) == Some(format);
        if conversation.messages.iter().any(is_own) {
            let found = arena.run(|arena| {
                let transcript = arena.keep(open::open(arena, conversation, format.key)?);
                let mut writing = Writing::new(arena, transcript, Export::to(format));
                (format.write)(&mut writing);
                Ok(writing.findings())
            })?;
            findings.try_reserve(found.len())?;
            findings.extend(found);
        }
    }
    Ok(findings)
}
