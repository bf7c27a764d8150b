//! What each provider demands of a history, where they differ.

use super::names::{self, MAX_NAME};
use crate::formats::Format;
use crate::json::tree::Text;

pub struct Rules {
    pub max_id: usize,
    /// Whether the id of a call is plain and unique in the request, and not only in its message.
    pub has_strict_ids: bool,
    /// Whether a blank text is harmless where it was read.
    pub takes_blank_text: bool,
    /// Whether the results of one turn go in one message.
    pub gathers_results: bool,
    pub takes_files_in_reply: bool,
    /// Whether the writer sees to the approvals that were read from its format.
    pub folds_approvals: bool,
    pub takes_name: fn(Text<'_>) -> bool,
}

impl Rules {
    pub const LENIENT: Self = Self {
        max_id: 256,
        has_strict_ids: false,
        takes_blank_text: true,
        gathers_results: false,
        takes_files_in_reply: false,
        folds_approvals: false,
        takes_name: |name| names::is_plain(name, MAX_NAME),
    };

    pub(super) fn of(format: &Format) -> &Self {
        format
            .provider
            .as_ref()
            .map_or(&Self::LENIENT, |provider| &provider.rules)
    }
}
