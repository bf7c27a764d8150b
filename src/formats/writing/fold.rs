//! Each call with its approval and its result, for formats that hold the three as one part.

use crate::formats::transcript::{Body, Call, Decision, Part, Transcript};
use crate::json::tree::{Map, Text};

#[derive(Clone, Copy)]
pub struct Folded<'a> {
    pub part: &'a Part<'a>,
    pub call: Call<'a>,
    pub approval: Option<(Decision, &'a Part<'a>)>,
    /// The last real final result, or else one that was made up, or else the last preliminary one.
    pub result: Option<&'a Part<'a>>,
}

pub fn fold<'a>(transcript: &Transcript<'a>) -> Map<Text<'a>, Folded<'a>> {
    let mut calls = Map::default();
    for part in transcript.parts() {
        if let Body::Call(call) = part.body {
            calls.insert(
                call.id,
                Folded {
                    part,
                    call,
                    approval: None,
                    result: None,
                },
            );
        }
    }
    let rank = |part: &Part<'a>| match part.body {
        Body::Result(result) => (!result.is_preliminary, !result.is_synthetic),
        _ => (false, false),
    };
    for part in transcript.parts() {
        match part.body {
            Body::Approval(approval) => {
                let folded = calls
                    .get_mut(&approval.call_id)
                    .expect("an approval has its call");
                if folded
                    .approval
                    .is_none_or(|(earlier, _)| earlier <= approval.decision)
                {
                    folded.approval = Some((approval.decision, part));
                }
            }
            Body::Result(result) => {
                let folded = calls
                    .get_mut(&result.call_id)
                    .expect("a result has its call");
                if folded
                    .result
                    .is_none_or(|earlier| rank(earlier) <= rank(part))
                {
                    folded.result = Some(part);
                }
            }
            _ => {}
        }
    }
    calls
}

impl<'a> Folded<'a> {
    /// The id that its source gave it, or else ours.
    pub fn id(&self) -> Text<'a> {
        self.part.kept.get("id").text().unwrap_or(self.call.id)
    }
}
