//! From a snapshot to a transcript, with all that an import packed opened.

use super::*;
use crate::error::{Code, Error, Result};
use crate::formats::hints::echo::Resolver;
use crate::formats::hints::{Damaged, KEEPS_KEY, SIGNS, VERSION, VERSION_KEY, guard, pack};
use crate::formats::{FORMATS, Format};
use crate::json::tree::{Parser, object};
use crate::model::Conversation;
use crate::model::conventions::STAMP;
use crate::schema::table::MESSAGE_STATUSES;
use memchr::memmem::Finder;

/// The flag of a part whose output or raw content was changed by packing.
pub const IS_PACKED: &str = "is_packed";

/// A key that no format has.
pub const NO_HINTS: &str = "\0";

/// The transcript, whose records have the hints under `key`.
pub fn open<'a>(
    arena: &'a Arena,
    conversation: &'a Conversation,
    key: &'static str,
) -> Result<Transcript<'a>> {
    let (mut parser, mut wires) = (
        Parser::new(arena),
        arena.pile_for(conversation.messages.len()),
    );
    let head = conversation.head.fields().json();
    let (marks, surrogates) = (Finder::new(pack::MARK), Finder::new("\\ud"));
    let (mut has_marks, mut may_have_surrogate) = (false, false);
    let mut parse = |json: &'a [u8]| {
        has_marks = has_marks || marks.find(json).is_some();
        may_have_surrogate = may_have_surrogate || surrogates.find(json).is_some();
        parser.one(json)
    };
    let head = parse(head)?;
    for message in conversation.messages.iter() {
        wires.push(parse(message.json())?);
    }
    let wires = &*wires.finish();
    let mut opener = Opener {
        arena,
        key,
        echoes: has_marks.then(|| Resolver::new(arena, wires)),
    };
    let mut messages = arena.pile_for(wires.len());
    for (index, (stored, &wire)) in conversation.messages.iter().zip(wires).enumerate() {
        let at = At::ROOT.down(index);
        let (role, status) = (Role::ALL[stored.role()], MESSAGE_STATUSES[stored.status()]);
        messages.push(opener.message(wire, at, role, status)?);
    }
    let head = opener.opened(unstamped(arena, head), At::ROOT)?;
    let mut work = |field| opener.unpacked(head.get(field), At::ROOT);
    Ok(Transcript {
        id: head.get("id").text().unwrap_or_default(),
        metadata: head.get("metadata"),
        work: object!(arena, ARTIFACTS: work(ARTIFACTS)?, RUNS: work(RUNS)?),
        messages: messages.finish(),
        kept: opener.kept(head, At::ROOT)?,
        may_have_surrogate,
    })
}

/// A thread of a backup as its store had it. Where there was no room beside its stamp, that holds its fields.
fn unstamped<'a>(arena: &'a Arena, head: Node<'a>) -> Node<'a> {
    let Some(1) = head.get(STAMP).get("version").integer() else {
        return head;
    };
    let fields = head
        .get(STAMP)
        .get("fields")
        .text()
        .map(|json| Parser::new(arena).inside(json));
    arena.updated(
        arena.with(head, STAMP, Node::Absent),
        fields.unwrap_or_default().members(),
    )
}

#[cold]
pub fn damaged(at: At) -> Error {
    let reason = "the fields that an import left here are damaged";
    placed(Error::new(Code::DamagedImport, reason), at)
}

fn placed(error: Error, at: At) -> Error {
    error.within(&at.path(|index| index.to_string())[1..])
}

/// Whether reasoning has the text that it was imported with. An edit makes its signature void.
fn is_as_signed(arena: &Arena, reasoning: Node<'_>) -> bool {
    let signed = Format::hints_of(reasoning).get(SIGNS).text();
    signed.is_none_or(|signed| signed == guard::of(arena, reasoning.get("text")))
}

/// Whether the first release imported this message, from any format.
fn is_version_1(message: Node<'_>) -> bool {
    let hints = Format::hints_of(message);
    hints.is_object() && !hints.has(VERSION_KEY)
}

struct Opener<'a> {
    arena: &'a Arena,
    key: &'static str,
    /// `None` if nothing in the conversation is packed.
    echoes: Option<Resolver<'a>>,
}

