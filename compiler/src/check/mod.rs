//! From source text to a checked program.
