//! The manual's examples work, and its links lead somewhere.
//!
//! Its Rust examples are doctests of `src/lib.rs`, and `python/tests/test_manual.py` runs the Python ones.

#[cfg(unix)]
mod commands;
mod functions;
mod page;

use stratc_compiler::check::check;

use self::page::{Block, Page, Role};
use crate::examples::{files, root};

fn pages() -> Vec<Page> {
    let readmes = ["README.md", "strategies/README.md"].map(|name| root().join(name));
    readmes.iter().chain(&files("docs", "md")).map(|path| Page::read(path)).collect()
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
fn every_study_is_run() {
    let mut faults = Vec::new();
    for page in pages() {
        let is_run = |name| page.blocks.iter().any(|block| block.tag == "sh" && block.text.contains(name));
        let studies = page.blocks.iter().filter(|block| block.tag == "yaml");
        let idle = studies.filter(|block| !matches!(&block.role, Some(Role::File(name)) if is_run(name)));
        faults.extend(idle.map(|block| format!("{}: no command reads this study", block.place)));
    }
    assert_none(faults);
}

#[test]
fn every_quotation_is_current() {
    let fault = |block: &Block| {
        let Some(Role::PartOf(path)) = &block.role else { return None };
        let text = std::fs::read_to_string(root().join(path)).unwrap().replace("\r\n", "\n");
        (!text.contains(&block.text)).then(|| format!("{}: this is not in {path}", block.place))
    };
    assert_none(blocks("strat").iter().chain(&blocks("text")).filter_map(fault));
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
