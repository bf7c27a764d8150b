//! Puts a history in the order that every provider demands, for all their writers.
//!
//! ```text
//! stored   assistant [call a, approval, call b]   user "By the window"   assistant [result a, " "]
//! turns    assistant [call a, call b]   results [a, an error for b]   user "By the window"
//! ```
//!
//! Each call gets one result, straight after its turn.
//! Nothing is blank, and no role has what it cannot hold. Only the last calls may stay open.

use super::calls::gather;
use super::{Calls, Rules, Sent, Tools, Writing};
use crate::formats::Format;
use crate::formats::defect::Defect;
use crate::formats::hints::{BEGINS_STEP, Kept};
use crate::formats::transcript::{At, Body, Call, Decision, Message, Outcome, Part, Role};
use crate::json::tree::{Node, Pile, Text, text};

/// Parts of one message that go together.
pub struct Turn<'a> {
    pub message: &'a Message<'a>,
    pub role: Role,
    /// Whether they are results. Their role is then `Tool`.
    pub are_results: bool,
    /// Whether these results belong with those before them.
    pub is_gathered: bool,
    pub parts: Pile<'a, &'a Part<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Ahead,
    /// Its turn is the last, or only results have followed.
    Due,
    Passed,
    Lost,
    /// The result that counts has been placed.
    Answered,
}

pub struct Arranged<'a> {
    pub turns: &'a [Turn<'a>],
    pub calls: Calls<'a>,
    /// Those that another provider's record defined.
    pub tools: Tools<'a>,
}

pub fn arrange<'a>(cx: &mut Writing<'a>) -> Arranged<'a> {
    let (arena, messages, mut tools) = (cx.arena, cx.transcript.messages, cx.foreign_tools());
    let calls = gather(cx, &mut tools);
    let mut stages = arena.pile_for(calls.sent.len());
    calls.sent.iter().for_each(|_| stages.push(Stage::Ahead));
    let mut arranger = Arranger {
        stale: cx.stale_messages(),
        rules: Rules::of(cx.options.format),
        cx,
        calls,
        stages,
        turns: arena.pile_for(messages.len()),
        due: arena.pile(),
    };
    messages
        .iter()
        .for_each(|message| arranger.message(message));
    arranger.close_due(None);
    Arranged {
        turns: arranger.turns.finish(),
        calls: arranger.calls,
        tools,
    }
}

struct Arranger<'a, 'w> {
    cx: &'w mut Writing<'a>,
    rules: &'w Rules,
    calls: Calls<'a>,
    /// One for each call.
    stages: Pile<'a, Stage>,
    turns: Pile<'a, Turn<'a>>,
    /// The calls of the last turn.
    due: Pile<'a, usize>,
    /// How many messages have signatures that a trim has made void.
    stale: usize,
}