impl<'a> Opener<'a> {
    fn unpacked(&mut self, value: Node<'a>, at: At) -> Result<Node<'a>> {
        match &mut self.echoes {
            Some(echoes) => {
                pack::unpacked(self.arena, value, echoes).map_err(|Damaged| damaged(at))
            }
            None => Ok(value),
        }
    }

    /// The record with the hints of every format unpacked.
    #[inline]
    fn opened(&mut self, mut record: Node<'a>, at: At) -> Result<Node<'a>> {
        if self.echoes.is_none() {
            return Ok(record);
        }
        for format in FORMATS {
            let hints = record.get(format.key);
            if !hints.is_absent() {
                // The version and the defects stand beside hints that became text.
                let beside = self
                    .arena
                    .filtered(hints, |m| m.key == VERSION_KEY || m.key == KEEPS_KEY);
                let hints = match self.unpacked(hints, at)? {
                    hints @ Node::Object(_) => self.arena.updated(hints, beside.members()),
                    other => other,
                };
                record = self.arena.with(record, format.key, hints);
            }
        }
        Ok(record)
    }

    #[inline]
    fn kept(&self, opened: Node<'a>, at: At) -> Result<Kept<'a>> {
        let hints = opened.get(self.key);
        match (hints, hints.get(VERSION_KEY)) {
            (Node::Absent | Node::Object(_), Node::Absent) => {}
            (_, version) if version.integer() == Some(VERSION) => {}
            (_, Node::Number(version)) => {
                let reason = format!(
                    "a later release imported this, with hints of version {version:.20}: upgrade"
                );
                return Err(placed(Error::new(Code::UnsupportedVersion, reason), at));
            }
            _ => return Err(damaged(at)),
        }
        Ok(Kept::stored(opened, hints))
    }

    fn message(
        &mut self,
        wire: Node<'a>,
        at: At,
        role: Role,
        status: &'static str,
    ) -> Result<Message<'a>> {
        let (is_version_1, listed) = (is_version_1(wire), wire.get("parts").items());
        let mut parts = self.arena.pile_for(listed.len());
        for (index, &part) in listed.iter().enumerate() {
            parts.push(self.part(part, at.down(index), is_version_1)?);
        }
        let opened = self.opened(wire, at)?;
        let kept = self.kept(opened, at)?;
        let keeps = match kept.get(KEEPS_KEY) {
            Node::Text(names) => Defects::named(names.body()),
            _ if kept.is_own() && !kept.hints().has(VERSION_KEY) => Defects::ALL,
            _ => Defects::NONE,
        };
        Ok(Message {
            id: wire.get("id").text().unwrap_or_default(),
            at,
            role,
            status,
            metadata: wire.get("metadata"),
            parts: parts.finish(),
            kept,
            keeps: keeps.into(),
            is_version_1,
        })
    }

    fn part(&mut self, wire: Node<'a>, at: At, is_version_1: bool) -> Result<Part<'a>> {
        let wire = self.opened(wire, at)?;
        let text = |key| wire.get(key).text();
        let sure = |key| text(key).unwrap_or_default();
        // The first release marked nothing, and packed whatever it imported.
        let is_packed = || {
            let is_marked = Format::hints_of(wire).get(IS_PACKED).is_true();
            is_marked || is_version_1 && !wire.has(OUTPUT_MARK)
        };
        let mut content = |key| match self.echoes.is_some() && is_packed() {
            true => self.unpacked(wire.get(key), at),
            false => Ok(wire.get(key)),
        };
        let body = match wire.get("type").word() {
            "text" => Body::Text(sure("text")),
            "reasoning" => Body::Reasoning {
                text: sure("text"),
                signature: text("signature").filter(|_| is_as_signed(self.arena, wire)),
            },
            "redacted_reasoning" => {
                let data = wire.get("data");
                Body::Redacted(
                    data.get("base64")
                        .text()
                        .filter(|base64| !base64.is_empty() || !data.has("x-blob")),
                )
            }
            "image" => file(wire, FileKind::Image),
            "file" => file(wire, FileKind::File),
            "reasoning_file" => file(wire, FileKind::OfReasoning),
            kind @ ("source" | "source-document") => Body::Source(Source {
                uri: text("uri").filter(|_| kind == "source"),
                id: text("sourceId"),
                title: text("title"),
            }),
            "tool_call" => Body::Call(Call {
                id: sure("callId"),
                name: sure("name"),
                arguments: match wire.get("arguments") {
                    Node::Object([]) if wire.get(INPUT_PENDING).is_true() => {
                        Arguments::Raw(sure(RAW_INPUT))
                    }
                    arguments => Arguments::Whole(arguments),
                },
            }),
            "tool_result" => {
                let output = content("output")?.or(Node::Null);
                let has_items =
                    wire.get("outputKind").word() == "content" && matches!(output, Node::List(_));
                Body::Result(Outcome {
                    call_id: sure("callId"),
                    tool_name: text("toolName"),
                    output,
                    items: has_items.then(|| self.items(output, at)),
                    kind: text("outputKind"),
                    denial: text("executionDeniedReason"),
                    is_error: wire.get("isError").is_true(),
                    is_preliminary: wire.get("preliminary").is_true(),
                    is_synthetic: wire.get("metadata").get("synthetic").is_true(),
                })
            }
            "approval" => Body::Approval(Approval {
                call_id: sure("callId"),
                id: text("approvalId"),
                reason: text("reason"),
                tool_name: text("toolName"),
                decision: match wire.get("status").word() {
                    "approved" => Decision::Approved,
                    "rejected" => Decision::Rejected,
                    _ => Decision::Pending,
                },
            }),
            "opaque" => Body::Opaque {
                provider: sure("provider"),
                raw: content("raw")?,
            },
            kind => Body::Other {
                kind: sure("type"),
                data: match kind {
                    ARTIFACT | RUN => self.unpacked(wire.get("data"), at)?,
                    _ => wire.get("data"),
                },
            },
        };
        Ok(Part {
            id: sure("id"),
            at,
            body,
            kept: self.kept(wire, at)?,
        })
    }

    /// Nothing has checked the items of an output, so one that is malformed is opaque.
    fn items(&self, output: Node<'a>, at: At) -> &'a [Part<'a>] {
        self.arena
            .collect(output.items().iter().enumerate().map(|(index, &item)| {
                let malformed = Body::Opaque {
                    provider: Text::default(),
                    raw: item,
                };
                let hints = Some(item.get(self.key)).filter(|hints| hints.is_object());
                Part {
                    id: Text::default(),
                    at: at.down(index),
                    body: item_body(self.arena, item).unwrap_or(malformed),
                    kept: Kept::stored(item, hints.into()),
                }
            }))
    }
}

fn file<'a>(wire: Node<'a>, kind: FileKind) -> Body<'a> {
    let uri = || Content::Uri(wire.get("uri").text().unwrap_or_default());
    Body::File(File {
        kind,
        media_type: wire.get("mimeType").text(),
        name: wire.get("name").text().filter(|_| kind != FileKind::Image),
        content: content_of(wire.get("data")).unwrap_or_else(uri),
    })
}

fn content_of(data: Node<'_>) -> Option<Content<'_>> {
    Some(match data.get("kind").word() {
        "bytes" | "base64" => Content::Base64(data.get("base64").text()?),
        "url" => Content::Uri(data.get("url").text()?),
        "provider_reference" => Content::Reference {
            namespace: data.get("namespace").text()?,
            id: data.get("id").text()?,
        },
        _ => return None,
    })
}

/// An item looks like a part, but the Dart SDK gives some of its fields other names.
fn item_body<'a>(arena: &'a Arena, item: Node<'a>) -> Option<Body<'a>> {
    let kind = match item.get("type").word() {
        "text" => return item.get("text").text().map(Body::Text),
        "opaque" => {
            let (provider, raw) = (item.get("provider").text()?, item.get("raw"));
            return Some(Body::Opaque { provider, raw });
        }
        "image" => FileKind::Image,
        "file" => FileKind::File,
        _ => return None,
    };
    Some(Body::File(File {
        kind,
        media_type: item.get("mediaType").text(),
        name: item.get("filename").text(),
        content: match content_of(item.get("data"))? {
            Content::Base64(base64) => Content::Base64(media::canonical_base64(arena, base64)?),
            other => other,
        },
    }))
}
