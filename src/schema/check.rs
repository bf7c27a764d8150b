//! The one validator. It accepts a record only in its canonical form: canonical JSON, fields in
//! wire order, nothing unset written. [`Checker::settle`] brings any other record into that form.

use super::fault::{Fault, Problem};
use super::found::{Checked, Id, PartEntry, Span};
use super::table::{MAX_FIELDS, with_parts};
use super::{Field, Kind, Rule, Shape, arrange, base64};
use crate::error::Result;
use crate::json::scan::{Scanner, Stop, literal};
use crate::json::{dedupe, string, unicode, walk};

/// What becomes of a repeated key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// As the wire format says of text.
    LastWins,
    /// For keys that were distinct in Python, where dropping one would lose data in silence.
    Refuse,
}

#[derive(Default)]
pub struct Checker {
    /// The parts of every message that passed, in order.
    pub parts: Vec<PartEntry>,
    scanner: Scanner,
    has_pending_approval: bool,
    fault: Fault,
}

/// Checks fields `$from..` of a kind in straight-line code, so that each key is compared inline.
macro_rules! unrolled {
    ($checker:ident, $text:ident, $at:ident, $found:ident, $kind:expr, $from:literal) => {{
        const _: () = assert!(MAX_FIELDS == 13);
        unrolled!(@each $checker, $text, $at, $found, $kind, $from, 0 1 2 3 4 5 6 7 8 9 10 11 12);
        $checker.close($text, $at, &mut $found, const { $kind.fields() })
    }};
    (@each $checker:ident, $text:ident, $at:ident, $found:ident, $kind:expr, $from:literal, $($index:literal)*) => {
        $(if let Some(field) = const { field_from($kind, $from, $index) } {
            $at = $checker.field($text, $at, &mut $found, field, $index == 0)?;
        })*
    };
}

const fn field_from(kind: Kind, from: usize, index: usize) -> Option<&'static Field> {
    if index < from || index >= kind.fields().len() {
        return None;
    }
    Some(&kind.fields()[index])
}

