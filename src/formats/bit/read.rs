//! Bit's snapshots as ours. Nothing is cancelled or repaired on the way.

use super::work::{self, List};
use super::{NAME, values};
use crate::error::Result;
use crate::formats::hints::Kept;
use crate::formats::media::{self, UNKNOWN_TYPE};
use crate::formats::reading::chat::role_named;
use crate::formats::reading::{Head, Reading, expect};
use crate::formats::transcript::*;
use crate::json::tree::{Arena, Keys, Map, Member, Node, Pile, Text, object, text};

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let (arena, id) = (
        cx.arena,
        expect::text(expect::object(record)?, "conversationId")?,
    );
    for list in [List::Artifacts, List::Runs] {
        expect::each(
            record.get(list.key()),
            &format!(".{}", list.key()),
            |item| expect::text(item, list.id_key()).map(drop),
        )?;
    }
    let mut reader = Reader::new(cx, record);
    expect::each(record.get("messages"), ".messages", |message| {
        reader.message(message)
    })?;
    let work = reader.unplaced();
    let kept = Kept::read_from(record);
    kept.set(
        arena,
        "has_surrogates",
        record.has_surrogate().then_some(true),
    );
    let time = |key| values::known_time(arena, record.get(key));
    let is_beside =
        |member: &Member<'a>| !matches!(member.key.body(), "messages" | "artifacts" | "runs");
    Ok(Head {
        id: Node::from(id).name(),
        whole: record,
        metadata: object!(arena, "title": record.get("title").text(), "createdAt": time("createdAt"), "updatedAt": time("updatedAt")),
        work,
        kept,
        beside: arena.updated(arena.filtered(record, is_beside), work.members()),
    })
}

struct Reader<'a, 'r> {
    cx: &'r mut Reading<'a>,
    artifacts: Keys<'a, 'a>,
    /// The versions of all artifacts, and the runs. Each is absent once a message has it.
    versions: Pile<'a, Node<'a>>,
    runs: Pile<'a, Node<'a>>,
    /// The places in `versions`, by the artifact's id and the version's number.
    places: Map<(Text<'a>, Option<i64>), Pile<'a, usize>>,
    run_ids: Keys<'a, 'a>,
}

impl<'a, 'r> Reader<'a, 'r> {
    fn new(cx: &'r mut Reading<'a>, record: Node<'a>) -> Self {
        let arena = cx.arena;
        let [artifacts, listed] =
            [List::Artifacts, List::Runs].map(|list| list.in_record(arena, record));
        let (mut versions, mut runs, mut places) = (arena.pile(), arena.pile(), Map::default());
        for artifact in artifacts {
            for &version in work::versions_of(arena, artifact.value).iter() {
                places
                    .entry((artifact.key, version.get("version").integer()), || {
                        arena.pile()
                    })
                    .push(versions.len());
                versions.push(version);
            }
        }
        runs.extend(listed.iter().map(|run| {
            let run = work::run(arena, run.value);
            arena.with(
                run,
                "startedAt",
                values::known_time(arena, run.get("startedAt")),
            )
        }));
        let (artifacts, run_ids) = (Keys::of(artifacts), Keys::of(listed));
        Self {
            cx,
            artifacts,
            versions,
            runs,
            places,
            run_ids,
        }
    }

    fn unplaced(&self) -> Node<'a> {
        let arena = self.cx.arena;
        let left = |all: &[Node<'a>]| {
            arena
                .list(all.iter().copied().filter(|each| !each.is_absent()))
                .unless_empty()
        };
        object!(arena, ARTIFACTS: left(&self.versions), RUNS: left(&self.runs))
    }

