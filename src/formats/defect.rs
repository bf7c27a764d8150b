//! What a provider would refuse, and a writer therefore mends.
//!
//! A message that was read with a defect *keeps* it, so that it is written back as it was. Then
//! `history.check` reports it, and `history.recover` lets the writer mend it.

use crate::json::tree::{Arena, Text};

macro_rules! defects {
    ($($variant:ident $name:literal $words:literal,)*) => {
        /// The names are stored, and are the codes of `history.check`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Defect { $($variant,)* }

        impl Defect {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn words(self) -> &'static str {
                match self { $(Self::$variant => $words,)* }
            }
        }
    };
}

defects! {
    UnansweredCall "unanswered_call" "this call has no result",
    DuplicateResult "duplicate_result" "its call has another result",
    ResultApart "result_apart" "this result does not come straight after its call, with those of the same turn",
    OrphanResult "orphan_result" "this result answers no call",
    ServerCall "unanswered_server_call" "the provider's own call has no result",
    CallId "bad_call_id" "the id of the call is missing, repeated, too long or oddly spelled",
    ToolName "bad_tool_name" "the name of the tool is not 1 to 64 letters, digits, underscores and dashes",
    Arguments "bad_arguments" "the arguments are not a JSON object",
    Blank "blank_content" "there is no content here",
    TrailingSpace "trailing_space" "the last reply ends in white space",
    Misplaced "misplaced_part" "a message of this role cannot hold this part",
    Reasoning "bad_reasoning" "this reasoning has no signature, or ends its message",
    File "bad_file" "this file has a type, a name or an address that the provider does not take",
    Surrogate "lone_surrogate" "the text holds half of a surrogate pair",
    Dialect "dialect" "a role, a field or a shape here is not the provider's own",
}

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Defects(u32);

impl Defects {
    pub const NONE: Self = Self(0);
    /// What the messages of the first release keep, which noted none.
    pub const ALL: Self = Self(u32::MAX);

    /// Those among `names`, which have spaces between them.
    pub fn named(names: &str) -> Self {
        let is_named = |defect: &&Defect| names.split(' ').any(|name| name == defect.name());
        Defect::ALL
            .iter()
            .filter(is_named)
            .fold(Self::NONE, |set, &defect| set.with(defect))
    }

    #[inline]
    pub fn names(self, arena: &Arena) -> Option<Text<'_>> {
        (self != Self::NONE).then(|| {
            let held = Defect::ALL.iter().filter(|&&defect| self.has(defect));
            arena.text(
                &held
                    .map(|defect| defect.name())
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        })
    }

    pub fn has(self, defect: Defect) -> bool {
        self.0 & 1 << defect as u32 != 0
    }

    pub fn with(self, defect: Defect) -> Self {
        Self(self.0 | 1 << defect as u32)
    }
}
