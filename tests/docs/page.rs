//! As much of Markdown as the manual's tests need.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// The lines outside the blocks.
    prose: Vec<String>,
}

pub struct Block {
    /// The page and the line.
    pub place: String,
    pub tag: String,
    pub text: String,
    /// From a comment on the line before it.
    pub role: Option<Role>,
}

#[derive(PartialEq)]
pub enum Role {
    /// `<!-- file: NAME -->`: the reader is to save it.
    File(String),
    /// `<!-- part of: PATH -->`: it quotes a file of the repository.
    PartOf(String),
    /// `<!-- output -->`: the last command prints these lines.
    Output,
}

impl Role {
    fn of(line: &str) -> Option<Role> {
        let comment = line.strip_prefix("<!--")?.trim_end().strip_suffix("-->")?.trim();
        match comment.split_once(": ") {
            Some(("file", name)) => Some(Role::File(name.into())),
            Some(("part of", path)) => Some(Role::PartOf(path.into())),
            _ => (comment == "output").then_some(Role::Output),
        }
    }
}

impl Page {
    pub fn read(path: &Path) -> Page {
        let text = fs::read_to_string(path).unwrap();
        let mut page = Page { path: path.into(), blocks: Vec::new(), prose: Vec::new() };
        let (mut lines, mut role) = ((1..).zip(text.lines()), None);
        while let Some((number, line)) = lines.next() {
            let content = line.trim_start();
            if let Some(tag) = content.strip_prefix("```") {
                let indent = &line[..line.len() - content.len()];
                let body = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```");
                let text = body.map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line))).collect();
                let place = format!("{}:{number}", path.display());
                page.blocks.push(Block { place, tag: tag.trim().into(), text, role: role.take() });
            } else if let Some(next) = Role::of(content) {
                role = Some(next);
            } else {
                page.prose.push(line.into());
            }
        }
        page
    }

    /// The targets of its links and images.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let outside_code = self.prose.iter().flat_map(|line| line.split('`').step_by(2));
        outside_code.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split([')', ' ']).next())
    }

    /// Whether GitHub gives one of its headings this anchor.
    pub fn has_anchor(&self, anchor: &str) -> bool {
        let mut headings = self.prose.iter().filter(|line| line.starts_with('#'));
        headings.any(|heading| {
            let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').eq(anchor.chars())
        })
    }
}
