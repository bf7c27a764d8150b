//! Which strings of a snapshot are words. All are, keys too, but for those that this file names:
//!
//! ```text
//! {"x-openai":{"~":{"role":["73b6e3b981f4","ana@example.org"]},"v":2},"id":"m1","role":"user",…}
//!                           a guard        words                           a name
//! ```
//!
//! An exception holds only where the string has the shape that it should, so that nothing can hide in one.

use super::Counts;
use super::rules::{Kind as Found, Match, Rules};
use super::shapes::*;
use super::text::Strings;
use crate::formats::hints::echo::Resolver;
use crate::formats::hints::pack::{self, MARK};
use crate::formats::hints::{guard, residue};
use crate::formats::{OUTPUT_MARK, TRIMMED, media};
use crate::json::tree::{Arena, Map, Member, Node, Parser, Style, Text, object, text};
use crate::model::Conversation;
use crate::model::conventions::STAMP;
use crate::schema::{Kind, Rule, Shape};

/// How often JSON text of ours is opened inside more of it, which bounds the stack. Deeper, it is just text.
const MAX_OPENED: u8 = 3;

/// Whose data a value is.
#[derive(Clone, Copy, PartialEq)]
enum Zone {
    /// Arguments and outputs. Their numbers count as words.
    Tool,
    /// Metadata. So do its numbers.
    App,
    /// Options, extension fields and unknown parts.
    Other,
    /// An import's flags and residues.
    Hints,
    /// The source's values in those.
    Quoted,
}

pub struct Walk<'a> {
    arena: &'a Arena,
    strings: Strings<'a>,
    conversation: &'a Conversation,
    /// Made when a hint first joins texts.
    echoes: Option<Resolver<'a>>,
    drops_tokens: bool,
    opened: u8,
    /// Whether the nearest media type around is one of text. An export sends such a file as words.
    is_in_text_file: bool,
    pub counts: Counts,
}

impl<'a> Walk<'a> {
    pub fn new(
        arena: &'a Arena,
        rules: &'a Rules,
        conversation: &'a Conversation,
        drops_tokens: bool,
    ) -> Self {
        Self {
            arena,
            strings: Strings { arena, rules },
            conversation,
            echoes: None,
            drops_tokens,
            opened: 0,
            is_in_text_file: false,
            counts: Counts::default(),
        }
    }

    /// The same node if nothing in it matches.
    pub fn record(&mut self, old: Node<'a>, shape: Shape) -> Node<'a> {
        let tag = |key| {
            old.get(key)
                .text()
                .unwrap_or_default()
                .quoted(self.arena)
                .raw()
        };
        let kind = match shape {
            Shape::Conversation => Kind::Conversation,
            Shape::Message => Kind::ConversationMessage,
            Shape::Part => Kind::of_part(tag("type")),
            Shape::Data => Kind::of_data(tag("kind")).unwrap_or(Kind::ConversationFileBytes),
        };
        let new = self.inside(old, |walk, key, value| {
            match kind.position(key.as_bytes()) {
                Some(field) => walk.field(old, kind, kind.fields()[field].rule, key, value),
                None => walk.extension(kind, key, value),
            }
        });
        let is_ours =
            |key: &str| kind.position(key.as_bytes()).is_some() || is_own_extension(kind, key);
        let new = self.with_keys(new, is_ours);
        match kind == Kind::ReasoningPart && !new.get("text").is(old.get("text")) {
            true => unsigned(self.arena, new),
            false => new,
        }
    }

    fn field(
        &mut self,
        record: Node<'a>,
        kind: Kind,
        rule: Rule,
        key: &'a str,
        value: Node<'a>,
    ) -> Node<'a> {
        let arena = self.arena;
        match (rule, key) {
            (Rule::Parts, _) => arena.mapped(value, |_, part| self.record(part, Shape::Part)),
            (Rule::OptionalData | Rule::InlineData, _) => self.record(value, Shape::Data),
            (Rule::Base64, _) => self.bytes(value),
            (Rule::Id | Rule::CallId, _) | (_, "id" | "type") => self.name(value),
            (_, "name") if kind == Kind::ToolCallPart => self.name(value),
            _ if NAMES.contains(&key) => self.name(value),
            (_, "signature" | "mimeType" | "mediaType" | "outputKind") if is_token(value) => value,
            (_, "argumentsFingerprint") => match self.tree(value, Zone::Tool, "") {
                // No arguments have a fingerprint that ends in a space, so the approval covers no call now.
                Node::Text(new) if Some(new) != value.text() => text!(arena, "{new} ").into(),
                _ => value,
            },
            (_, "metadata") => self.metadata(value),
            (_, "output") => self.output(record, value),
            (Rule::Map, _) => self.tree(value, Zone::Tool, ""),
            (Rule::Str | Rule::NonEmptyStr | Rule::OptionalStr | Rule::OptionalMap, _) => {
                self.tree(value, Zone::Other, "")
            }
            _ => value,
        }
    }

