//! Messages back into their nodes. One that has been removed leaves a node without a message.

use super::content;
use crate::formats::arguments::{self, custom_input};
use crate::formats::hints::Kept;
use crate::formats::transcript::{Body, Message, Part, Role};
use crate::formats::writing::{Tools, Writing, outputs};
use crate::json::tree::{Keys, Map, Member, Node, Text, object};

pub fn record<'a>(cx: &mut Writing<'a>) -> Node<'a> {
    let (arena, transcript) = (cx.arena, cx.transcript);
    cx.options.is_verbatim = true;
    if !transcript.kept.is_own() {
        cx.refuse("only a conversation that was read from a ChatGPT export can be written to one");
    }
    let listed = transcript
        .kept
        .get("nodes")
        .items()
        .iter()
        .filter_map(|key| key.text());
    let mut seen = Map::default();
    let keys = arena.collect(
        listed
            .filter(|&key| seen.insert(key, ()).is_none())
            .map(|key| Member::new(key, Node::Null)),
    );
    let mut writer = Writer {
        cx,
        keys: Keys::of(keys),
        messages: Map::default(),
    };
    transcript
        .messages
        .iter()
        .for_each(|message| writer.message(message));
    let node = |key: &Member<'a>| {
        Member::new(
            key.key,
            object!(arena, "id": key.key, "message": Node::from(writer.messages.get(&key.key).copied()).or(Node::Null)),
        )
    };
    let mapping = Node::Object(arena.collect(keys.iter().map(node)));
    cx.request(
        object!(arena, "mapping": mapping),
        Node::Absent,
        &Tools::none(arena),
    )
}

struct Writer<'a, 'w> {
    cx: &'w mut Writing<'a>,
    keys: Keys<'a, 'a>,
    messages: Map<Text<'a>, Node<'a>>,
}

impl<'a> Writer<'a, '_> {
    /// Its node, if the tree has that and nothing else has taken it.
    fn place(&self, kept: &Kept<'a>) -> Option<Text<'a>> {
        kept.get("node")
            .text()
            .filter(|&key| self.keys.position(key).is_some() && !self.messages.contains_key(&key))
    }

    fn node(
        &mut self,
        key: Text<'a>,
        role: Role,
        recipient: Option<Text<'a>>,
        parts: &[&Part<'a>],
    ) -> Node<'a> {
        let (arena, content) = (self.cx.arena, content::write(self.cx, parts));
        object!(arena, "id": key, "author": object!(arena, "role": role.name()), "content": content, "recipient": recipient)
    }

    fn message(&mut self, message: &'a Message<'a>) {
        let arena = self.cx.arena;
        let Some(key) = self.place(&message.kept) else {
            return message
                .parts
                .iter()
                .for_each(|part| self.cx.lose_part(part, " outside the tree that was read"));
        };
        self.cx.lose_rest_of_message(message);
        let (mut parts, mut recipient, mut further) =
            (arena.pile_for(message.parts.len()), None, &[][..]);
        for part in message.parts {
            let hints =
                || Kept::stored(Node::Absent, object!(arena, "slot": part.kept.get("slot")));
            let as_text = |text| {
                arena.keep(Part {
                    body: Body::Text(text),
                    kept: hints(),
                    ..part.clone()
                })
            };
            match &part.body {
                Body::Call(call) if recipient.is_none() => {
                    self.cx.lose_rest(&part.kept, part.at, &arguments::HELD);
                    recipient = Some(call.name);
                    parts.extend(
                        custom_input(part, call)
                            .or_else(|| self.cx.spelled_arguments(part, call).text())
                            .map(as_text),
                    );
                }
                Body::Result(result) if message.role == Role::Tool && further.is_empty() => {
                    self.cx.lose_rest(&part.kept, part.at, &outputs::HELD);
                    let items = result.items.unwrap_or_default();
                    let own;
                    (own, further) = items.split_at(
                        items
                            .iter()
                            .take_while(|item| !item.kept.hints().has("node"))
                            .count(),
                    );
                    parts.extend(own);
                    parts.extend(
                        result
                            .items
                            .is_none()
                            .then(|| as_text(self.cx.output_text(part, result))),
                    );
                }
                Body::Result(result) if result.is_synthetic => {
                    self.cx.lose(part.at, "a result that was made up")
                }
                _ => parts.push(part),
            }
        }
        let written = self.node(key, message.role, recipient, &parts);
        let written = self.cx.settle(&message.kept, message.at, written);
        self.messages.insert(key, written);
        for run in further.chunk_by(|_, next| !next.kept.hints().has("node")) {
            match self.place(&run[0].kept) {
                Some(key) => {
                    let written = self.node(key, Role::Tool, None, arena.collect(run));
                    let written = self.cx.settle_item(&run[0], written);
                    self.messages.insert(key, written);
                }
                None => run
                    .iter()
                    .for_each(|item| self.cx.lose_part(item, " outside the tree that was read")),
            }
        }
    }
}
