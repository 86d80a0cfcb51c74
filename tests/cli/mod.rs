//! The commands, as a user types them.

mod commands;
pub(crate) mod folder;
mod ladder;
mod ranking;
mod studies;
