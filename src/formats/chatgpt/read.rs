//! The current branch as messages.

use super::{NAME, content};
use crate::error::Result;
use crate::formats::hints::{IS_DERIVED, Kept};
use crate::formats::media::UNKNOWN_TYPE;
use crate::formats::reading::chat::HAS_TITLE;
use crate::formats::reading::{Head, Reading, chat, expect, own_id};
use crate::formats::time;
use crate::formats::transcript::{
    Arguments, Body, Call, Content, File, FileKind, Outcome, Part, Role,
};
use crate::json::describe;
use crate::json::tree::{Arena, Keys, Map, Member, Node, Pile, Text, object};

/// The first reasoning models have their thoughts as messages of this tool.
const THINKER: &str = "a8km123";

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let (arena, mapping) = (cx.arena, expect::object(record)?.get("mapping"));
    expect::object(mapping).map_err(|error| error.within(".mapping"))?;
    let branch = current_branch(arena, record)?;
    let (mut nodes, mut open, mut rest) = (arena.pile(), None, &branch[..]);
    while let [first, ..] = rest {
        let within = |error: crate::error::Error| {
            error.within(&format!(
                ".mapping{}.message.author",
                describe::key_step(first.key.quoted(arena))
            ))
        };
        let role = expect::object(first.value.get("author"))
            .and_then(|author| chat::role(arena, author))
            .map_err(within)?;
        let is_thinking =
            role == Role::Tool && first.value.get("author").get("name").word() == THINKER;
        let is_tool = |node: &&Member<'a>| node.value.get("author").get("role").word() == "tool";
        let (taken, call) = match open.take() {
            Some(call) if is_tool(&first) => (rest.iter().take_while(is_tool).count(), Some(call)),
            _ => (1, None),
        };
        let run;
        (run, rest) = rest.split_at(taken);
        match call {
            Some(call) => results(cx, call, run),
            None if !is_turn(role, first.value) => continue,
            None if is_thinking => thinking(cx, *first),
            None => open = message(cx, role, *first),
        }
        nodes.extend(run.iter().map(|node| Node::from(node.key)));
    }
    let kept = Kept::read_from(record);
    kept.add(
        arena,
        object!(arena, "nodes": nodes, HAS_TITLE: record.get("title").text().map(|_| true)),
    );
    let [created, updated] =
        ["create_time", "update_time"].map(|key| time::of(arena, record.get(key)));
    Ok(Head {
        id: own_id(record.get("conversation_id")).or(own_id(record.get("id"))),
        whole: record,
        metadata: object!(arena, "title": record.get("title").text(), "createdAt": created, "updatedAt": updated),
        kept,
        ..Head::default()
    })
}

/// The key and the message of each node from the root to the current one, or else to the newest leaf.
fn current_branch<'a>(arena: &'a Arena, record: Node<'a>) -> Result<Pile<'a, Member<'a>>> {
    let all = record.get("mapping").members();
    let (keys, mut branch) = (Keys::of(all), arena.pile());
    let named = |id: Node<'a>| keys.position(id.text()?);
    let time = |&at: &usize| match all[at].value.get("message").get("create_time") {
        Node::Number(literal) => literal.parse::<f64>().unwrap_or_default() as i64,
        _ => 0,
    };
    let newest_leaf = || {
        (0..all.len())
            .filter(|&at| all[at].value.get("children").is_empty())
            .max_by_key(time)
    };
    let mut parents = Map::default();
    for (at, node) in all.iter().enumerate() {
        node.value
            .get("children")
            .items()
            .iter()
            .for_each(|child| _ = parents.insert(child.text(), at));
    }
    let mut at = named(record.get("current_node")).or_else(newest_leaf);
    for _ in 0..all.len() {
        let Some(Member { key, value: node }) = at.map(|at| all[at]) else {
            break;
        };
        branch.extend(
            node.get("message")
                .is_object()
                .then(|| Member::new(key, node.get("message"))),
        );
        at = named(node.get("parent")).or_else(|| parents.get(&Some(key)).copied());
    }
    if at.is_some() {
        return Err(expect::wrong_format("a node is its own ancestor").within(".mapping"));
    }
    branch.reverse();
    Ok(branch)
}

fn recipient<'a>(message: Node<'a>) -> Option<Text<'a>> {
    message
        .get("recipient")
        .name()
        .filter(|&name| name != "all" && name != "assistant")
}

/// Hidden messages, empty ones and custom instructions are none.
fn is_turn(role: Role, message: Node<'_>) -> bool {
    let content = message.get("content");
    let is_hidden = message
        .get("metadata")
        .get("is_visually_hidden_from_conversation")
        .is_true();
    let is_blank = |member: &Member<'_>| {
        member.key == "content_type"
            || member.value.is_empty()
            || matches!(member.value.items(), [only] if only.is_empty())
    };
    let is_empty = content.members().iter().all(is_blank)
        && message.get("metadata").get("attachments").is_empty();
    role == Role::Assistant && recipient(message).is_some()
        || !is_hidden
            && !is_empty
            && !content
                .get("content_type")
                .word()
                .ends_with("editable_context")
}

