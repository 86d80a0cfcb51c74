//! Runs the `stratc` lines of each page's `sh` blocks in order, in a folder that holds a copy of `strategies/`.
//!
//! A block's [`Role`] may make it a file to write, or output to expect. `cd` is followed; other commands are not run.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use super::page::{Page, Role};
use super::{assert_none, pages};
use crate::cli::folder::texts;
use crate::examples::root;

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// What the command printed.
fn run_line(line: &str, folder: &Path) -> Result<String, String> {
    let built = Path::new(env!("CARGO_BIN_EXE_stratc")).parent().unwrap();
    let search_path = format!("{}:{}", built.display(), env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    // A line that installs completions must not reach the real home.
    shell.env("PATH", search_path).env("HOME", folder).current_dir(folder).stdin(Stdio::null());
    let output = shell.args(["-o", "pipefail", "-c", line]).output().unwrap();
    let (out, errors) = texts(&output);
    if output.status.success() || errors.contains("no GPU adapter") { Ok(out + &errors) } else { Err(errors) }
}

/// `...` marks a cut, and a line with a time or a backend depends on the machine.
fn first_missing<'a>(expected: &'a str, printed: &str) -> Option<&'a str> {
    let mut firm = expected.lines().filter(|line| *line != "..." && !line.contains(" ms") && !line.contains(" jit"));
    firm.find(|line| printed.lines().all(|other| other != *line))
}

/// How many commands were run.
fn run_page(page: &Page) -> Result<usize, String> {
    let scratch = tempfile::tempdir().unwrap();
    copy_folder(&root().join("strategies"), &scratch.path().join("strategies"));
    let (mut folder, mut commands, mut printed) = (scratch.path().to_path_buf(), 0, String::new());
    for block in &page.blocks {
        if let Some(Role::File(name)) = &block.role {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), &block.text).unwrap();
        } else if block.role == Some(Role::Output) {
            if let Some(line) = first_missing(&block.text, &printed) {
                return Err(format!("{}: no `{line}` in:\n{printed}", block.place));
            }
        } else if block.tag == "sh" {
            for line in block.text.replace("\\\n", " ").lines() {
                if line.starts_with("stratc ") {
                    printed = run_line(line, &folder).map_err(|errors| format!("{}: {line}\n{errors}", block.place))?;
                    commands += 1;
                } else if let Some(name) = line.strip_prefix("cd ")
                    && let Ok(inner) = folder.join(name.trim()).canonicalize()
                    && inner.starts_with(scratch.path().canonicalize().unwrap())
                {
                    folder = inner;
                }
            }
        }
    }
    Ok(commands)
}

#[test]
fn every_command_runs() {
    let pages = pages();
    let outcomes: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = pages.iter().map(|page| scope.spawn(|| run_page(page))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_none(outcomes.iter().filter_map(|outcome| outcome.clone().err()));
    assert!(outcomes.into_iter().flatten().sum::<usize>() > 0);
}

#[test]
fn a_page_keeps_its_files_and_reports_its_first_failure() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("page.md");
    let good =
        "<!-- file: own/a.strat -->\n```strat\nlong when true\n```\n```sh\ncd own\nstratc check \\\n a.strat\n```\n";
    fs::write(&path, good).unwrap();
    assert_eq!(run_page(&Page::read(&path)), Ok(1));
    fs::write(&path, format!("{good}```sh\nstratc check b.strat | cat\n```\n")).unwrap();
    assert!(run_page(&Page::read(&path)).unwrap_err().contains("page.md:10: stratc check b.strat"));
    fs::write(&path, format!("{good}<!-- output -->\n```text\na.strat: no errors, 2 combinations\n```\n")).unwrap();
    assert!(run_page(&Page::read(&path)).unwrap_err().contains("page.md:11: no `a.strat"));
}
