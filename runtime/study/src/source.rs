//! Text that a user wrote, and messages that point into it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use stratc_data::bars::text::decode;
use stratc_data::error::{Error, Result};
use stratc_grammar::{Diagnostic, INTENDED, Span};

/// No strategy or study comes near it. It stops a bars file given by mistake, or an endless device.
const MAX_BYTES: u64 = 4 << 20;

static COLOR: AtomicBool = AtomicBool::new(false);

/// Whether messages from now on hold terminal colours. At first they do not.
pub fn use_color(color: bool) {
    COLOR.store(color, Ordering::Relaxed);
}

#[derive(Clone, Debug)]
pub struct Source {
    /// The name that messages use for it.
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text.into() }
    }

    pub fn read(path: &Path) -> Result<Source> {
        let name = path.display().to_string();
        let mut bytes = Vec::with_capacity(4096);
        let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| Error::Input(format!("cannot read {name}: {error}")))? as u64 > MAX_BYTES {
            return Err(Error::Input(format!(
                "{name} is over {} MiB, too large for a strategy or a study\nhint: bars go after `--data`",
                MAX_BYTES >> 20
            )));
        }
        let text = decode(&bytes, None, &name)?.into_owned();
        Ok(Source { name, text })
    }

    /// Renders diagnostics with the lines that they point to.
    pub fn render(&self, diagnostics: &[Diagnostic]) -> String {
        let rendered = stratc_grammar::render(diagnostics, &self.name, &self.text, COLOR.load(Ordering::Relaxed));
        rendered.trim_end().to_string()
    }

    /// Renders warnings, with a note on how to silence them.
    pub fn render_warnings(&self, warnings: &[Diagnostic]) -> String {
        format!("{}\nnote: where a line is as you mean it, end it with `# {INTENDED}`", self.render(warnings))
    }

    /// Returns the line on which a span starts, counted from 1.
    pub fn line_of(&self, span: Span) -> usize {
        span.line(&self.text)
    }

    pub fn error(&self, diagnostic: Diagnostic) -> Error {
        Error::Input(self.render(&[diagnostic]))
    }
}
