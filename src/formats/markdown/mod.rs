//! A conversation as Markdown, for people to read.
//!
//! ```text
//! # A weekend in Porto
//!
//! ## User
//!
//! > \# Book two seats
//! ```
//!
//! All that a user, a model or a tool wrote stands in a quotation, so no line of it begins as ours do.

mod page;

use super::transcript::{Arguments, Body, Content, File, Message, Outcome, Part, Role, open};
use crate::error::Result;
use crate::json::Writer;
use crate::json::tree::{Arena, Node, Spacing, Style, Text, print};
use crate::model::Conversation;
use crate::schema::base64::decoded_length;
use page::Page;

/// What options call it.
pub const NAME: &str = "markdown";

pub fn write(arena: &mut Arena, conversation: &Conversation, out: &mut Writer) -> Result<()> {
    arena.run(|arena| {
        let transcript = open::open(arena, conversation, open::NO_HINTS)?;
        let mut printer = Printer {
            arena,
            page: Page::new(out),
            conversation,
        };
        let metadata = transcript.metadata;
        printer.page.heading(
            "#",
            metadata
                .get("title")
                .name()
                .unwrap_or(transcript.id)
                .lossy(arena),
        );
        printer.details(
            "Conversation",
            [Some(transcript.id), metadata.get("createdAt").name()],
        );
        transcript
            .messages
            .iter()
            .for_each(|message| printer.message(message));
        for work in transcript.work.members() {
            printer.details("Also", [Some(work.key)]);
            printer.value(work.value);
        }
        Ok(())
    })
}

struct Printer<'a, 'o> {
    arena: &'a Arena,
    page: Page<'o>,
    conversation: &'a Conversation,
}

impl<'a> Printer<'a, '_> {
    fn details<const N: usize>(&mut self, label: &'static str, details: [Option<Text<'a>>; N]) {
        let details = details
            .into_iter()
            .flatten()
            .map(|detail| detail.lossy(self.arena));
        self.page.label(label, details);
    }

    fn message(&mut self, message: &Message<'a>) {
        let role = match message.role {
            Role::System => "System",
            Role::User => "User",
            Role::Assistant => "Assistant",
            Role::Tool => "Tool",
        };
        self.page.heading("##", role);
        let said = |key| message.metadata.get(key).name();
        let status = (message.status != "complete").then(|| message.status.into());
        let details = [status, said("model"), said("createdAt")]
            .into_iter()
            .flatten();
        self.page
            .label("", details.map(|detail| detail.lossy(self.arena)));
        message.parts.iter().for_each(|part| self.part(part));
        if !message.metadata.get("error").is_nothing() {
            self.details("Error", []);
            self.value(message.metadata.get("error"));
        }
    }

    fn part(&mut self, part: &Part<'a>) {
        let arena = self.arena;
        match part.body {
            Body::Text(text) => self.page.prose(text.lossy(arena)),
            Body::Reasoning { text, .. } => {
                self.details("Reasoning", []);
                self.page.prose(text.lossy(arena));
                self.page.label("End of reasoning", []);
            }
            Body::Redacted(_) => self.details("Reasoning that the provider redacted", []),
            Body::File(file) => self.file(file),
            Body::Source(source) => self.details("Source", [source.title, source.uri]),
            Body::Call(call) => {
                self.details("Call", [Some(call.name), Some(call.id)]);
                self.value(match call.arguments {
                    Arguments::Whole(arguments) => arguments,
                    Arguments::Raw(text) => text.into(),
                });
            }
            Body::Result(result) => self.result(result),
            Body::Approval(approval) => {
                let decision = Some(approval.decision.name().into());
                self.details(
                    "Approval",
                    [decision, Some(approval.call_id), approval.reason],
                );
            }
            Body::Opaque { .. } | Body::Other { .. } => {
                self.details("Other part", []);
                self.value(part.unknown_fields(arena));
            }
        }
    }

    fn file(&mut self, file: File<'a>) {
        let place = match file.content {
            Content::Uri(uri) => uri,
            Content::Base64(base64) => {
                let size = decoded_length(base64.body().as_bytes());
                self.arena.formatted(format_args!("{size} bytes"))
            }
            Content::Reference { namespace, id } => {
                self.arena.formatted(format_args!("{id} at {namespace}"))
            }
        };
        self.details("File", [file.name, file.media_type, Some(place)]);
    }

    fn result(&mut self, result: Outcome<'a>) {
        let label = match result {
            Outcome { is_error: true, .. } => "Error",
            Outcome {
                is_preliminary: true,
                ..
            } => "Preliminary result",
            _ => "Result",
        };
        let tool = self
            .conversation
            .tool_name(result.call_id.quoted(self.arena));
        let tool = tool.map(|name| Text::of(self.arena, name));
        self.details(label, [tool, Some(result.call_id), result.denial]);
        match result.items {
            None => self.value(result.output),
            Some(items) => items.iter().for_each(|item| match item.body {
                Body::Text(text) => self.value(text.into()),
                _ => self.part(item),
            }),
        }
    }

    fn value(&mut self, value: Node<'a>) {
        if let Node::Text(text) = value {
            return self.page.code("", text.lossy(self.arena));
        }
        let style = Style {
            spacing: Spacing::Indented(2),
            ..Style::COMPACT
        };
        self.page
            .code("json", self.arena.written(|out| print(value, style, out)));
    }
}
