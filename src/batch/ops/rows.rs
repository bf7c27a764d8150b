//! A row for each part, as Arrow columns.

use super::{Operation, Origin, Record};
use crate::error::{Code, Error, Result};
use crate::json::tree::Arena;
use crate::json::{Str, Value};
use crate::memory::{self, Allocated};
use crate::model::conventions::{Said, Times, Usage};
use crate::model::{Conversation, Fields, Message};
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use crate::schema::{Kind, PartEntry};
use arrow_array::builder::{
    BooleanBuilder, Int64Builder, LargeStringBuilder, TimestampMicrosecondBuilder,
};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use std::borrow::Cow;
use std::sync::Arc;

/// The most that the rows of one record may repeat of its ids and metadata.
const MAX_REPEATED: usize = 1 << 30;

pub struct Tabulate {
    /// What to call each source.
    pub names: Vec<String>,
}

impl Operation for Tabulate {
    type Partial = Rows;

    fn add(&self, rows: &mut Rows, record: Record<'_>, _: &mut Arena) -> Result<()> {
        let Origin {
            source,
            line,
            number,
        } = record.origin;
        rows.add(&record.conversation, &self.names[source], line, number)
    }

    fn weight(rows: &Rows) -> usize {
        2 * rows.size()
    }
}

/// Arrow's builders abort when memory runs out, so it is asked for ahead of them.
#[derive(Default)]
struct Room {
    taken: usize,
    assured: usize,
}

impl Room {
    /// What a row takes beside its text.
    const ROW: usize = 260;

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

fn text() -> LargeStringBuilder {
    LargeStringBuilder::with_capacity(0, 0)
}

fn integer() -> Int64Builder {
    Int64Builder::with_capacity(0)
}

fn flag() -> BooleanBuilder {
    BooleanBuilder::with_capacity(0)
}

fn time() -> TimestampMicrosecondBuilder {
    TimestampMicrosecondBuilder::with_capacity(0).with_timezone("UTC")
}

/// The columns, each with its kind and whether it can be null.
macro_rules! columns {
    (@type text) => { LargeStringBuilder };
    (@type integer) => { Int64Builder };
    (@type flag) => { BooleanBuilder };
    (@type time) => { TimestampMicrosecondBuilder };
    (@array text $column:ident) => { $column.as_string() };
    (@array flag $column:ident) => { $column.as_boolean() };
    (@array $other:ident $column:ident) => { $column.as_primitive() };
    ($($name:ident: $kind:ident $nullable:literal,)*) => {
        pub struct Rows { room: Room, $($name: columns!(@type $kind),)* }

        impl Default for Rows {
            fn default() -> Self {
                Self { room: Room::default(), $($name: $kind(),)* }
            }
        }

        impl Rows {
            pub fn finish(mut self) -> RecordBatch {
                let columns = [$((
                    stringify!($name).trim_start_matches("r#"),
                    Arc::new(self.$name.finish()) as ArrayRef,
                    $nullable,
                ),)*];
                RecordBatch::try_from_iter_with_nullable(columns).expect("each row fills each column")
            }

            pub fn merge(&mut self, later: Self) -> Allocated {
                self.room.take(later.size())?;
                let later = later.finish();
                let mut columns = later.columns().iter();
                $(if let Some(column) = columns.next() {
                    // Only a string column can fail, and only when 64-bit offsets overflow.
                    _ = self.$name.append_array(columns!(@array $kind column));
                })*
                Ok(())
            }
        }
    };
}

columns! {
    source: text false,
    line: integer false,
    conversation_id: text false,
    message_id: text false,
    part_id: text true,
    message_index: integer false,
    part_index: integer true,
    role: text false,
    status: text false,
    r#type: text true,
    text: text true,
    tool_name: text true,
    call_id: text true,
    arguments: text true,
    output: text true,
    is_error: flag true,
    media_type: text true,
    byte_size: integer true,
    record: integer false,
    created_at: time true,
    conversation_created_at: time true,
    conversation_updated_at: time true,
    model: text true,
    input_tokens: integer true,
    output_tokens: integer true,
    cached_input_tokens: integer true,
    reasoning_tokens: integer true,
    conversation_metadata: text true,
    message_metadata: text true,
    part_metadata: text true,
}

impl Rows {
    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        self.room.taken
    }

    /// Places the rows of a chunk, or of a shard, in their run.
    pub fn shift(&mut self, records: i64, lines: i64) {
        (self.record.values_slice_mut().iter_mut()).for_each(|record| *record += records);
        (self.line.values_slice_mut().iter_mut()).for_each(|line| *line += lines);
    }