impl<'a> Arranger<'a, '_> {
    fn message(&mut self, message: &'a Message<'a>) {
        if !self.cx.is_learning {
            self.cx.lose_rest_of_message(message);
        }
        for part in message.parts {
            match part.body {
                Body::Result(result) if !result.is_preliminary => self.result(part, result),
                _ if part.is_derived() => {}
                Body::Approval(_) if self.rules.folds_approvals && self.is_of_own_call(part) => {}
                Body::Result(_) | Body::Approval(_) => self.cx.lose_part(part, ""),
                Body::Text(text) if text.is_blank() && !self.keeps_blank(message, part) => {
                    self.blank(message, text)
                }
                _ if self.is_stale(part) => self
                    .cx
                    .lose_part(part, " once the messages before it are trimmed"),
                _ => self.content(message, part),
            }
        }
        if message.parts.is_empty() {
            match self.cx.may_mend(message.at, Defect::Blank) {
                true => self.cx.lose(message.at, "a message with no content"),
                false => _ = self.turn(message, message.role),
            }
        }
    }

    fn is_of_own_call(&self, part: &Part<'a>) -> bool {
        matches!(part.body, Body::Approval(approval) if self.calls.get(approval.call_id).part.kept.hints().has("slot"))
    }

    fn is_stale(&self, part: &Part<'a>) -> bool {
        part.at.message < Some(self.stale as u32) && self.cx.is_bound_to_history(part)
    }

    fn keeps_blank(&mut self, message: &Message<'a>, part: &Part<'a>) -> bool {
        message.kept.is_own()
            && (self.rules.takes_blank_text || !self.cx.may_mend(part.at, Defect::Blank))
    }

    /// White space after a text stays with it, or the next would run into it.
    fn blank(&mut self, message: &'a Message<'a>, space: Text<'a>) {
        let arena = self.cx.arena;
        let turn = self
            .turns
            .last_mut()
            .filter(|turn| turn.message.at == message.at);
        if let Some(last) = turn.and_then(|turn| turn.parts.last_mut())
            && let Body::Text(text) = last.body
            && !space.is_empty()
            && text.trim_end() == text
        {
            let body = Body::Text(arena.joined([text, space]));
            *last = arena.keep(Part {
                body,
                ..(*last).clone()
            });
        }
    }

    fn content(&mut self, message: &'a Message<'a>, part: &'a Part<'a>) {
        let role = match message.role {
            Role::Tool if self.cx.may_mend(part.at, Defect::OrphanResult) => Role::User,
            role => role,
        };
        let part = match part.body {
            Body::Text(text) if role != message.role => self.cx.arena.keep(Part {
                body: Body::Text(text!(self.cx.arena, "[from a tool]\\n{text}")),
                ..part.clone()
            }),
            _ => part,
        };
        let fits = match part.body {
            Body::Text(_) | Body::Opaque { .. } => true,
            Body::File(_) => {
                matches!(role, Role::User | Role::Tool)
                    || role == Role::Assistant && self.rules.takes_files_in_reply
            }
            _ => role == Role::Assistant,
        };
        let place = |call: Call<'a>| self.calls.places[&call.id];
        let call = if let Body::Call(call) = part.body {
            Some(place(call))
        } else {
            None
        };
        if !fits && self.cx.may_mend(part.at, Defect::Misplaced) {
            call.into_iter()
                .for_each(|call| self.stages[call] = Stage::Lost);
            return self.cx.lose_part(
                part,
                &format!(" in a message of role {}", message.role.name()),
            );
        }
        if Format::hints_of(part.kept.wire).get(BEGINS_STEP).is_true()
            && self
                .turns
                .last()
                .is_some_and(|turn| turn.message.at == message.at && !turn.are_results)
        {
            self.close_due(Some(message));
            self.begin_turn(message, role, false, false);
        }
        self.turn(message, role).parts.push(part);
        if let Some(call) = call.filter(|&call| self.stages[call] == Stage::Ahead) {
            self.stages[call] = Stage::Due;
            self.due.push(call);
        }
    }

    /// The turn for what comes next in a message, other than a result.
    fn turn(&mut self, message: &'a Message<'a>, role: Role) -> &mut Turn<'a> {
        let is_open = |turn: &Turn<'a>| turn.message.at == message.at && !turn.are_results;
        if !self.turns.last().is_some_and(is_open) {
            self.close_due(Some(message));
            self.begin_turn(message, role, false, false);
        }
        self.turns.last_mut().expect("one is open")
    }

    fn begin_turn(
        &mut self,
        message: &'a Message<'a>,
        role: Role,
        are_results: bool,
        is_gathered: bool,
    ) {
        let parts = self.cx.arena.pile_for(1);
        self.turns.push(Turn {
            message,
            role,
            are_results,
            is_gathered,
            parts,
        });
    }

    fn result(&mut self, part: &'a Part<'a>, result: Outcome<'a>) {
        let index = self.calls.places[&result.call_id];
        let Sent {
            result: counted,
            part: call,
            ..
        } = self.calls.sent[index];
        let stage = self.stages[index];
        let counts = counted.is_some_and(|counted| std::ptr::eq(counted, part));
        let will_be_lost =
            stage == Stage::Ahead && self.cx.message(call.at).role != Role::Assistant;
        match stage {
            _ if stage == Stage::Lost || will_be_lost => {
                self.cx.lose_part(part, " without its call")
            }
            _ if !counts && result.is_synthetic => {}
            _ if !counts => match self.cx.may_mend(part.at, Defect::DuplicateResult) {
                true => self
                    .cx
                    .lose_part(part, " beside a later result of its call"),
                false => self.place(part, false),
            },
            Stage::Answered => {}
            // It waits for the turn of its call to end.
            Stage::Ahead if self.cx.may_mend(part.at, Defect::ResultApart) => {}
            _ => {
                self.stages[index] = Stage::Answered;
                self.place(part, false);
            }
        }
    }

    /// Adds a result. One that `is_mended` has been moved here, or made up.
    fn place(&mut self, part: &'a Part<'a>, is_mended: bool) {
        let message = self.cx.message(part.at);
        let before = self
            .turns
            .last()
            .filter(|turn| turn.are_results)
            .map(|turn| turn.message.at);
        if before != Some(message.at) {
            let is_gathered = self.rules.gathers_results
                && before.is_some()
                && (is_mended || self.cx.may_mend(part.at, Defect::ResultApart));
            self.begin_turn(message, Role::Tool, true, is_gathered);
        }
        self.turns.last_mut().expect("one is open").parts.push(part);
    }

    /// Gives the calls of the last turn their results, before the `next` message or the end.
    fn close_due(&mut self, next: Option<&Message<'a>>) {
        if self.due.is_empty() {
            return;
        }
        let due = std::mem::replace(&mut self.due, self.cx.arena.pile());
        // A defect is the source's only as long as what follows came from there too.
        let is_followed_by_new =
            next.is_some_and(|next| !next.kept.is_own()) && !self.cx.is_learning;
        let may_mend =
            |cx: &mut Writing<'a>, at: At, defect| is_followed_by_new || cx.may_mend(at, defect);
        for &index in due.iter() {
            if let (Stage::Due, Some(result)) = (self.stages[index], self.calls.sent[index].result)
            {
                self.stages[index] = Stage::Passed;
                if may_mend(self.cx, result.at, Defect::ResultApart) {
                    self.stages[index] = Stage::Answered;
                    self.place(result, true);
                }
            }
        }
        let is_rejected = |&index: &usize| {
            matches!(
                self.calls.sent[index].approval,
                Some((Decision::Rejected, _))
            )
        };
        let ends_in_calls =
            next.is_none() && self.turns.last().is_some_and(|turn| !turn.are_results);
        if ends_in_calls && !due.iter().all(is_rejected) {
            return;
        }
        for &index in due.iter() {
            let sent = &self.calls.sent[index];
            if self.stages[index] == Stage::Due
                && may_mend(self.cx, sent.part.at, Defect::UnansweredCall)
            {
                self.cx.lose(
                    sent.part.at,
                    "a call with no result, so it is sent with an error",
                );
                self.place(self.cx.arena.keep(stand_in_result(sent)), true);
            }
        }
    }
}

/// What tells a model that a call has no result.
fn stand_in_result<'a>(sent: &Sent<'a>) -> Part<'a> {
    let error = |words: &'static str| Outcome::of(Node::from(words), true);
    let outcome = match sent.approval {
        _ if sent.part.kept.wire.has("x-claimed") => {
            error("This call was started, and its outcome is not known.")
        }
        Some((Decision::Rejected, approval)) => {
            Outcome::denied(approval.kept.wire.get("reason").name())
        }
        Some((Decision::Pending, _)) => error("This call has not run: it awaits approval."),
        Some((Decision::Approved, _)) => error("This call was approved, and has not run yet."),
        None => error("This call has no result, so its outcome is not known."),
    };
    let Body::Call(Call { id: call_id, .. }) = sent.part.body else {
        unreachable!("only calls are sent");
    };
    Part {
        id: Text::default(),
        at: sent.part.at,
        body: Body::Result(Outcome { call_id, ..outcome }),
        kept: Kept::default(),
    }
}
