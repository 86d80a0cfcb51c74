//! The `.strat` grammar, its syntax tree, and diagnostics. Internal to stratc: nothing here is a stable interface.

mod span;

pub use span::Span;
