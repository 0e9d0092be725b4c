//! What every part of objsmith shares: scanning source bytes, and reporting what is wrong with them.
//!
//! There is no token stream. A parser scans bytes through a [`Cursor`], and backs up by restoring its position.

mod cursor;
mod diagnostic;
mod error;
pub mod finding;
mod literal;
pub mod refusal;
pub mod scan;
pub mod spelling;
mod syntax;
pub mod text;
mod value;

pub use cursor::Cursor;
pub use diagnostic::{Diagnostic, Location, Severity, Step, StepKind};
pub use error::{Error, Result};
pub use literal::Number;
pub use syntax::Syntax;
pub use value::{ExprId, Expressions, Value};