    /// If memory runs out the columns differ in length, and must not be finished.
    pub fn add(
        &mut self,
        conversation: &Conversation,
        source: &str,
        line: usize,
        number: u64,
    ) -> Result<()> {
        let (id, times) = (conversation.id().to_lossy()?, Times::of(conversation));
        let metadata = conversation.head.fields().get_by_key("metadata").map(json);
        let shared = source.len() + id.len() + metadata.map_or(0, str::len);
        refuse_to_repeat(conversation, shared)?;
        for (message_index, message) in (0..).zip(conversation.messages.iter()) {
            let (message_id, said) = (message.id().to_lossy()?, Said::of(message));
            let (model, message_metadata) = (lossy(said.model)?, message.metadata().map(json));
            // Usage stands on the first row alone, so that a sum counts it once. It may need a row of its own.
            let (mut usage, parts) = (said.usage, message.part_entries());
            for index in 0..parts.len().max(usize::from(usage.is_some())) {
                self.room.take(
                    Room::ROW
                        + shared
                        + message_id.len()
                        + 2 * message_metadata.map_or(0, str::len),
                )?;
                self.add_part(
                    conversation,
                    parts
                        .get(index)
                        .map(|entry| (message.part_fields(entry), entry)),
                )?;
                self.part_index
                    .append_option(parts.get(index).map(|_| index as i64));
                self.source.append_value(source);
                self.line.append_value(line as i64);
                self.record.append_value(number as i64);
                self.conversation_id.append_value(&id);
                self.conversation_created_at.append_option(times.created);
                self.conversation_updated_at.append_option(times.updated);
                self.conversation_metadata.append_option(metadata);
                self.message_id.append_value(&message_id);
                self.message_index.append_value(message_index);
                self.role.append_value(ROLES[message.role()]);
                self.status.append_value(MESSAGE_STATUSES[message.status()]);
                self.created_at.append_option(said.created);
                self.model.append_option(model.as_deref());
                self.message_metadata.append_option(message_metadata);
                self.add_usage(usage.take().unwrap_or_default());
            }
        }
        Ok(())
    }

    fn add_usage(&mut self, usage: Usage) {
        for (column, count) in [
            (&mut self.input_tokens, usage.input),
            (&mut self.output_tokens, usage.output),
            (&mut self.cached_input_tokens, usage.cached_input),
            (&mut self.reasoning_tokens, usage.reasoning),
        ] {
            column.append_option(count.map(|count| count as i64));
        }
    }

    fn add_part(
        &mut self,
        conversation: &Conversation,
        part: Option<(Fields<'_>, &PartEntry)>,
    ) -> Allocated {
        let (part, entry) = part.unzip();
        let string = |key| part?.string(key);
        let tree = |key| part?.get_by_key(key).map(json);
        // For a result or an approval too it is the name in the call, since their own is optional.
        let tool_name = lossy(string("callId").and_then(|id| conversation.tool_name(id)))?;
        let own = part.map_or(0, |part| {
            part.json().len() - part.data().map_or(0, |data| data.json().len())
        });
        self.room
            .take(own + tool_name.as_deref().map_or(0, str::len))?;
        self.part_id.append_option(lossy(string("id"))?);
        self.r#type.append_option(lossy(string("type"))?);
        self.text.append_option(lossy(string("text"))?);
        self.tool_name.append_option(tool_name);
        self.call_id.append_option(lossy(string("callId"))?);
        self.arguments.append_option(tree("arguments"));
        self.output.append_option(tree("output"));
        let result = entry.filter(|entry| entry.kind == Kind::ToolResultPart);
        self.is_error
            .append_option(result.map(|result| result.is_error));
        self.media_type
            .append_option(lossy(string("mimeType").or_else(|| string("mediaType")))?);
        self.byte_size
            .append_option(part.and_then(Fields::inline_size).map(|size| size as i64));
        self.part_metadata.append_option(tree("metadata"));
        Ok(())
    }
}

/// Each row has `shared` bytes of its conversation, and some of its message.
fn refuse_to_repeat(conversation: &Conversation, shared: usize) -> Result<()> {
    let repeated = |message: &Message| {
        let own = message.id().raw().len()
            + message
                .metadata()
                .map_or(0, |metadata| metadata.raw().len());
        (shared + own).saturating_mul(message.part_entries().len().max(1))
    };
    if conversation
        .messages
        .iter()
        .map(repeated)
        .fold(0, usize::saturating_add)
        > MAX_REPEATED
    {
        return Err(Error::new(
            Code::TooLarge,
            "its rows would repeat more than 1 GiB of ids and metadata",
        ));
    }
    Ok(())
}

fn json(value: Value<'_>) -> &str {
    simdutf8::basic::from_utf8(value.raw()).expect("canonical text is UTF-8")
}

/// Arrow's strings are UTF-8, so a lone surrogate becomes U+FFFD.
fn lossy(string: Option<Str<'_>>) -> Allocated<Option<Cow<'_, str>>> {
    string.map(Str::to_lossy).transpose()
}
