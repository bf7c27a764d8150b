//! A signature goes back only to the provider that made it, and only behind the history that it signed.

use super::Writing;
use crate::formats::Format;
use crate::formats::transcript::{Body, Part, TRIMMED};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signer {
    Anthropic,
    Other,
    Unknown,
}

impl<'a> Writing<'a> {
    /// Whether Anthropic signed or redacted this reasoning. An app's own is taken to be Anthropic's,
    /// whose signature the field is for, unless its options or its model name another provider.
    pub fn is_signed_by_anthropic(&self, part: &Part<'a>) -> bool {
        let (wire, message) = (part.kept.wire, self.message(part.at));
        let origin = Format::of(wire).or(Format::of(message.kept.wire));
        let said = origin
            .and_then(|format| Some((format.provider.as_ref()?.signer)(wire.get(format.key))));
        let model = message.metadata.get("model").word();
        let options = wire.get("providerOptions");
        match said {
            Some(Signer::Unknown) => model.contains("claude"),
            Some(signer) => signer == Signer::Anthropic,
            None => {
                let is_others = ["openai", "azure", "google", "vertex", "xai"]
                    .iter()
                    .any(|name| options.has(name))
                    || ["gpt", "gemini", "grok"]
                        .iter()
                        .any(|name| model.contains(name));
                options.has("anthropic") || !is_others
            }
        }
    }

    /// Whether it is refused once a message before it has changed.
    pub(super) fn is_bound_to_history(&self, part: &Part<'a>) -> bool {
        matches!(
            part.body,
            Body::Reasoning {
                signature: Some(_),
                ..
            } | Body::Redacted(_)
        ) && self.is_signed_by_anthropic(part)
    }

    /// How many messages were there when `history.trim` last cut the conversation.
    pub(super) fn stale_messages(&self) -> usize {
        let messages = self.transcript.messages;
        (self.transcript.kept.wire.get(TRIMMED).text()).map_or(0, |last| {
            let position = messages.iter().position(|message| message.id == last);
            position.map_or(messages.len(), |position| position + 1)
        })
    }
}
