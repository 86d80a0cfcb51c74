//! The manual's examples work, and its links lead somewhere.

#[cfg(unix)]
mod commands;
mod functions;
mod page;

use stratc_compiler::check::check;
use stratc_runtime::study::Settings;

use self::page::{Block, Page};
use crate::cli::folder::Folder;
use crate::examples::{files, root};

fn pages() -> Vec<Page> {
    let readmes = ["README.md", "strategies/README.md"].map(|name| root().join(name));
    readmes.iter().filter(|path| path.exists()).chain(&files("docs", "md")).map(|path| Page::read(path)).collect()
}

fn blocks(tag: &str) -> Vec<Block> {
    let blocks: Vec<_> = pages().into_iter().flat_map(|page| page.blocks).filter(|block| block.tag == tag).collect();
    assert!(!blocks.is_empty(), "no `{tag}` block");
    blocks
}

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<String> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn every_strategy_compiles() {
    let fault = |block: &Block| check(&block.text, &[]).err().map(|error| format!("{}: {error:?}", block.place));
    assert_none(blocks("strat").iter().filter_map(fault));
}

#[test]
fn every_study_parses() {
    let is_study_key = |line: &str| matches!(line.split(':').next(), Some("strategy" | "source" | "data" | "params"));
    let fault = |block: &Block| {
        let folder = Folder::new();
        folder.write("study.yaml", &block.text);
        let study = Settings::from_file(&folder.path("study.yaml")).and_then(Settings::into_study);
        study.err().map(|error| format!("{}: {error}", block.place))
    };
    assert_none(blocks("yaml").iter().filter(|block| block.text.lines().any(is_study_key)).filter_map(fault));
}

#[test]
fn every_relative_link_leads_somewhere() {
    let mut faults = Vec::new();
    for page in pages() {
        for link in page.links().filter(|link| !link.contains(':')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
            let has_headings = target.extension().is_some_and(|extension| extension == "md");
            if !target.exists() || (has_headings && !anchor.is_empty() && !Page::read(&target).has_anchor(anchor)) {
                faults.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert_none(faults);
}