    fn extension(&mut self, kind: Kind, key: &'a str, value: Node<'a>) -> Node<'a> {
        let arena = self.arena;
        match key {
            _ if is_hints(key) => self.tree(value, Zone::Hints, ""),
            TRIMMED => self.name(value),
            BRANCHES if kind == Kind::ConversationMessage => self.branches(value),
            "x-blobs" | "x-arguments-sha256" if is_hashes(value) => value,
            "provider" if kind == Kind::UnknownPart && is_token(value) => value,
            OUTPUT_MARK => self.ours(
                value,
                &["version", "notes", "isSingle", "isDescribed", "isJsonText"],
                |walk, _, notes| {
                    walk.json_text(notes, |walk, notes| walk.tree(notes, Zone::Other, ""))
                },
            ),
            "x-lease" => self.ours(
                value,
                &["renewedAt", "seconds", "stop"],
                |walk, _, inner| walk.tree(inner, Zone::Other, ""),
            ),
            STAMP if kind == Kind::Conversation => self.ours(
                value,
                &["version", "scope", "view", "updatedAt", "fields"],
                |walk, key, inner| match (key, inner) {
                    ("scope" | "view", Node::List(_)) => {
                        arena.mapped(inner, |_, name| walk.name(name))
                    }
                    ("fields", _) => walk.json_text(inner, |walk, fields| {
                        walk.record(fields, Shape::Conversation)
                    }),
                    _ => walk.tree(inner, Zone::Other, ""),
                },
            ),
            _ => self.member(
                Member::new(Text::trusted(key), value),
                Node::Absent,
                Zone::Other,
                "",
            ),
        }
    }

    fn branches(&mut self, field: Node<'a>) -> Node<'a> {
        let (arena, Node::Text(old)) = (self.arena, field) else {
            return self.tree(field, Zone::Other, "");
        };
        let lines = old.lossy(arena).split('\n').flat_map(|line| {
            let new = match line {
                "1" | "(" | "|" | "*" | ")" => arena.text(line).into(),
                _ => self.json_text(arena.text(line).into(), |walk, message| {
                    walk.record(message, Shape::Message)
                }),
            };
            [Text::plain("\\n"), new.text().unwrap_or_default()]
        });
        let new = arena.joined(lines.skip(1));
        if new == old { field } else { new.into() }
    }

    /// An extension field of ours, whose `keys` and times stay.
    fn ours(
        &mut self,
        value: Node<'a>,
        keys: &[&str],
        mut change: impl FnMut(&mut Self, &'a str, Node<'a>) -> Node<'a>,
    ) -> Node<'a> {
        if !value.is_object() {
            return self.tree(value, Zone::Other, "");
        }
        let new = self.inside(value, |walk, key, inner| {
            if is_time(inner) {
                inner
            } else {
                change(walk, key, inner)
            }
        });
        self.with_keys(new, |key| keys.contains(&key))
    }

    /// Changes each value of an object, under the media type that it declares.
    fn inside(
        &mut self,
        object: Node<'a>,
        mut change: impl FnMut(&mut Self, &'a str, Node<'a>) -> Node<'a>,
    ) -> Node<'a> {
        let url = object.get(MARK).text().and_then(media::DataUrl::of);
        let declared = media::declared_type(object).or(url.map(|url| url.media_type));
        let around = self.is_in_text_file;
        self.is_in_text_file = declared.map_or(around, is_text_type);
        let new = self
            .arena
            .mapped(object, |key, value| change(self, key, value));
        self.is_in_text_file = around;
        new
    }

    fn bytes(&mut self, base64: Node<'a>) -> Node<'a> {
        let of_text = base64.text().filter(|_| self.is_in_text_file);
        Node::from(of_text.and_then(|base64| self.text_file(base64))).or(base64)
    }

    /// `None` unless it is UTF-8 and has a match.
    fn text_file(&mut self, base64: Text<'a>) -> Option<Text<'a>> {
        let arena = self.arena;
        let old = media::decoded_text(arena, media::canonical_base64(arena, base64)?)?;
        let new = self.strings.redacted("", old, &mut self.counts);
        (new != old).then(|| media::encoded(arena, new.lossy(arena).as_bytes()))
    }

    fn words(&mut self, key: &str, mut text: Text<'a>) -> Node<'a> {
        if let Some(url) = media::DataUrl::of(text).filter(|url| is_text_type(url.media_type))
            && let Some(base64) = self.text_file(url.base64)
        {
            text = self.arena.joined([url.prefix, base64]);
        }
        self.strings.redacted(key, text, &mut self.counts).into()
    }

    /// Leaves a name, and counts it if it matches.
    fn name(&mut self, name: Node<'a>) -> Node<'a> {
        match name.text() {
            Some(text) => self.counts.names_left += u64::from(self.uncounted(text) != text),
            None => return self.tree(name, Zone::Other, ""),
        }
        name
    }

    fn uncounted(&self, text: Text<'a>) -> Text<'a> {
        self.strings.redacted("", text, &mut Counts::default())
    }

    fn metadata(&mut self, object: Node<'a>) -> Node<'a> {
        let new = self.arena.mapped(object, |key, value| match key {
            "createdAt" | "updatedAt" if is_time(value) => value,
            "usage" => self.tree(value, Zone::Other, key),
            _ => self.member(
                Member::new(Text::trusted(key), value),
                object,
                Zone::App,
                "",
            ),
        });
        self.with_keys(new, |_| false)
    }

    fn output(&mut self, result: Node<'a>, output: Node<'a>) -> Node<'a> {
        let in_tree = |walk: &mut Self, value| walk.tree(value, Zone::Tool, "");
        match output {
            Node::Text(_) if result.get(OUTPUT_MARK).get("isJsonText").is_true() => {
                self.json_text(output, in_tree)
            }
            Node::List(_) if result.get("outputKind").word() == "content" => {
                (self.arena).mapped(output, |_, item| {
                    if item.is_object() {
                        self.item(item)
                    } else {
                        in_tree(self, item)
                    }
                })
            }
            _ => in_tree(self, output),
        }
    }

    /// An item of a result's content.
    fn item(&mut self, item: Node<'a>) -> Node<'a> {
        let new = self.inside(item, |walk, key, value| match key {
            _ if is_hints(key) => walk.tree(value, Zone::Hints, ""),
            "type" | "mediaType" | "provider" if is_token(value) => value,
            _ => walk.member(Member::new(Text::trusted(key), value), item, Zone::Tool, ""),
        });
        let frame = [
            "id",
            "type",
            "text",
            "mediaType",
            "filename",
            "data",
            "provider",
            "raw",
        ];
        self.with_keys(new, |key| is_hints(key) || frame.contains(&key))
    }

    /// A value that we keep as compact JSON text, walked as the tree that it is.
    fn json_text(
        &mut self,
        text: Node<'a>,
        walk: impl FnOnce(&mut Self, Node<'a>) -> Node<'a>,
    ) -> Node<'a> {
        let (arena, given) = (self.arena, text.text().filter(|_| self.opened < MAX_OPENED));
        let old = Node::from(given.map(|text| arena.parse_inside(text)));
        let is_container = matches!(old, Node::Object(_) | Node::List(_));
        if !is_container || Some(arena.json_text(old, Style::COMPACT)) != text.text() {
            return self.tree(text, Zone::Other, "");
        }
        self.opened += 1;
        let new = walk(self, old);
        self.opened -= 1;
        if new.is(old) {
            text
        } else {
            arena.json_text(new, Style::COMPACT).into()
        }
    }

    /// `key` is that of the nearest member around it.
    fn tree(&mut self, value: Node<'a>, zone: Zone, key: &'a str) -> Node<'a> {
        match value {
            Node::Text(text)
                if zone == Zone::Hints && (is_flag(text.body()) || guard::looks_like_one(text)) =>
            {
                value
            }
            Node::Text(text) if matches!(zone, Zone::Hints | Zone::Quoted) && self.is_id(text) => {
                value
            }
            Node::Text(text) => self.words(key, text),
            Node::Number(literal) if matches!(zone, Zone::Tool | Zone::App) => {
                let mut found = None;
                if self.strings.rules.may_match(literal.as_bytes()) {
                    self.strings
                        .rules
                        .find(literal, Found::Pattern, |each| found = Some(each.kind));
                }
                if self.strings.rules.goes_by(key) {
                    let member = text!(self.arena, "{}\":{literal}", Text::trusted(key));
                    let of_value = |each: Match| {
                        if each.range.start > key.len() {
                            found = Some(each.kind)
                        }
                    };
                    self.strings
                        .rules
                        .find(member.body(), Found::Secret, of_value);
                }
                found.map_or(value, |kind| {
                    self.counts.replaced[kind as usize] += 1;
                    kind.placeholder().into()
                })
            }
            Node::List(_) => self
                .arena
                .mapped(value, |_, item| self.tree(item, zone, key)),
            Node::Object(_) if value.has(MARK) || media::is_data_object(value) => {
                self.packed(value, zone, key)
            }
            Node::Object(_) => {
                let new = self.inside(value, |walk, inner_key, inner| match zone {
                    Zone::Hints => walk.hint(inner_key, inner),
                    _ => walk.member(
                        Member::new(Text::trusted(inner_key), inner),
                        value,
                        zone,
                        key,
                    ),
                });
                self.with_keys(new, |key| {
                    key == "base64"
                        || zone == Zone::Hints && (is_flag(key) || residue::KINDS.contains(&key))
                })
            }
            _ => value,
        }
    }

    fn member(
        &mut self,
        member: Member<'a>,
        object: Node<'a>,
        zone: Zone,
        parent: &str,
    ) -> Node<'a> {
        let (key, value) = (member.key.body(), member.value);
        let is_container = matches!(value, Node::List([_, ..]) | Node::Object([_, ..]));
        match zone {
            _ if media::holds_bytes(&member, object, parent) => self.bytes(value),
            Zone::Other | Zone::Quoted if SIGNATURES.contains(&key) && is_token(value) => value,
            _ if self.drops_tokens
                && zone != Zone::Tool
                && is_container
                && TOKEN_LISTS.contains(&key) =>
            {
                Node::Absent
            }
            _ => self.tree(value, zone, key),
        }
    }

    /// A flag, or one kind of a residue.
    fn hint(&mut self, kind: &'a str, entries: Node<'a>) -> Node<'a> {
        let arena = self.arena;
        if !residue::KINDS.contains(&kind) || !entries.is_object() || entries.has(MARK) {
            let is_quoted = matches!(kind, residue::ADDED | residue::CHANGED);
            return self.tree(
                entries,
                if is_quoted { Zone::Quoted } else { Zone::Hints },
                "",
            );
        }
        let new = arena.mapped(entries, |key, entry| {
            let mut quoted = |value| {
                self.member(
                    Member::new(Text::trusted(key), value),
                    entries,
                    Zone::Quoted,
                    "",
                )
            };
            match (kind, entry) {
                (residue::CHANGED, Node::List(&[Node::Text(guard), old]))
                    if guard::looks_like_one(guard) =>
                {
                    match quoted(old) {
                        Node::Absent => Node::Absent,
                        new if new == old => entry,
                        new => arena.list([guard.into(), new]),
                    }
                }
                (residue::ADDED | residue::CHANGED, _) => quoted(entry),
                (residue::RESPELLED, Node::List([_, recipes @ ..]))
                    if recipes.iter().all(|&each| is_recipe(each)) =>
                {
                    entry
                }
                _ => self.tree(entry, Zone::Hints, ""),
            }
        });
        self.with_keys(new, |_| false)
    }

    /// A value that an import packed, or a data object.
    fn packed(&mut self, packed: Node<'a>, zone: Zone, key: &'a str) -> Node<'a> {
        if let Some(whole) = self.across_seams(packed) {
            return whole;
        }
        let new = self.inside(packed, |walk, name, value| match (name, value) {
            (MARK, Node::Number(_)) => value,
            (MARK, Node::Text(prefix))
                if walk
                    .strings
                    .rules
                    .bytes
                    .is_match(text!(walk.arena, "{prefix}A").body()) =>
            {
                value
            }
            ("kind", _) if matches!(value.word(), "bytes" | "base64" | "url") => value,
            ("json", _) => walk.json_text(value, |walk, inner| walk.tree(inner, zone, key)),
            ("rest" | "stretch", _) if zone == Zone::Quoted => walk.tree(value, Zone::Hints, ""),
            _ => walk.member(Member::new(Text::trusted(name), value), packed, zone, key),
        });
        self.with_keys(new, |name| PACKING.contains(&name))
    }

    /// The whole text of a hint that joins pieces, if it has a match that its pieces do not show.
    fn across_seams(&mut self, echo: Node<'a>) -> Option<Node<'a>> {
        let (arena, pieces @ [_, _, ..]) = (self.arena, echo.get("pieces").items()) else {
            return None;
        };
        let echoes = self.echoes.get_or_insert_with(|| {
            let parsed = self
                .conversation
                .messages
                .iter()
                .map(|message| Parser::new(arena).one(message.json()));
            Resolver::new(arena, arena.collect(parsed.flatten()))
        });
        let texts = arena.collect(pieces.iter().filter_map(|&piece| {
            let alone = object!(arena, MARK: true, "pieces": arena.list([piece]));
            pack::unpacked(arena, alone, echoes).ok()?.text()
        }));
        let mut counts = Counts::default();
        let whole = self
            .strings
            .redacted("", arena.joined(texts.iter().copied()), &mut counts);
        (whole != arena.joined(texts.iter().map(|&text| self.uncounted(text)))).then(|| {
            self.counts.add(counts);
            whole.into()
        })
    }

    /// An object with its keys redacted. Those that come out the same are numbered, so that no member is lost.
    fn with_keys(&mut self, object: Node<'a>, is_ours: impl Fn(&str) -> bool) -> Node<'a> {
        let (arena, mut renamed) = (self.arena, None);
        for (index, member) in object
            .members()
            .iter()
            .enumerate()
            .filter(|(_, m)| !is_ours(m.key.body()))
        {
            let wanted = self.strings.redacted("", member.key, &mut self.counts);
            if wanted != member.key {
                let (members, taken) = renamed.get_or_insert_with(|| {
                    let (mut members, mut taken) = (arena.pile(), Map::default());
                    members.extend(object.members().iter().copied());
                    members
                        .iter()
                        .for_each(|member| _ = taken.insert(member.key, 1u32));
                    (members, taken)
                });
                let mut key = wanted;
                while taken.contains_key(&key) {
                    let number = taken.entry(wanted, || 1);
                    *number += 1;
                    key = text!(arena, "{wanted}~{number}");
                }
                taken.insert(key, 1);
                members[index].key = key;
            }
        }
        renamed.map_or(object, |(members, _)| members.into())
    }

    /// Whether a string of the hints is the id of a message, a part or a call.
    fn is_id(&self, text: Text<'a>) -> bool {
        let messages = &self.conversation.messages;
        text.body().len() <= 256 && {
            let id = text.quoted(self.arena);
            messages
                .place_of(id)
                .or_else(|| messages.place_of_call(id))
                .is_some()
        }
    }
}