    fn message(&mut self, source: Node<'a>) -> Result<()> {
        let (arena, number) = (self.cx.arena, self.cx.messages().len() + 1);
        let id = self.cx.ids.take(values::name(
            expect::text(source, "messageId")?,
            text!(arena, "m{number}"),
        ));
        let role = match source.get("role") {
            Node::Text(name) if !name.is_blank() => {
                role_named(name.body()).unwrap_or(Role::Assistant)
            }
            Node::Text(_) | Node::Null | Node::Absent => Role::User,
            _ => return Err(expect::mismatch_at(source, "role", "a string")),
        };
        let mut parts = arena.pile();
        expect::each(source.get("parts"), ".parts", |part| {
            expect::text(part, "kind")?;
            let (wanted, start) = (expect::text(part, "partId")?, parts.len());
            self.parts(part, &mut parts);
            self.name(&mut parts[start..], wanted.into(), id);
            Ok(())
        })?;
        for (slot, step, id_key) in [
            ("attachments", ".attachments", "attachmentId"),
            ("citations", ".citations", "citationId"),
        ] {
            expect::each(source.get(slot), step, |item| {
                let body = if slot == "citations" {
                    citation(item)
                } else {
                    self.attachment(item, true)
                };
                let mut part = body.map_or_else(
                    || self.cx.opaque(NAME, item),
                    |body| self.cx.part(body, item),
                );
                part.kept.set(arena, "slot", slot);
                self.name(std::slice::from_mut(&mut part), item.get(id_key), id);
                parts.push(part);
                Ok(())
            })?;
        }
        let run = source
            .get("runId")
            .text()
            .and_then(|id| self.run_ids.position(id));
        if let Some(data @ Node::Object(_)) = run.map(|place| std::mem::take(&mut self.runs[place]))
        {
            let part = self.cx.part(
                Body::Other {
                    kind: RUN.into(),
                    data,
                },
                Node::Absent,
            );
            parts.push(Part {
                id: self.cx.id_below(id, "run".into()),
                ..part
            });
        }
        let message = self.cx.add_named(id, role, parts, Kept::read_from(source));
        message.metadata = metadata(arena, source);
        message.status =
            match values::choice(source.get("status"), values::MESSAGE_STATUSES, "complete") {
                "draft" => "pending",
                "cancelled" => "interrupted",
                status => status,
            };
        Ok(())
    }

