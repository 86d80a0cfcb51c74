//! Describes one option to every front end: its name, its help, and how its text becomes a typed field.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::Study;
use super::values::check_table_path;

/// Parses one value into its field. The error says what to write instead.
type Setter = fn(&mut Study, &str) -> Result<(), String>;

/// An option. The command line makes a flag of it, a study file a key, and Python a keyword.
#[derive(Clone, Copy)]
pub struct Key {
    /// The flag without its dashes.
    pub name: &'static str,
    /// What the help calls its value.
    pub value_name: &'static str,
    pub help: &'static str,
    /// The section of the help that lists it.
    pub heading: Option<&'static str>,
    /// Whether a value may start with `-`, where the command line would otherwise see another flag.
    pub allows_hyphen: bool,
    pub form: Form,
}

/// The values that an option takes, and the field that they fill.
#[derive(Clone, Copy)]
pub enum Form {
    Switch(fn(&mut Study) -> &mut bool),
    One(Setter),
    /// One value with commas in it, which a study may also write as a list.
    Joined(Setter),
    /// Any number of values, with commas between them. The setter takes each in turn.
    Each(Setter),
    File(fn(&mut Study) -> &mut Option<PathBuf>),
    /// A file for a table, whose extension picks the format.
    Table(fn(&mut Study) -> &mut Option<PathBuf>),
    Files(fn(&mut Study) -> &mut Vec<PathBuf>),
}

impl Key {
    pub(super) const fn new(name: &'static str, value_name: &'static str, form: Form) -> Key {
        Key { name, value_name, help: "", heading: None, allows_hyphen: false, form }
    }

    pub(super) const fn switch(name: &'static str, field: fn(&mut Study) -> &mut bool) -> Key {
        Key::new(name, "", Form::Switch(field))
    }

    pub(super) const fn help(self, help: &'static str) -> Key {
        Key { help, ..self }
    }

    pub(super) const fn under(self, heading: Option<&'static str>) -> Key {
        Key { heading, ..self }
    }

    pub(super) const fn allowing_hyphen(self) -> Key {
        Key { allows_hyphen: true, ..self }
    }

    pub(super) fn takes_paths(&self) -> bool {
        matches!(self.form, Form::File(_) | Form::Table(_) | Form::Files(_))
    }

    /// Parses a value and discards it, so that a front end can report a bad one where it was written.
    pub fn check(&self, value: &OsStr) -> Result<(), String> {
        self.fill(&mut Study::default(), value)
    }

    /// Any value turns a switch on.
    pub(super) fn fill(&self, study: &mut Study, value: &OsStr) -> Result<(), String> {
        let text = || value.to_str().ok_or("write it in UTF-8");
        let path = || if value.is_empty() { Err("write the name of a file") } else { Ok(PathBuf::from(value)) };
        match self.form {
            Form::Switch(field) => *field(study) = true,
            Form::One(set) | Form::Joined(set) => set(study, text()?)?,
            Form::Each(push) => text()?.split(',').try_for_each(|item| push(study, item))?,
            Form::File(field) => *field(study) = Some(path()?),
            Form::Table(field) => *field(study) = Some(check_table_path(path()?)?),
            Form::Files(field) => field(study).push(path()?),
        }
        Ok(())
    }

    /// Spells these values as the words of a command line.
    pub(crate) fn words(&self, values: &[OsString]) -> Vec<String> {
        let flag = format!("--{}", self.name);
        let words = |value: &OsString| match (self.form, value.to_string_lossy()) {
            (Form::Switch(_), _) => vec![flag.clone()],
            (_, value) if value.starts_with('-') => vec![format!("{flag}={value}")],
            (_, value) => vec![flag.clone(), value.into()],
        };
        values.iter().flat_map(words).collect()
    }
}
