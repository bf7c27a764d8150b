//! Reporting what a format cannot hold.

use super::Writing;
use crate::formats::hints::{ITEM, Kept, residue};
use crate::formats::reading::{is_content_id, metadata};
use crate::formats::transcript::{At, Body, Message, OUTPUT_MARK, Outcome, Part, TRIMMED};
use crate::formats::{Format, media};
use crate::json::describe;
use crate::json::tree::{Member, Node, Text, must};
use crate::memory;
use crate::model::Conversation;

pub struct Loss {
    at: At,
    /// The steps from there to a field.
    field: String,
    pub message: String,
    /// Whether a text, a call, a result or a file was dropped.
    pub is_content: bool,
}

impl Loss {
    pub fn path(&self) -> String {
        self.at.path(|index| index.to_string()) + &self.field
    }

    /// Its path without the indexes, and its message. Reports count by this.
    pub fn kind(&self) -> String {
        format!(
            "{}{}: {}",
            self.at.path(|_| "*".into()),
            self.field,
            self.message
        )
    }
}

/// The fields that say nothing which an export could hold.
const BOOKKEEPING: [&str; 5] = ["id", "type", OUTPUT_MARK, "x-blobs", TRIMMED];

/// The flag of a result that said it failed, in a format that has no field for that.
pub const HAS_ERROR_FLAG: &str = "has_error_flag";
/// Fields in which hosts and datasets keep replies or files that no reader maps.
const UNREAD_CONTENT: &[&str] = &[
    "image",
    "video",
    "candidates",
    "automaticFunctionCallingHistory",
    "automatic_function_calling_history",
    "system_prompt",
    "images",
    "audios",
    "videos",
    "attachments",
    "choices",
    "chosen",
    "rejected",
    "chosen_messages",
    "rejected_messages",
    "preferred_output",
    "non_preferred_output",
];

impl<'a> Writing<'a> {
    fn add_loss(&mut self, at: At, field: String, what: &str, is_content: bool) {
        if !self.is_learning {
            let message = format!(
                "the {} format has no place for {what}",
                self.options.format.name
            );
            must(memory::check());
            must(memory::push(
                &mut self.report.losses,
                Loss {
                    at,
                    field,
                    message,
                    is_content,
                },
            ));
        }
    }

    /// Reports a lesser loss. `what` follows "has no place for".
    pub fn lose(&mut self, at: At, what: &str) {
        self.add_loss(at, String::new(), what, false);
    }

    /// The same for what lies `steps` below, such as `.metadata`.
    pub fn lose_below(&mut self, at: At, steps: &str, what: &str) {
        self.add_loss(at, steps.into(), what, false);
    }

    pub fn lose_field(&mut self, at: At, steps: &str, key: Text<'a>, what: &str) {
        if !self.is_learning {
            self.lose_below(
                at,
                &(steps.to_owned() + &describe::key_step(key.quoted(self.arena))),
                what,
            );
        }
    }

    /// Reports a whole part. `circumstance` is empty, or begins with a space.
    pub fn lose_part(&mut self, part: &Part<'a>, circumstance: &str) {
        let is_content = match part.body {
            Body::Text(text) => !text.is_blank(),
            Body::Result(result) => !result.is_preliminary,
            Body::Call(_) | Body::File(_) => true,
            // One with a slot stood beside the content, as an annotation does.
            Body::Opaque { .. } => !Format::hints_of(part.kept.wire).has("slot"),
            _ => false,
        };
        let what = format!("this {} part{circumstance}", self.quoted(part.body.kind()));
        self.add_loss(part.at, String::new(), &what, is_content);
    }