    /// Gives ids to the parts made from one object. The first stands for it.
    fn name(&mut self, parts: &mut [Part<'a>], wanted: Node<'a>, message: Text<'a>) {
        let id = self
            .cx
            .ids
            .take(values::name(wanted, text!(self.cx.arena, "{message}.part")));
        for (index, part) in parts.iter_mut().enumerate() {
            part.id = if index == 0 {
                id
            } else {
                self.cx.id_below(id, part.body.kind())
            };
        }
    }

    fn parts(&mut self, source: Node<'a>, parts: &mut Pile<'a, Part<'a>>) {
        let text = source.get("text").text().unwrap_or_default();
        let body = match source.get("kind").word() {
            "text" | "markdown" | "code" => Some(Body::Text(text)),
            "reasoning" => Some(Body::Reasoning {
                text,
                signature: source.get("signature").text(),
            }),
            "image" => source
                .get("url")
                .text()
                .and_then(|url| self.cx.file_at(FileKind::Image, url))
                .map(Body::File),
            "file" => self.attachment(source.get("attachment"), false),
            "citation" => citation(source.get("citation")),
            "artifact" => self.version(source),
            "tool-call"
                if ["toolCallId", "toolName"]
                    .iter()
                    .all(|key| source.get(key).text().is_some()) =>
            {
                return self.call(source, parts);
            }
            "tool-result" if source.get("outcome").is_object() => {
                if let Some(call) = self.cx.calls.answer(source.get("toolCallId"), Node::Absent) {
                    let part = self.result(call, source);
                    part.kept.set(self.cx.arena, "slot", "parts");
                    return parts.push(part);
                }
                None
            }
            _ => None,
        };
        parts.push(body.map_or_else(
            || self.cx.opaque(NAME, source),
            |body| self.cx.part(body, source),
        ));
    }

    fn version(&mut self, source: Node<'a>) -> Option<Body<'a>> {
        let id = source.get("artifactId").name()?;
        let wanted = [
            source.get("artifactVersion"),
            self.artifacts.get(id).get("version"),
        ];
        let number = wanted
            .into_iter()
            .find(|number| !number.is_absent())
            .map_or(Some(1), values::int);
        let place = self.places.get_mut(&(id, number))?.pop()?;
        let data = std::mem::take(&mut self.versions[place]);
        Some(Body::Other {
            kind: ARTIFACT.into(),
            data,
        })
    }

    /// In Bit a call is one part with its approval and its outcome.
    fn call(&mut self, source: Node<'a>, parts: &mut Pile<'a, Part<'a>>) {
        let (arena, raw) = (self.cx.arena, source.get("rawArguments").text());
        let arguments = match source.get("arguments") {
            Node::Absent | Node::Null => {
                raw.map_or(Arguments::Whole(Node::EMPTY_OBJECT), Arguments::Raw)
            }
            given => self.cx.arguments(given),
        };
        let part = self.cx.call(
            source.get("toolCallId"),
            source.get("toolName"),
            arguments,
            source,
        );
        match arguments {
            Arguments::Raw(_) if source.has("arguments") => part.kept.set(arena, "is_raw", true),
            Arguments::Whole(_) if raw.is_some() => part.kept.set(arena, "has_text", true),
            _ => {}
        }
        let Body::Call(call) = part.body else {
            unreachable!("a call was made");
        };
        parts.push(part);
        let is_waiting = values::choice(source.get("toolStatus"), values::TOOL_STATUSES, "")
            == "awaitingApproval";
        let decision = match values::choice(source.get("approval"), values::APPROVALS, "undecided")
        {
            "undecided" => is_waiting.then_some(Decision::Pending),
            "rejected" => Some(Decision::Rejected),
            _ => Some(Decision::Approved),
        };
        let approval = |decision| Body::Approval(Approval::of(call, decision));
        parts.extend(decision.map(|decision| self.cx.part(approval(decision), Node::Absent)));
        if source.get("outcome").is_object() {
            self.cx.calls.close_last();
            let holder = object!(arena, "outcome": source.get("outcome"));
            parts.push(self.result(call, holder));
        }
    }

    /// The result in the `outcome` of `holder`.
    fn result(&self, call: Call<'a>, holder: Node<'a>) -> Part<'a> {
        let (given, tool_name) = (holder.get("outcome"), holder.get("toolName").text());
        let message = given.get("error").get("message").text().unwrap_or_default();
        let outcome = match given.get("error").get("code").word() {
            _ if given.get("isSuccess").is_true() => {
                Outcome::of(given.get("value").or(given.get("text")), false)
            }
            "rejected" => Outcome::denied(Some(message)),
            _ => Outcome::of(message.into(), true),
        };
        let part = self.cx.result(
            call,
            Outcome {
                tool_name,
                ..outcome
            },
            holder,
        );
        part.kept.set(
            self.cx.arena,
            "has_text",
            given.get("text").text().map(|_| true),
        );
        part
    }

    fn attachment(&self, attachment: Node<'a>, may_be_image: bool) -> Option<Body<'a>> {
        let url = attachment
            .get("url")
            .filled()
            .filter(|&url| !url.body().starts_with("data:") && !media::is_stand_in(url));
        let is_image = may_be_image && attachment.get("kind").word() == "image";
        Some(Body::File(File {
            kind: if is_image {
                FileKind::Image
            } else {
                FileKind::File
            },
            media_type: attachment
                .get("contentType")
                .filled()
                .or(Some(UNKNOWN_TYPE.into())),
            name: attachment.get("name").text().filter(|_| !is_image),
            content: self
                .cx
                .inline(attachment.get("data"))
                .or(url.map(Content::Uri))?,
        }))
    }
}

fn citation(citation: Node<'_>) -> Option<Body<'_>> {
    let source = citation.get("source");
    let (uri, id, title) = (
        source.get("url").name(),
        source.get("sourceId").text(),
        source.get("title").text(),
    );
    (uri.is_some() || source.get("title").filled().is_some()).then_some(Body::Source(Source {
        uri,
        id,
        title,
    }))
}

fn metadata<'a>(arena: &'a Arena, message: Node<'a>) -> Node<'a> {
    let generation = message.get("metadata");
    object!(arena,
        "createdAt": values::known_time(arena, message.get("createdAt")),
        "model": generation.get("modelId").filled(),
        "usage": values::usage(arena, generation.get("usage")).unless_empty(),
        "feedback": Some(values::choice(message.get("feedback"), values::FEEDBACK, "none")).filter(|&feedback| feedback != "none"),
        "error": values::error(arena, message.get("error"), "unknown"),
    )
}