macro_rules! define_part_fields {
    ($($(#[$doc:meta])* $class:ident $tag:literal $fields:tt)*) => {
        /// Checks what follows the id of a part, whose type begins at `tag`.
        #[inline(always)]
        fn part_fields(&mut self, text: &[u8], tag: usize, mut found: Checked) -> Option<Checked> {
            match found.kind {
                $(Kind::$class => {
                    let mut at = tag + Kind::$class.tag().len();
                    unrolled!(self, text, at, found, Kind::$class, 2)
                })*
                _ => self.unknown_part(text, found.start),
            }
        }
    };
}

impl Checker {
    /// Checks the record at `at` of any text. `None` means that it is not valid *and* canonical.
    /// A conversation is checked without its messages, as if it had none.
    #[inline]
    pub fn check(&mut self, shape: Shape, text: &[u8], at: usize) -> Option<Checked> {
        let parts = self.parts.len();
        let mut found = match shape {
            Shape::Message => self.message(text, at),
            Shape::Conversation => self.conversation(text, at),
            Shape::Part => self.lone_part(text, at),
            Shape::Data => self.data(text, at),
        };
        if found.is_some_and(|found| u32::try_from(found.end - at).is_err()) {
            found = self.fail(Problem::TooLarge, at);
        }
        if found.is_none() {
            self.parts.truncate(parts);
        }
        found
    }

    /// Validates the respelled record that fills `text` from `start`, making it canonical in place.
    pub fn settle(
        &mut self,
        shape: Shape,
        text: &mut Vec<u8>,
        start: usize,
        repeats: Repeats,
    ) -> Result<Checked> {
        if let Some(found) = self.check(shape, text, start) {
            return Ok(found);
        }
        let mut arranged = Vec::new();
        arranged.try_reserve(text.len() - start + 1)?;
        arrange::record(shape, text, start, &mut arranged);
        text.truncate(start);
        text.extend(arranged);
        if let Some(found) = self.check(shape, text, start) {
            return Ok(found);
        }
        // Even a fault of another kind may lie in a value that a later key replaces.
        if repeats == Repeats::LastWins
            && let Some(deduped) = dedupe::dedupe(&text[start..])?
        {
            text.truncate(start);
            text.extend_from_slice(&deduped);
            if let Some(found) = self.check(shape, text, start) {
                return Ok(found);
            }
        }
        Err(self.fault.explain(text, start))
    }

    #[cold]
    fn fail<T>(&mut self, problem: Problem, at: usize) -> Option<T> {
        self.fault = Fault { problem, at };
        None
    }

    #[cold]
    fn fail_tree<T>(&mut self) -> Option<T> {
        let (stop, at) = self.scanner.stop();
        self.fail(Problem::Tree(stop), at)
    }

    fn conversation(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        let mut found = Checked::begin(Kind::Conversation, start);
        let mut at = self.open(text, start, const { Kind::Conversation.fields() })?;
        unrolled!(self, text, at, found, Kind::Conversation, 0)
    }

    fn message(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        const KIND: Kind = Kind::ConversationMessage;
        self.has_pending_approval = false;
        let mut found = Checked::begin(KIND, start);
        let mut at = self.open(text, start, const { KIND.fields() })?;
        let found = unrolled!(self, text, at, found, KIND, 0)?;
        let status = Rule::MessageStatus.choices()[usize::from(found.status)];
        if status == "pending_approval" && !self.has_pending_approval {
            return self.fail(Problem::NoPendingApproval, start);
        }
        Some(found)
    }

    /// Not inlined, so that all around it can be: this is where the checks would recurse.
    #[inline(never)]
    fn parts(&mut self, text: &[u8], start: usize, message: usize) -> Option<usize> {
        let mut at = start + 1;
        if text.get(at) == Some(&b']') {
            return Some(at + 1);
        }
        loop {
            let part = self.part(text, at)?;
            if self.parts.try_reserve(1).is_err() {
                return self.fail(Problem::OutOfMemory, at);
            }
            self.parts.push(PartEntry {
                span: Span::between(message, at, part.end),
                id: part.id,
                call_id: part.call_id,
                kind: part.kind,
                is_error: part.is_error,
                is_preliminary: part.is_preliminary,
            });
            at = part.end + 1;
            match text.get(part.end) {
                Some(b',') => {}
                Some(b']') => return Some(at),
                _ => return self.fail(Problem::Tree(Stop::Spelling), start),
            }
        }
    }

    #[inline(never)]
    fn lone_part(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        self.part(text, start)
    }

    #[inline(always)]
    fn part(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        const COMMON: &[Field] = Kind::UnknownPart.fields();
        let mut found = Checked::begin(Kind::UnknownPart, start);
        let Some(first) = self.open(text, start, COMMON) else {
            return self.unknown_part(text, start);
        };
        let tag = self.field(text, first, &mut found, &COMMON[0], true);
        // Unless this may be an unknown part with its id further on, the id's fault is the answer.
        if tag.is_none() {
            let tag = literal(text, first, &COMMON[1].prefix.as_bytes()[1..]);
            if tag.is_none_or(|at| Kind::of_part(&text[at..]) != Kind::UnknownPart) {
                return None;
            }
        }
        let Some(tag) = tag.and_then(|at| literal(text, at, COMMON[1].prefix.as_bytes())) else {
            return self.unknown_part(text, start);
        };
        found.kind = Kind::of_part(&text[tag..]);
        if first != start + 1 {
            self.refuse_listed_extensions(text, &found, first)?;
        }
        self.part_fields(text, tag, found)
    }

    with_parts!(define_part_fields);

    /// An unknown part is one tree, in any order. If this turns out to be a known part, the fault
    /// that sent it here stands.
    #[inline(never)]
    fn unknown_part(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        if text.get(start) != Some(&b'{') {
            return self.fail(Problem::NotAnObject, start);
        }
        let mut found = Checked::begin(Kind::UnknownPart, start);
        found.end = self
            .scanner
            .tree(text, start)
            .or_else(|| self.fail_tree())?;
        for field in Kind::UnknownPart.fields() {
            let member = walk::members(text, start).find(|m| m.key == field.key.as_bytes());
            let Some(member) = member else {
                return self.fail(Problem::Missing(field), start);
            };
            self.value(text, member.at, &mut found, field)?;
            if field.rule == Rule::Str && Kind::of_part(&text[member.at..]) != Kind::UnknownPart {
                return None;
            }
        }
        Some(found)
    }

    #[inline(never)]
    fn data(&mut self, text: &[u8], start: usize) -> Option<Checked> {
        const BYTES: Kind = Kind::ConversationFileBytes;
        const REFERENCE: Kind = Kind::ConversationFileProviderReference;
        const TAG: &Field = BYTES.field("kind");
        let first = self.open(text, start, std::slice::from_ref(TAG))?;
        let Some(tag) = literal(text, first, &TAG.prefix.as_bytes()[1..]) else {
            return self.fail(Problem::Missing(TAG), start);
        };
        let Some(kind) = Kind::of_data(&text[tag..]) else {
            return self.fail(Problem::Value(TAG), tag);
        };
        let mut found = Checked::begin(kind, start);
        self.refuse_listed_extensions(text, &found, first)?;
        let mut at = tag + kind.tag().len();
        match kind {
            BYTES => unrolled!(self, text, at, found, BYTES, 1),
            _ => unrolled!(self, text, at, found, REFERENCE, 1),
        }
    }

    /// Reads the brace and the extension fields, up to the first of `fields`.
    #[inline(always)]
    fn open(&mut self, text: &[u8], start: usize, fields: &[Field]) -> Option<usize> {
        if text.get(start) != Some(&b'{') {
            return self.fail(Problem::NotAnObject, start);
        }
        match literal(text, start + 1, &fields[0].prefix.as_bytes()[1..]) {
            Some(_) => Some(start + 1),
            None => self.extensions(text, start, fields),
        }
    }

    #[inline(never)]
    fn extensions(&mut self, text: &[u8], start: usize, fields: &[Field]) -> Option<usize> {
        let is_listed = |key: &[u8]| fields.iter().any(|field| field.key.as_bytes() == key);
        let end = self.scanner.leading_members(text, start, is_listed);
        end.or_else(|| self.fail_tree())
    }

    /// What came before `first` was read before the kind was known. A field among it is out of order.
    #[inline(never)]
    fn refuse_listed_extensions(&mut self, text: &[u8], of: &Checked, first: usize) -> Option<()> {
        let mut members = walk::members(text, of.start);
        match members.find(|member| of.kind.position(member.key).is_some()) {
            Some(member) if member.start == first => Some(()),
            _ => self.fail(Problem::Tree(Stop::Spelling), of.start),
        }
    }

    #[inline(always)]
    fn close(
        &mut self,
        text: &[u8],
        at: usize,
        found: &mut Checked,
        fields: &[Field],
    ) -> Option<Checked> {
        if text.get(at) != Some(&b'}') {
            return self.fail(Problem::Tree(Stop::Spelling), found.start);
        }
        let takes_either = fields.iter().any(|field| field.rule == Rule::OptionalData);
        if takes_either && found.has_uri == found.has_data {
            let both = found.has_uri;
            return self.fail(Problem::UriOrData { both }, found.start);
        }
        found.end = at + 1;
        Some(*found)
    }

    #[inline(always)]
    fn field(
        &mut self,
        text: &[u8],
        at: usize,
        found: &mut Checked,
        field: &'static Field,
        is_first: bool,
    ) -> Option<usize> {
        match literal(text, at, &field.prefix.as_bytes()[usize::from(is_first)..]) {
            Some(value) => self.value(text, value, found, field),
            None if field.rule.is_optional() => Some(at),
            None => self.fail(Problem::Missing(field), found.start),
        }
    }

    #[inline(always)]
    fn value(
        &mut self,
        text: &[u8],
        at: usize,
        found: &mut Checked,
        field: &'static Field,
    ) -> Option<usize> {
        let opens = |byte: u8| text.get(at) == Some(&byte);
        let end = match field.rule {
            Rule::Version => literal(text, at, b"1"),
            Rule::Id => {
                let end = any_string(text, at).filter(|&end| !is_blank(&text[at + 1..end - 1]));
                if let Some(end) = end {
                    found.id = Id::between(text, found.start, at, end);
                }
                end
            }
            Rule::Str | Rule::Tag => any_string(text, at),
            Rule::NonEmptyStr => any_string(text, at).filter(|&end| end > at + 2),
            Rule::OptionalStr => {
                found.has_uri |= field.key == "uri";
                any_string(text, at)
            }
            Rule::CallId => {
                let end = any_string(text, at).filter(|&end| end > at + 2);
                if let Some(end) = end {
                    found.call_id = Id::between(text, found.start, at, end);
                }
                end
            }
            Rule::Bool => {
                found.is_error = opens(b't');
                literal(text, at, b"false").or_else(|| literal(text, at, b"true"))
            }
            Rule::Flag => {
                found.is_preliminary |= field.key == "preliminary";
                literal(text, at, b"true")
            }
            Rule::Map | Rule::OptionalMap if !opens(b'{') => None,
            Rule::OptionalMap if text.get(at + 1) == Some(&b'}') => None,
            Rule::Map | Rule::OptionalMap | Rule::Any => {
                return self.scanner.tree(text, at).or_else(|| self.fail_tree());
            }
            Rule::Role => choice(text, at, field.rule, &mut found.role),
            Rule::MessageStatus => choice(text, at, field.rule, &mut found.status),
            Rule::ApprovalStatus => {
                self.has_pending_approval |= literal(text, at, b"\"pending\"").is_some();
                choice(text, at, field.rule, &mut found.status)
            }
            Rule::OptionalData | Rule::InlineData => {
                found.has_data = true;
                let data = self.data(text, at)?;
                let fits = data.kind == Kind::ConversationFileBytes || field.rule.is_optional();
                fits.then_some(data.end)
            }
            Rule::Base64 if opens(b'"') => base64::scan(text, at),
            Rule::Parts if opens(b'[') => return self.parts(text, at, found.start),
            Rule::Base64 | Rule::Parts => None,
            Rule::Messages => literal(text, at, b"[]"),
        };
        end.or_else(|| self.fail(Problem::Value(field), at))
    }
}

#[inline(always)]
fn any_string(text: &[u8], at: usize) -> Option<usize> {
    if text.get(at) != Some(&b'"') {
        return None;
    }
    string::scan(text, at)
}

#[inline(always)]
fn choice(text: &[u8], at: usize, rule: Rule, chosen: &mut u8) -> Option<usize> {
    let start = literal(text, at, b"\"")?;
    for (index, name) in rule.choices().iter().enumerate() {
        let end = literal(text, start, name.as_bytes()).and_then(|at| literal(text, at, b"\""));
        if end.is_some() {
            *chosen = index as u8;
            return end;
        }
    }
    None
}

/// Whether an id holds only what Dart's `trim` removes, which is Unicode white space and U+FEFF.
#[inline(always)]
fn is_blank(body: &[u8]) -> bool {
    #[cold]
    fn all_blank(body: &[u8]) -> bool {
        let blank = |c: char| c.is_whitespace() || c == '\u{feff}';
        unicode::points(body).all(|point| char::from_u32(point).is_some_and(blank))
    }
    let is_plainly_not = |&first: &u8| first.is_ascii_graphic() && first != b'\\';
    !body.first().is_some_and(is_plainly_not) && all_blank(body)
}
