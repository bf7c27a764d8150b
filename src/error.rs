//! The one error type: a stable code, a place, and words for a person.

use crate::memory::OutOfMemory;
use std::collections::TryReserveError;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        /// What went wrong. The names are public API, listed in `docs/api.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    InvalidJson "invalid_json",
    InvalidEncoding "invalid_encoding",
    Truncated "truncated",
    UnsupportedVersion "unsupported_version",
    MissingField "missing_field",
    WrongType "wrong_type",
    BlankId "blank_id",
    EmptyString "empty_string",
    InvalidChoice "invalid_choice",
    InvalidBase64 "invalid_base64",
    UriOrData "uri_or_data",
    DuplicateId "duplicate_id",
    DuplicateCallId "duplicate_call_id",
    UnknownCallId "unknown_call_id",
    MissingApproval "missing_approval",
    TooDeep "too_deep",
    TooManyNodes "too_many_nodes",
    TooLarge "too_large",
    NonFiniteNumber "non_finite_number",
    NotJson "not_json",
    NonStringKey "non_string_key",
    DuplicateKey "duplicate_key",
    Cycle "cycle",
    ReservedName "reserved_name",
    RawMismatch "raw_mismatch",
    WrongFormat "wrong_format",
    DamagedImport "damaged_import",
    WouldLose "would_lose",
    DamagedStream "damaged_stream",
    Unreadable "unreadable",
    OutOfMemory "out_of_memory",
}

/// A place in a text, counted from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The place after `text`, which begins here.
    pub fn after(self, text: &[u8]) -> Self {
        let chars = |line: &[u8]| line.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        match memchr::memrchr(b'\n', text) {
            None => Self {
                column: self.column + chars(text),
                ..self
            },
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', text).count(),
                column: 1 + chars(&text[last + 1..]),
            },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Details {
    pub code: Code,
    /// A JSON path such as `$.messages[3].id`.
    pub path: String,
    /// What was expected and what was found, without the place.
    pub reason: String,
    /// Set for syntax errors, and only for them.
    pub position: Option<Position>,
}

/// Boxed, so that a `Result` stays as small as its success.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

impl Error {
    /// An error at the root of the value at hand. Callers place it with [`Error::within`].
    #[cold]
    pub fn new(code: Code, reason: impl Into<String>) -> Self {
        Self(Box::new(Details {
            code,
            path: "$".into(),
            reason: reason.into(),
            position: None,
        }))
    }

    #[cold]
    pub fn syntax(code: Code, reason: impl Into<String>, position: Position) -> Self {
        let mut error = Self::new(code, reason);
        error.0.position = Some(position);
        error
    }

    #[cold]
    pub fn mismatch(code: Code, expected: &str, found: &str) -> Self {
        Self::new(code, format!("expected {expected}, found {found}"))
    }

    #[cold]
    pub fn too_large(max_bytes: usize) -> Self {
        let reason = format!("the snapshot is larger than max_bytes ({max_bytes} bytes)");
        Self::new(Code::TooLarge, reason)
    }

    /// No verdict on the data: in Python this is a `MemoryError`.
    #[cold]
    pub fn out_of_memory() -> Self {
        Self::new(
            Code::OutOfMemory,
            "there is not enough memory for this snapshot",
        )
    }

    /// Counts a syntax error's position from the start of a file, in which the text began at `start`.
    #[cold]
    pub fn starting_at(mut self, start: Position) -> Self {
        if let Some(position) = &mut self.0.position {
            position.column += if position.line == 1 {
                start.column - 1
            } else {
                0
            };
            position.line += start.line - 1;
        }
        self
    }

    /// Adds a remark to the reason.
    #[cold]
    pub fn noting(mut self, remark: &str) -> Self {
        self.0.reason += remark;
        self
    }

    /// Prefixes the path with `steps`, such as `.messages[3]`.
    #[cold]
    pub fn within(mut self, steps: &str) -> Self {
        self.0.path.insert_str(1, steps);
        self
    }
}

impl std::ops::Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A path is made of the user's keys, so a message shows only the ends of a long one.
        const KEPT: usize = 48;
        let Details { path, reason, .. } = &*self.0;
        if let Some(Position { line, column }) = self.position {
            return write!(f, "line {line}, column {column}: {reason}");
        }
        let length = path.chars().count();
        if length <= 2 * KEPT {
            return write!(f, "{path}: {reason}");
        }
        let head: String = path.chars().take(KEPT).collect();
        let tail: String = path.chars().skip(length - KEPT / 2).collect();
        write!(f, "{head}…{tail}: {reason}")
    }
}

impl std::error::Error for Error {}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::out_of_memory()
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::out_of_memory()
    }
}
