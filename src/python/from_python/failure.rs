//! Why a Python value could not be written, and the path to it.

use crate::error::{Code, Error};
use crate::memory::OutOfMemory;
use crate::schema::Unwritten;
use pyo3::prelude::*;

pub type Written<T = ()> = Result<T, Failure>;

pub struct Failure(Box<Cause>);

enum Cause {
    Python(PyErr),
    /// With the containers that it has left so far, innermost first.
    Invalid(Error, Vec<Crossed>),
}

struct Crossed {
    address: usize,
    step: String,
}

impl From<PyErr> for Failure {
    #[cold]
    fn from(error: PyErr) -> Self {
        Self(Box::new(Cause::Python(error)))
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new(Cause::Invalid(error, Vec::new())))
    }
}

impl From<OutOfMemory> for Failure {
    #[cold]
    fn from(error: OutOfMemory) -> Self {
        Error::from(error).into()
    }
}

impl From<Unwritten> for Failure {
    #[cold]
    fn from(error: Unwritten) -> Self {
        Error::from(error).into()
    }
}

impl From<Failure> for PyErr {
    #[cold]
    fn from(failure: Failure) -> Self {
        match *failure.0 {
            Cause::Python(error) => error,
            Cause::Invalid(error, trail) => located(error, trail).into(),
        }
    }
}

impl Failure {
    /// Whether the value is at fault, and not the Python code or the memory that it needed.
    pub fn is_invalid(&self) -> bool {
        matches!(&*self.0, Cause::Invalid(error, _) if error.code != Code::OutOfMemory)
    }

    /// Prefixes the path with the step from a record to one of its fields.
    #[cold]
    pub fn within(self, steps: &str) -> Self {
        match *self.0 {
            Cause::Invalid(error, trail) => located(error, trail).within(steps).into(),
            Cause::Python(error) => error.into(),
        }
    }

    #[cold]
    pub(super) fn leaving(mut self, container: &Bound<'_, PyAny>, step: String) -> Self {
        if let Cause::Invalid(_, trail) = &mut *self.0 {
            let address = container.as_ptr().addr();
            trail.push(Crossed { address, step });
        }
        self
    }
}

/// A cycle shows as a limit that was reached, so only a failure pays for looking for one.
fn located(error: Error, mut trail: Vec<Crossed>) -> Error {
    trail.reverse();
    let steps = |trail: &[Crossed]| trail.iter().map(|c| c.step.as_str()).collect::<String>();
    let repeats = |&n: &usize| trail[..n].iter().any(|c| c.address == trail[n].address);
    match (0..trail.len()).find(repeats) {
        Some(n) => {
            Error::new(Code::Cycle, "this value contains itself").within(&steps(&trail[..n]))
        }
        None if error.code == Code::TooManyNodes => error,
        None => error.within(&steps(&trail)),
    }
}

/// An error that names the Python type of `found`.
#[cold]
pub fn wrong_type(code: Code, expected: &str, found: &Bound<'_, PyAny>) -> Failure {
    match found.get_type().name() {
        Ok(name) => Error::mismatch(code, expected, &name.to_string_lossy()).into(),
        Err(error) => error.into(),
    }
}