    /// What was `written` for a part. If that is nothing, the part is reported.
    pub fn or_lose(&mut self, part: &Part<'a>, written: Option<Node<'a>>) -> Option<Node<'a>> {
        if written.is_none() {
            self.lose_part(part, "");
        }
        written
    }

    /// Reports the fields of a text, a file or an opaque part that no format holds. Items name two of them otherwise.
    pub fn lose_rest_of_content(&mut self, part: &Part<'a>, holds_name: bool) {
        const HELD: [&str; 9] = [
            "name",
            "filename",
            "text",
            "uri",
            "data",
            "mimeType",
            "mediaType",
            "provider",
            "raw",
        ];
        self.lose_rest(&part.kept, part.at, &HELD[if holds_name { 0 } else { 2 }..]);
    }

    pub fn lose_rest_of_message(&mut self, message: &Message<'a>) {
        // What a provider's record said is written from its hints, or reported with them.
        let is_copy = Format::of(message.kept.wire).is_some_and(|format| format.provider.is_some())
            && (message.metadata.members().iter())
                .all(|member| metadata::KEYS.contains(&member.key.body()));
        let status = if message.status == "complete" {
            "status"
        } else {
            ""
        };
        let metadata = if is_copy { "metadata" } else { "" };
        self.lose_rest(
            &message.kept,
            message.at,
            &["role", "parts", status, metadata],
        );
    }

    fn quoted(&self, text: Text<'a>) -> String {
        let quoted = describe::quote(text.quoted(self.arena));
        format!("'{}'", &quoted[1..quoted.len() - 1])
    }

    /// Reports each field of a stored record that is not among those `held`.
    #[inline]
    pub fn lose_rest(&mut self, kept: &Kept<'a>, at: At, held: &[&str]) {
        self.lose_rest_but(kept, at, held, &[]);
    }

    /// The same, where some of another format's own fields were `mapped`.
    pub fn lose_rest_but(&mut self, kept: &Kept<'a>, at: At, held: &[&str], mapped: &[&str]) {
        for &Member { key, value } in kept.wire.members() {
            let name = key.body();
            let is_idle = name == "isError" && (!value.is_true() || kept.is(HAS_ERROR_FLAG));
            if held.contains(&name)
                || BOOKKEEPING.contains(&name)
                || name == self.options.format.key
                || is_idle
            {
                continue;
            }
            match Format::keyed(name) {
                Some(format) => self.lose_own_fields(at, format, value, mapped),
                None => self.lose_field(at, "", key, "this field"),
            }
        }
    }

    /// Reports what the `hints` of a format hold of its source.
    pub fn lose_own_fields(&mut self, at: At, format: &Format, hints: Node<'a>, mapped: &[&str]) {
        let [own, more, item, around] = [
            hints,
            hints.get("more"),
            hints.get(ITEM),
            hints.get("around"),
        ]
        .map(|residue| residue::added_names(self.arena, residue));
        let added = [hints, hints.get("around")]
            .into_iter()
            .flat_map(|residue| residue.get(residue::ADDED).members());
        let is_reply = |member: &Member<'a>| member.key == "response" && member.value.is_object();
        let is_content = added
            .filter(|member| !member.value.is_empty())
            .any(|member| UNREAD_CONTENT.contains(&member.key.body()) || is_reply(member));
        let names = [&more, &own, &item, &around]
            .into_iter()
            .flat_map(|names| names.iter())
            .filter(|name| !mapped.contains(&name.body()));
        // ChatGPT's hints have a name for each node of a tree.
        let mut names: Vec<_> = names
            .map(|name| {
                name.body()
                    .split_once("mapping.")
                    .map_or(*name, |_| "mapping".into())
            })
            .take(8)
            .map(|name| self.quoted(name))
            .collect();
        names.dedup();
        if !names.is_empty() {
            let what = format!("the {} format's own {}", format.name, names.join(", "));
            self.add_loss(at, format!("[\"{}\"]", format.key), &what, is_content);
        }
    }

    /// Reports each record with a URI of ours, unless that is a whole file's: a writer then reports the file.
    pub fn report_stand_ins(&mut self, conversation: &Conversation) {
        let scheme = memchr::memmem::Finder::new("aiconv-");
        let transcript = self.transcript;
        for (stored, message) in conversation.messages.iter().zip(transcript.messages) {
            if scheme.find(stored.json()).is_some() {
                message
                    .parts
                    .iter()
                    .for_each(|part| self.report_stand_ins_of(part));
                self.report_stand_ins_in(message.kept.wire, message.at, "parts");
            }
        }
        if scheme.find(conversation.head.fields().json()).is_some() {
            self.report_stand_ins_in(transcript.kept.wire, At::ROOT, "messages");
        }
    }

    fn report_stand_ins_of(&mut self, part: &Part<'a>) {
        match part.body {
            Body::File(file) if file.is_stand_in() => {}
            Body::Redacted(None) => {}
            Body::Result(Outcome {
                items: Some(items), ..
            }) if self.options.format.provider.is_some() => {
                items.iter().for_each(|item| self.report_stand_ins_of(item));
            }
            _ => self.report_stand_ins_in(part.kept.wire, part.at, ""),
        }
    }

    fn report_stand_ins_in(&mut self, record: Node<'a>, at: At, but: &str) {
        let own = self.arena.filtered(record, |member| member.key != but);
        if own.any(&|value| media::holds_stand_in(value.word())) {
            self.lose(at, "bytes that were stripped or externalized");
        }
    }

    /// Reports what the finished `record` will lose where it goes.
    pub fn report_of_record(&mut self, record: Node<'a>) {
        let id = self.transcript.id;
        let is_id = |member: &Member<'a>| crate::formats::reading::own_id(member.value) == Some(id);
        if self.options.needs_id && !is_content_id(id) && !record.members().iter().any(is_id) {
            self.lose_below(At::ROOT, ".id", "the id of a conversation");
        }
        if self.options.rounds_numbers && record.has_long_number() {
            let message =
                "a number has more digits than a float, and is rounded: a batch writes it whole"
                    .into();
            let (at, field, is_content) = (At::ROOT, String::new(), false);
            must(memory::push(
                &mut self.report.losses,
                Loss {
                    at,
                    field,
                    message,
                    is_content,
                },
            ));
        }
    }
}
