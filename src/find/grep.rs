//! Searching what was said: texts, reasoning, and the strings, keys and numbers of arguments and outputs.

use super::{Escapes, MAX_LAYERS, OPTIONAL_ESCAPES, Pattern, Peeled, Screen, hosted};
use crate::error::Result;
use crate::formats::hints::pack::MARK;
use crate::formats::{RAW_INPUT, media};
use crate::json::tree::{Arena, Node, Parser, Text};
use crate::model::{Fields, Message};
use crate::schema::Kind;
use memchr::memmem::Finder;
use std::ops::Range;

pub struct Grep {
    pattern: Pattern,
    screen: Screen,
    backslash: Finder<'static>,
    has_tool_names: bool,
}

pub struct Hit<'a> {
    /// The decoded string.
    pub text: &'a str,
    pub range: Range<usize>,
}

impl Grep {
    pub fn new(pattern: Pattern) -> Self {
        Self {
            screen: Screen::of([&pattern]),
            backslash: Finder::new(br"\\"),
            pattern,
            has_tool_names: false,
        }
    }

    /// The same, which also looks in the name of each call.
    pub fn with_tool_names(self) -> Self {
        Self {
            has_tool_names: true,
            ..self
        }
    }

    /// The first match in a message.
    pub fn find<'a>(&self, arena: &'a Arena, message: &'a Message) -> Result<Option<Hit<'a>>> {
        for part in message.parts().filter(|&part| self.is_worth_parsing(part)) {
            let tree = Parser::new(arena).one(part.json())?;
            let in_tree = |value| self.in_tree(arena, value, "");
            let hit = match (part.kind(), tree.get("output")) {
                (Kind::ToolCallPart, _) => {
                    let name = Node::from(self.has_tool_names.then(|| tree.get("name")));
                    [tree.get("arguments"), tree.get(RAW_INPUT), name]
                        .into_iter()
                        .find_map(in_tree)
                }
                (Kind::ToolResultPart, Node::List(items))
                    if tree.get("outputKind").word() == "content" =>
                {
                    items.iter().find_map(|&item| in_tree(content_of(item)))
                }
                (Kind::ToolResultPart, output) => in_tree(output),
                (Kind::UnknownPart, _) => hosted::SAID
                    .iter()
                    .find_map(|key| in_tree(tree.get("raw").get(key))),
                _ => tree
                    .get("text")
                    .text()
                    .and_then(|text| self.in_text(text.lossy(arena))),
            };
            if hit.is_some() {
                return Ok(hit);
            }
        }
        Ok(None)
    }

    /// Whether a record with this canonical JSON could have a match.
    pub fn may_match(&self, json: &[u8]) -> bool {
        let hides = |at: usize| {
            json.get(at + 2)
                .is_some_and(|letter| OPTIONAL_ESCAPES.as_bytes().contains(letter))
        };
        self.screen.passes(json) || self.backslash.find_iter(json).any(hides)
    }

    fn is_worth_parsing(&self, part: Fields<'_>) -> bool {
        match part.kind() {
            Kind::TextPart | Kind::ReasoningPart => self.screen.passes(part.json()),
            Kind::ToolCallPart | Kind::ToolResultPart => self.may_match(part.json()),
            _ => hosted::block_of(part).is_some_and(|block| self.may_match(block.raw())),
        }
    }

    pub fn in_text<'a>(&self, text: &'a str) -> Option<Hit<'a>> {
        let range = self.pattern.regex.find(text)?.range();
        Some(Hit { text, range })
    }

    /// A string that begins as JSON does is also searched without its own escapes.
    fn in_string<'a>(&self, arena: &'a Arena, string: Text<'a>) -> Option<Hit<'a>> {
        let inside = |&text: &&'a str| {
            let is_json = text.trim_start().starts_with(['{', '[', '"']);
            let peeled = is_json.then(|| Peeled::of(arena, text, Escapes::Json))?;
            peeled.differs().then_some(peeled.text)
        };
        let layers = std::iter::successors(Some(string.lossy(arena)), inside);
        layers
            .take(1 + MAX_LAYERS)
            .find_map(|text| self.in_text(text))
    }

    fn in_tree<'a>(&self, arena: &'a Arena, value: Node<'a>, parent: &str) -> Option<Hit<'a>> {
        match value {
            Node::Text(text)
                if media::DataUrl::of(text)
                    .is_some_and(|url| media::has_only_digits(url.base64)) =>
            {
                None
            }
            Node::Text(text) => self.in_string(arena, text),
            Node::Number(literal) => self.in_text(literal),
            Node::List(items) => items
                .iter()
                .find_map(|&item| self.in_tree(arena, item, parent)),
            _ if value.has(MARK) && media::is_data_object(value) => None,
            _ => value.members().iter().find_map(|member| {
                let key = member.key.body();
                let is_searched =
                    key != "encrypted_content" && !media::holds_bytes(member, value, parent);
                let in_value = || is_searched.then(|| self.in_tree(arena, member.value, key))?;
                self.in_text(member.key.lossy(arena)).or_else(in_value)
            }),
        }
    }
}

/// What an item of a result's content says, without the words that frame it.
fn content_of(item: Node<'_>) -> Node<'_> {
    match item.get("type").word() {
        "text" => item.get("text"),
        "opaque" => item.get("raw"),
        "image" | "file" => Node::Absent,
        _ => item,
    }
}
