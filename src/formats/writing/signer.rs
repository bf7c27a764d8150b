//! A signature goes back only to the provider that made it, and only behind the history that it signed.

use super::Writing;
use crate::formats::Format;
use crate::formats::hints::residue;
use crate::formats::transcript::{Body, Part, TRIMMED};
use crate::json::tree::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signer {
    Anthropic,
    Google,
    OpenAi,
    Other,
    Unknown,
}

impl Signer {
    /// By the name of a provider or of a model.
    pub fn named(name: &str) -> Self {
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match () {
            _ if has(&["anthropic", "claude"]) => Self::Anthropic,
            _ if has(&["google", "gemini", "vertex"]) => Self::Google,
            _ if has(&["openai", "azure", "gpt"]) => Self::OpenAi,
            _ if has(&["xai", "grok"]) => Self::Other,
            _ => Self::Unknown,
        }
    }

    /// By the hint `by`, which names a provider.
    pub fn in_hints(hints: Node<'_>) -> Self {
        Self::named(hints.get("by").word())
    }
}

impl<'a> Writing<'a> {
    /// Who signed or redacted this reasoning. An app's own is taken to be Anthropic's, whose signature
    /// the field is for, unless its options or its model name another provider.
    pub fn signer(&self, part: &Part<'a>) -> Signer {
        let (wire, message) = (part.kept.wire, self.message(part.at));
        let origin = if wire.is_absent() {
            Some(self.options.format)
        } else {
            Format::of(wire).or(Format::of(message.kept.wire))
        };
        let said = origin.and_then(|format| {
            Some((format.provider.as_ref()?.signer)(
                wire.get(format.key).or(part.kept.hints()),
            ))
        });
        let options = wire
            .get("providerOptions")
            .members()
            .iter()
            .map(|option| option.key.body());
        let mut named = options
            .chain([message.metadata.get("model").word()])
            .map(Signer::named);
        match said {
            Some(signer) if signer != Signer::Unknown => signer,
            _ => named
                .find(|&signer| signer != Signer::Unknown)
                .or(said)
                .unwrap_or(Signer::Anthropic),
        }
    }

    /// The signature that Gemini put on a call, where another format has kept it.
    pub fn googles_signature(&self, call: &Part<'a>) -> Node<'a> {
        let (wire, kept) = (
            call.kept.wire,
            Format::hints_of(call.kept.wire).get(residue::ADDED),
        );
        let [a, b, c] = [
            wire.get("providerOptions"),
            kept.get("callProviderMetadata"),
            kept.get("extra_content"),
        ]
        .map(|each| each.get("google"));
        let google = a.or(b).or(c);
        google
            .get("thoughtSignature")
            .or(google.get("thought_signature"))
            .filled()
            .into()
    }

    /// Whether it is refused once a message before it has changed.
    pub(super) fn is_bound_to_history(&self, part: &Part<'a>) -> bool {
        matches!(
            part.body,
            Body::Reasoning {
                signature: Some(_),
                ..
            } | Body::Redacted(_)
        ) && self.signer(part) == Signer::Anthropic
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
