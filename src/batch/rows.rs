//! A row for each part, as Arrow columns.

use crate::json::{Str, Value};
use crate::memory::{self, Allocated};
use crate::model::{Conversation, Fields};
use crate::schema::Kind;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use arrow_array::builder::{BooleanBuilder, Int64Builder, LargeStringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use std::borrow::Cow;
use std::sync::Arc;

/// Arrow's builders abort when memory runs out, so it is asked for ahead of them.
#[derive(Default)]
struct Room {
    taken: usize,
    assured: usize,
}

impl Room {
    /// What the builders take before they have a row.
    const EMPTY: usize = 1 << 19;
    /// What a row takes beside its text.
    const ROW: usize = 160;

    fn take(&mut self, bytes: usize) -> Allocated {
        self.taken += bytes;
        if self.taken > self.assured {
            // A column doubles as it grows, and may be copied meanwhile.
            memory::ensure(5 * self.taken)?;
            self.assured = self.taken + self.taken / 2;
        }
        Ok(())
    }
}

/// The columns, each with its builder, how to take its kind of array, and whether it can be null.
macro_rules! columns {
    ($($name:ident: $builder:ident $cast:ident $nullable:literal,)*) => {
        pub struct Rows { room: Room, $($name: $builder,)* }

        impl Rows {
            pub fn new() -> Allocated<Self> {
                memory::ensure(Room::EMPTY)?;
                Ok(Self { room: Room::default(), $($name: $builder::default(),)* })
            }

            pub fn finish(&mut self) -> Allocated<RecordBatch> {
                memory::ensure(Room::EMPTY)?;
                self.room = Room::default();
                let columns = [$((
                    stringify!($name).trim_start_matches("r#"),
                    Arc::new(self.$name.finish()) as ArrayRef,
                    $nullable,
                ),)*];
                Ok(RecordBatch::try_from_iter_with_nullable(columns).expect("each row fills each column"))
            }

            /// Adds the rows of a batch that [`Rows::finish`] made.
            pub fn append(&mut self, batch: &RecordBatch) -> Allocated {
                self.room.take(batch.get_array_memory_size())?;
                let mut columns = batch.columns().iter();
                $(if let Some(column) = columns.next() {
                    // Only a string column can fail, and only when 64-bit offsets overflow.
                    _ = self.$name.append_array(column.$cast());
                })*
                Ok(())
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
    pub fn add(&mut self, conversation: &Conversation, source: &str, line: usize) -> Allocated {
        let conversation_id = conversation.id().to_lossy()?;
        for (message_index, message) in (0..).zip(conversation.messages.iter()) {
            let message_id = message.id().to_lossy()?;
            for (part_index, entry) in (0..).zip(message.part_entries()) {
                let part = message.part_fields(entry);
                // What can fail comes first, so that every column has the row or none has.
                let text = |key| lossy(part.string(key));
                let (id, tag, prose, call_id) =
                    (text("id")?, text("type")?, text("text")?, text("callId")?);
                let tool_name = lossy(tool_name(conversation, part))?;
                let media_type =
                    lossy(part.string("mimeType").or_else(|| part.string("mediaType")))?;
                let shared = [
                    source,
                    &conversation_id,
                    &message_id,
                    tool_name.as_deref().unwrap_or(""),
                ];
                let own = part.json().len() - part.data().map_or(0, |data| data.json().len());
                self.room
                    .take(Room::ROW + own + shared.map(str::len).iter().sum::<usize>())?;
                self.source.append_value(source);
                self.line.append_value(line as i64);
                self.conversation_id.append_value(&conversation_id);
                self.message_id.append_value(&message_id);
                self.part_id.append_option(id);
                self.message_index.append_value(message_index);
                self.part_index.append_value(part_index);
                self.role.append_value(ROLES[message.role()]);
                self.status.append_value(MESSAGE_STATUSES[message.status()]);
                self.r#type.append_option(tag);
                self.text.append_option(prose);
                self.tool_name.append_option(tool_name);
                self.call_id.append_option(call_id);
                self.arguments
                    .append_option(part.get_by_key("arguments").map(json));
                self.output
                    .append_option(part.get_by_key("output").map(json));
                let is_result = part.kind() == Kind::ToolResultPart;
                self.is_error
                    .append_option(is_result.then_some(entry.is_error));
                self.media_type.append_option(media_type);
                self.byte_size
                    .append_option(part.inline_size().map(|size| size as i64));
            }
        }
        Ok(())
    }
}

/// For a result or an approval too it is the name in the call, since their own is optional.
fn tool_name<'a>(conversation: &'a Conversation, part: Fields<'a>) -> Option<Str<'a>> {
    let place = conversation
        .messages
        .place_of_call(part.string("callId")?)?;
    let message = conversation.messages.get(place.message)?;
    let call = &message.part_entries()[place.part?];
    Some(call.tool_name(message.part_fields(call).json()))
}

fn json(value: Value<'_>) -> &str {
    simdutf8::basic::from_utf8(value.raw()).expect("canonical text is UTF-8")
}

/// Arrow's strings are UTF-8, so a lone surrogate becomes U+FFFD.
fn lossy(string: Option<Str<'_>>) -> Allocated<Option<Cow<'_, str>>> {
    string.map(Str::to_lossy).transpose()
}
