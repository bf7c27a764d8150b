//! Gives each call an id and a name that the provider accepts, and finds its result and its approval.

use super::names::{self, MAX_NAME, Renamer};
use super::{Rules, Tools, Writing};
use crate::formats::defect::Defect;
use crate::formats::transcript::{Approval, At, Body, Decision, Part};
use crate::json::tree::{Map, Pile, Text};

/// A call as it is sent.
pub struct Sent<'a> {
    pub part: &'a Part<'a>,
    pub id: Text<'a>,
    pub name: Text<'a>,
    /// The result that counts: the last real one, or else one that `recover` made up.
    pub(super) result: Option<&'a Part<'a>>,
    pub approval: Option<(Decision, &'a Part<'a>)>,
}

/// By the ids that they have in the conversation.
pub struct Calls<'a> {
    pub(super) sent: Pile<'a, Sent<'a>>,
    pub(super) places: Map<Text<'a>, usize>,
}

impl<'a> Calls<'a> {
    pub fn get(&self, id: Text<'a>) -> &Sent<'a> {
        &self.sent[self.places[&id]]
    }
}

/// How a provider was told of a conversation's calls and tools, and so how its reply will name them.
#[derive(Default)]
pub struct Aliases<'a> {
    /// From our id of a call.
    pub ids: Map<Text<'a>, Text<'a>>,
    /// To the true name of a tool.
    pub names: Map<Text<'a>, Text<'a>>,
}

pub fn aliases<'a>(cx: &mut Writing<'a>) -> Aliases<'a> {
    let (mut ids, mut names) = (Map::default(), Map::default());
    let (true_tools, mut tools) = (cx.foreign_tools(), cx.foreign_tools());
    let calls = gather(cx, &mut tools);
    for (sent, call) in calls
        .sent
        .iter()
        .filter_map(|sent| Some((sent, sent.part.call()?)))
    {
        ids.insert(call.id, sent.id);
        if sent.name != call.name {
            names.insert(sent.name, call.name);
        }
    }
    for (sent, tool) in tools.listed.iter().zip(true_tools.listed.iter()) {
        names.insert(sent.name, tool.name);
    }
    Aliases { ids, names }
}

/// Names each call, and finds what refers to it.
pub(super) fn gather<'a>(cx: &mut Writing<'a>, tools: &mut Tools<'a>) -> Calls<'a> {
    let (arena, transcript, rules) = (cx.arena, cx.transcript, Rules::of(cx.options.format));
    let mut calls = Calls {
        sent: arena.pile(),
        places: Map::default(),
    };
    let mut ids = Renamer::new(arena, rules.max_id);
    let mut last_uses = Map::default();
    for part in transcript.parts() {
        if let Body::Call(call) = part.body {
            let id = part.kept.get("id").text().unwrap_or(call.id);
            let is_free = ids.reserve(id);
            let is_acceptable = match rules.has_strict_ids {
                true => is_free && names::is_plain(id, rules.max_id),
                false => {
                    let is_repeated =
                        last_uses.insert(id, part.at.message) == Some(part.at.message);
                    !is_repeated
                        && (is_free || cx.is_own(part))
                        && !id.is_blank()
                        && id.body().len() <= rules.max_id
                        && !id.has_surrogate()
                }
            };
            let is_kept = is_acceptable || !cx.may_mend(part.at, Defect::CallId);
            calls.places.insert(call.id, calls.sent.len());
            calls.sent.push(Sent {
                part,
                id: if is_kept { id } else { ids.renamed(call.id) },
                name: call.name,
                result: None,
                approval: None,
            });
        }
    }
    rename_tools(cx, rules, &mut calls.sent, tools);
    for part in transcript.parts() {
        match part.body {
            Body::Result(result) if !result.is_preliminary => {
                let sent = &mut calls.sent[calls.places[&result.call_id]];
                if !result.is_synthetic || sent.result.is_none() {
                    sent.result = Some(part);
                }
            }
            Body::Approval(Approval {
                call_id, decision, ..
            }) => {
                let approval = &mut calls.sent[calls.places[&call_id]].approval;
                if approval.is_none_or(|(earlier, _)| earlier <= decision) {
                    *approval = Some((decision, part));
                }
            }
            _ => {}
        }
    }
    calls
}

/// A name that the format's own record defines has been taken by its host, and stays.
fn rename_tools<'a>(
    cx: &mut Writing<'a>,
    rules: &Rules,
    calls: &mut [Sent<'a>],
    tools: &mut Tools<'a>,
) {
    let is_taken = rules.takes_name;
    if tools.listed.iter().all(|tool| is_taken(tool.name))
        && calls.iter().all(|call| is_taken(call.name))
    {
        return;
    }
    let (mut renamer, mut own) = (Renamer::new(cx.arena, MAX_NAME), Map::default());
    cx.own_tools()
        .listed
        .iter()
        .for_each(|tool| _ = own.insert(tool.name, ()));
    tools
        .listed
        .iter()
        .filter(|tool| is_taken(tool.name))
        .for_each(|tool| _ = renamer.reserve(tool.name));
    for tool in tools.listed.iter_mut().filter(|tool| !is_taken(tool.name)) {
        tool.name = renamer.renamed(tool.name);
        cx.lose(At::ROOT, "such a name of a tool, so it is respelled");
    }
    for call in calls
        .iter_mut()
        .filter(|call| !is_taken(call.name) && !own.contains_key(&call.name))
    {
        if cx.may_mend(call.part.at, Defect::ToolName) {
            call.name = renamer.renamed(call.name);
            cx.lose_below(
                call.part.at,
                ".name",
                "such a name of a tool, so it is respelled",
            );
        }
    }
}
