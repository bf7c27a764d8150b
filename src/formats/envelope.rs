//! A request or a reply inside a line of a batch file, or of a preference dataset.
//!
//! ```text
//! line    {"custom_id":"a","url":"/v1/responses","body":{"input":"Hi"}}
//! hints   {"inside":"body","around":{"+":{"custom_id":"a","url":"/v1/responses"}}}
//! ```

use super::hints::{Kept, residue};
use super::reading::own_id;
use super::transcript::At;
use super::writing::Writing;
use crate::json::tree::{Arena, Node, Text, object};

/// A key that marks an envelope, and the path to what it holds: OpenAI's, Anthropic's and Gemini's.
const PLACES: [(&str, &str); 10] = [
    ("custom_id", "body"),
    ("custom_id", "response.body"),
    ("custom_id", "params"),
    ("custom_id", "result.message"),
    ("key", "request"),
    ("key", "response"),
    ("request", "request"),
    ("recordId", "modelInput"),
    ("preferred_output", "input"),
    ("non_preferred_output", "input"),
];

pub struct Envelope<'a> {
    pub path: &'static str,
    pub inner: Node<'a>,
    pub id: Option<Text<'a>>,
    whole: Node<'a>,
}

impl<'a> Envelope<'a> {
    #[inline]
    pub fn of(record: Node<'a>) -> Option<Self> {
        let url = record.get("url").word();
        if url.starts_with("/v1/")
            && !["/chat/completions", "/responses", "/messages"]
                .iter()
                .any(|end| url.ends_with(end))
        {
            return None;
        }
        let mut marked = PLACES
            .iter()
            .filter(|(mark, _)| record.has(mark) && !record.has("messages"));
        marked.find_map(|&(mark, path)| {
            let inner = path.split('.').fold(record, Node::get);
            inner.is_object().then(|| Self {
                path,
                inner,
                id: own_id(record.get(mark)),
                whole: record,
            })
        })
    }

    /// Notes all but what it holds in a conversation's hints.
    pub fn keep_in(&self, arena: &'a Arena, kept: &Kept<'a>) {
        kept.set(arena, "inside", self.path);
        kept.set(
            arena,
            "around",
            residue::difference(arena, wrapped(arena, self.path, self.inner), self.whole),
        );
    }
}

fn wrapped<'a>(arena: &'a Arena, path: &'static str, inner: Node<'a>) -> Node<'a> {
    path.rsplit('.')
        .fold(inner, |inner, key| object!(arena, key: inner))
}

/// A record in the envelope that it came in, unless a reply has become a request.
pub fn around<'a>(cx: &mut Writing<'a>, record: Node<'a>) -> Node<'a> {
    let kept = &cx.transcript.kept;
    match PLACES.iter().find(|(_, path)| *path == kept.word("inside")) {
        Some((_, path)) if !kept.hints().has("as") || cx.reply_shape().is_some() => {
            cx.settle_with(
                kept.get("around"),
                Node::Absent,
                At::ROOT,
                wrapped(cx.arena, path, record),
            )
            .0
        }
        _ => record,
    }
}
