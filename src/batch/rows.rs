//! A row for each part, as Arrow columns.

use crate::json::unicode;
use crate::model::{Conversation, RecordRef};
use crate::schema::Kind;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use arrow_array::builder::{BooleanBuilder, Int64Builder, LargeStringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};

use std::borrow::Cow;
use std::sync::Arc;

/// The columns, each with its builder, how to take its kind of array, and whether it can be null.
macro_rules! columns {
    ($($name:ident: $builder:ident $cast:ident $nullable:literal,)*) => {
        #[derive(Default)]
        pub struct Rows { $($name: $builder,)* }

        impl Rows {
            pub fn finish(&mut self) -> RecordBatch {
                let columns = [$((
                    stringify!($name).trim_start_matches("r#"),
                    Arc::new(self.$name.finish()) as ArrayRef,
                    $nullable,
                ),)*];
                RecordBatch::try_from_iter_with_nullable(columns).expect("each row fills each column")
            }

            /// Adds the rows of a batch that [`Rows::finish`] made.
            pub fn append(&mut self, batch: &RecordBatch) {
                let mut columns = batch.columns().iter();
                $(if let Some(column) = columns.next() {
                    // Only a string column can fail, and only when 64-bit offsets overflow.
                    _ = self.$name.append_array(column.$cast());
                })*
            }
        }
    };
}

columns! {
    source: LargeStringBuilder as_string false,
    line: Int64Builder as_primitive false,
    conversation_id: LargeStringBuilder as_string false,
    message_id: LargeStringBuilder as_string false,
    part_id: LargeStringBuilder as_string false,
    message_index: Int64Builder as_primitive false,
    part_index: Int64Builder as_primitive false,
    role: LargeStringBuilder as_string false,
    status: LargeStringBuilder as_string false,
    r#type: LargeStringBuilder as_string false,
    text: LargeStringBuilder as_string true,
    tool_name: LargeStringBuilder as_string true,
    call_id: LargeStringBuilder as_string true,
    arguments: LargeStringBuilder as_string true,
    output: LargeStringBuilder as_string true,
    is_error: BooleanBuilder as_boolean true,
    media_type: LargeStringBuilder as_string true,
    byte_size: Int64Builder as_primitive true,
}

impl Rows {
    pub fn add(&mut self, conversation: &Conversation, source: &str, line: usize) {
        let conversation_id = text(conversation.id());
        for (message_index, message) in (0..).zip(conversation.messages.iter()) {
            let message_id = text(message.id());
            for ((part_index, part), entry) in
                (0..).zip(message.parts()).zip(message.part_entries())
            {
                let field = |key| part.get_by_key(key);
                self.source.append_value(source);
                self.line.append_value(line as i64);
                self.conversation_id.append_value(&conversation_id);
                self.message_id.append_value(&message_id);
                self.part_id.append_option(field("id").map(text));
                self.message_index.append_value(message_index);
                self.part_index.append_value(part_index);
                self.role.append_value(ROLES[message.role()]);
                self.status.append_value(MESSAGE_STATUSES[message.status()]);
                self.r#type.append_option(field("type").map(text));
                self.text.append_option(field("text").map(text));
                self.tool_name
                    .append_option(tool_name(conversation, part).map(text));
                self.call_id.append_option(field("callId").map(text));
                self.arguments.append_option(field("arguments").map(json));
                self.output.append_option(field("output").map(json));
                let is_result = part.kind == Kind::ToolResultPart;
                self.is_error
                    .append_option(is_result.then_some(entry.is_error));
                let media_type = field("mimeType").or_else(|| field("mediaType"));
                self.media_type.append_option(media_type.map(text));
                self.byte_size
                    .append_option(part.inline_size().map(|size| size as i64));
            }
        }
    }
}

/// For a result or an approval too it is the name in the call, since their own is optional.
fn tool_name<'a>(conversation: &'a Conversation, part: RecordRef<'a>) -> Option<&'a [u8]> {
    let (message, index) = conversation
        .messages
        .tool_call(part.get_by_key("callId")?)?;
    let call = message.part_entries()[index];
    Some(call.tool_name(call.span.of(message.json())))
}

fn json(canonical: &[u8]) -> &str {
    simdutf8::basic::from_utf8(canonical).expect("canonical text is UTF-8")
}

/// A canonical string's value. Arrow's strings are UTF-8, so a lone surrogate becomes U+FFFD.
fn text(string: &[u8]) -> Cow<'_, str> {
    let mut rest = json(unicode::body(string));
    let mut value = String::new();
    while let Some(escape) = memchr::memchr(b'\\', rest.as_bytes()) {
        let (point, end) = unicode::point_at(rest.as_bytes(), escape);
        value.reserve(rest.len());
        value.push_str(&rest[..escape]);
        value.push(char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = &rest[end..];
    }
    if value.is_empty() {
        rest.into()
    } else {
        (value + rest).into()
    }
}