fn thinking<'a>(cx: &mut Reading<'a>, Member { key, value: source }: Member<'a>) {
    let mut parts = cx.arena.pile_for(1);
    content::read(cx, source.get("content"), true, &mut parts);
    for part in parts.iter_mut() {
        if let Body::Text(text) = part.body {
            part.body = Body::Reasoning {
                text,
                signature: None,
            };
        }
    }
    add(cx, Role::Assistant, key, source, parts);
}

/// Adds a message, and gives its call if it is one.
fn message<'a>(
    cx: &mut Reading<'a>,
    role: Role,
    Member { key, value: source }: Member<'a>,
) -> Option<Call<'a>> {
    let (arena, given) = (cx.arena, source.get("metadata"));
    let mut parts = arena.pile_for(1);
    content::read(
        cx,
        source.get("content"),
        role == Role::Assistant,
        &mut parts,
    );
    if let (
        Role::Assistant,
        Some(name),
        [
            Part {
                body: Body::Text(input),
                kept,
                ..
            },
        ],
    ) = (role, recipient(source), &parts[..])
        && !kept.is("is_object")
    {
        let (input, slot) = (*input, kept.get("slot"));
        let is_json = input.body().starts_with('{')
            && matches!(cx.text_arguments(input).0, Arguments::Whole(_));
        parts[0] = match is_json {
            true => cx.spelled_call(Node::Absent, name.into(), input.into(), Node::Absent),
            false => cx.custom_call(Node::Absent, name.into(), input, Node::Absent),
        };
        parts[0].kept.set(arena, "slot", slot);
    }
    let call = parts.first().and_then(Part::call);
    let pointers = arena.joined(
        source
            .get("content")
            .get("parts")
            .items()
            .iter()
            .filter_map(|part| part.get("asset_pointer").text()),
    );
    parts.extend(
        given
            .get("attachments")
            .items()
            .iter()
            .filter_map(|&each| attachment(cx, each, pointers)),
    );
    add(cx, role, key, source, parts);
    let cited = given
        .get("citations")
        .items()
        .iter()
        .map(|each| each.get("metadata"));
    let referred = given
        .get("content_references")
        .items()
        .iter()
        .flat_map(|each| each.get("items").items())
        .copied();
    cx.add_sources(
        cited
            .chain(referred)
            .map(|page| (page.get("url"), page.get("title"))),
    );
    call
}

fn add<'a>(
    cx: &mut Reading<'a>,
    role: Role,
    key: Text<'a>,
    source: Node<'a>,
    parts: Pile<'a, Part<'a>>,
) {
    let (arena, kept, number) = (cx.arena, Kept::read_from(source), cx.messages().len() + 1);
    kept.set(arena, "node", key);
    let model = source
        .get("metadata")
        .get("model_slug")
        .filled()
        .filter(|_| role == Role::Assistant);
    cx.add(number, role, parts, kept).metadata =
        object!(arena, "createdAt": time::of(arena, source.get("create_time")), "model": model);
}

/// An upload, unless the content has a pointer to it. An export holds its bytes in a file of its own.
fn attachment<'a>(cx: &Reading<'a>, source: Node<'a>, pointers: Text<'a>) -> Option<Part<'a>> {
    let id = source
        .get("id")
        .name()
        .filter(|id| !pointers.body().contains(id.body()))?;
    let file = File {
        kind: FileKind::File,
        media_type: source
            .get("mime_type")
            .or(source.get("mimeType"))
            .filled()
            .or(Some(UNKNOWN_TYPE.into())),
        name: source.get("name").text(),
        content: Content::Reference {
            namespace: NAME.into(),
            id,
        },
    };
    Some(cx.hinted(Body::File(file), Node::Absent, IS_DERIVED, true))
}

/// One result of all the nodes that answer a call. Each further node begins at an item with the hint `node`.
fn results<'a>(cx: &mut Reading<'a>, call: Call<'a>, run: &[Member<'a>]) {
    let (arena, mut items) = (cx.arena, cx.arena.pile());
    for (index, node) in run.iter().enumerate() {
        let start = items.len();
        content::read(cx, node.value.get("content"), false, &mut items);
        if items.len() == start {
            items.push(cx.hinted(Body::Text(Text::default()), Node::Absent, IS_DERIVED, true));
        }
        if index > 0 {
            items[start].kept.set(arena, "node", node.key);
            items[start].kept.item = node.value;
        }
    }
    cx.calls.close_last();
    let part = match &items[..] {
        [
            Part {
                body: Body::Text(text),
                kept,
                ..
            },
        ] if !kept.is("is_object") && kept.word("slot") != "thoughts" => {
            let part = cx.result(call, Outcome::of((*text).into(), false), Node::Absent);
            part.kept.set(arena, "slot", kept.get("slot"));
            part
        }
        _ => cx.result(call, Outcome::of_items(items.finish(), false), Node::Absent),
    };
    let mut parts = arena.pile_for(1);
    parts.push(part);
    add(cx, Role::Tool, run[0].key, run[0].value, parts);
}
