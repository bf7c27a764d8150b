//! Puts the validator's findings into words. A fault is only a tag and an offset until it is final,
//! because most of them just mean that the record has to be rewritten first.

use super::{Field, Kind, Rule, VERSION};
use crate::error::{Code, Error, Result};
use crate::json::scan::Stop;
use crate::json::{Value, describe};

#[derive(Clone, Copy, Debug, Default)]
pub enum Problem {
    #[default]
    NotAnObject,
    Tree(Stop),
    /// The offset is that of the record.
    Missing(&'static Field),
    Value(&'static Field),
    UriOrData {
        both: bool,
    },
    NoPendingApproval,
    TooLarge,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Fault {
    pub problem: Problem,
    pub at: usize,
}

impl Fault {
    /// The error, with its path from the record at `root` of respelled `text`.
    #[cold]
    pub fn explain(self, text: &[u8], root: usize) -> Error {
        let found = || describe::value(Value::trusted(&text[self.at..]));
        let error = match self.problem {
            Problem::NotAnObject => Error::mismatch(Code::WrongType, "an object", &found()),
            Problem::Tree(stop) => describe::stop(stop),
            Problem::Missing(field) => missing(field, Code::MissingField),
            Problem::Value(field) => wrong_value(field.rule, &text[self.at..], &found()),
            Problem::UriOrData { both } => Error::mismatch(
                Code::UriOrData,
                "exactly one of uri and data",
                if both { "both" } else { "neither" },
            ),
            Problem::NoPendingApproval => Error::new(
                Code::MissingApproval,
                "a message with this status must hold an approval part that is pending",
            )
            .within(".status"),
            Problem::TooLarge => Error::new(Code::TooLarge, "one message may be at most 4 GiB"),
        };
        error.within(&describe::steps(
            Value::trusted(&text[root..]),
            self.at - root,
        ))
    }
}

fn missing(field: &Field, code: Code) -> Error {
    let reason = format!(
        "{} is missing: expected {}",
        field.key,
        expectation(field.rule)
    );
    Error::new(code, reason).within(&field.step())
}

fn wrong_value(rule: Rule, value: &[u8], found: &str) -> Error {
    let code = match (rule, value[0]) {
        (Rule::Id, b'"') => Code::BlankId,
        (Rule::NonEmptyStr | Rule::CallId, b'"') => Code::EmptyString,
        (Rule::Tag | Rule::Role | Rule::MessageStatus | Rule::ApprovalStatus, b'"') => {
            Code::InvalidChoice
        }
        (Rule::InlineData, b'{') => {
            let expected = Kind::ConversationFileBytes.tag();
            let found = Kind::ConversationFileProviderReference.tag();
            return Error::mismatch(Code::InvalidChoice, expected, found).within(".kind");
        }
        (Rule::Base64, b'"') => Code::InvalidBase64,
        _ => Code::WrongType,
    };
    Error::mismatch(code, &expectation(rule), found)
}

/// What a field with this rule must hold, to follow the word "expected".
pub fn expectation(rule: Rule) -> String {
    let words = match rule {
        Rule::Version => return format!("the integer {VERSION}"),
        Rule::Role | Rule::MessageStatus | Rule::ApprovalStatus => {
            return format!("one of \"{}\"", rule.choices().join("\", \""));
        }
        // A part of any other type is an unknown part, so only a data object's tag can be wrong.
        Rule::Tag => "\"bytes\" or \"provider_reference\"",
        Rule::Id => "a string that is not blank",
        Rule::Str | Rule::OptionalStr => "a string",
        Rule::NonEmptyStr | Rule::CallId => "a string that is not empty",
        Rule::Bool | Rule::Flag => "true or false",
        Rule::Map | Rule::OptionalMap => "an object",
        Rule::Any => "a JSON value, which may be null",
        Rule::OptionalData | Rule::InlineData => "a data object",
        Rule::Base64 => "padded base64 without white space",
        Rule::Parts | Rule::Messages => "an array",
    };
    words.into()
}

/// Checks the version of a respelled conversation. This verdict outranks every other but syntax.
pub fn check_version(conversation: Value<'_>) -> Result<()> {
    const FIELD: &Field = Kind::Conversation.field("schema_version");
    let versions = conversation
        .members()
        .filter(|member| member.key == FIELD.key);
    let Some(version) = versions.last().map(|member| member.value) else {
        return Err(missing(FIELD, Code::UnsupportedVersion));
    };
    if version.raw() == [b'0' + VERSION] {
        return Ok(());
    }
    let found = describe::value(version);
    let error = Error::mismatch(Code::UnsupportedVersion, &expectation(FIELD.rule), &found);
    Err(error.within(".schemaVersion"))
}
