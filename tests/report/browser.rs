//! Headless Chromium, on files in a scratch folder.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::cli::folder::{Folder, texts};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --enable-logging=stderr --window-size=1280,900 --dump-dom";

pub struct Browser(PathBuf);

impl Browser {
    /// `None`, with a line that says so, where there is none and none is required.
    pub fn find() -> Option<Browser> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let named = |name| std::env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file());
        let found = ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(named);
        if found.is_none() {
            let is_required = std::env::var("STRATC_REQUIRE_BROWSER").is_ok_and(|value| value == "1");
            assert!(!is_required, "STRATC_REQUIRE_BROWSER is set, and there is no Chromium on PATH");
            // Unlike `eprintln!`, this is not captured.
            let test = std::thread::current().name().unwrap_or_default().to_string();
            let notice = format!("SKIPPED {test}: there is no Chromium on PATH\n");
            std::io::stderr().write_all(notice.as_bytes()).unwrap();
        }
        found.map(Browser)
    }

    /// The document once it has loaded. Fails if anything reached the console.
    pub fn open(&self, page: &str) -> String {
        let (document, console) = self.load(page);
        assert!(console.is_empty(), "{console:#?}");
        document
    }

    /// The document, and the console's lines.
    pub fn load(&self, page: &str) -> (String, Vec<String>) {
        let folder = Folder::new();
        folder.write("page.html", page);
        let mut command = Command::new(&self.0);
        command.args(FLAGS.split_whitespace()).arg(format!("--user-data-dir={}", folder.path("profile").display()));
        // Chromium has no sandbox for root, who would own the file just written.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&folder.path("page.html").metadata().unwrap()) == 0 {
            command.arg("--no-sandbox");
        }
        let output = command.arg(format!("file://{}", folder.path("page.html").display())).output().unwrap();
        let (document, log) = texts(&output);
        assert!(output.status.success(), "{log}");
        (document, log.lines().filter(|line| line.contains(":CONSOLE")).map(String::from).collect())
    }

    /// Shows each page in an iframe's `srcdoc`, as a notebook does, and gives what `probe.js` finds in it.
    pub fn probe<const N: usize>(&self, pages: [String; N]) -> [Value; N] {
        let frame = |page: String| {
            let quoted = page.replace('&', "&amp;").replace('"', "&quot;");
            format!(r#"<iframe width="1200" height="800" srcdoc="{quoted}"></iframe>"#)
        };
        let (probe, frames) = (include_str!("probe.js"), pages.map(frame).concat());
        let document = self.open(&format!(r#"<!doctype html><meta charset="utf-8"><script>{probe}</script>{frames}"#));
        let found = document.rsplit_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).unwrap().0;
        serde_json::from_str::<Vec<Value>>(found).unwrap().try_into().unwrap()
    }
}
