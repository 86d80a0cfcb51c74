//! Standard output for results, standard error for everything else, and Ctrl-C.

use std::cell::RefCell;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use stratc_data::error::{Error, Result};
use stratc_data::output::names_standard_output;
use stratc_data::words::grouped;
use stratc_study::observer::{Observer, Progress};

/// A shorter stage shows no progress bar.
const QUIET_START: Duration = Duration::from_millis(400);
/// How often progress is told to a log, which cannot be redrawn.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(crate) fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub(crate) fn has_color() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    variable("NO_COLOR").is_empty() && variable("TERM") != "dumb" && io::stderr().is_terminal()
}

/// Writes a result, and a line end.
pub(crate) fn print(text: &str) -> Result<()> {
    print_with(|out| out.write_all(text.as_bytes()))
}

pub(crate) fn print_json(json: &impl serde::Serialize) -> Result<()> {
    print_with(|out| Ok(serde_json::to_writer_pretty(out, json)?))
}

fn print_with(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::Interrupted,
        _ => Error::Failure(format!("cannot write to standard output: {error}")),
    })
}

/// Writes to standard error, whose failure there is nobody to tell of.
pub(crate) fn tell(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub(crate) fn report(error: &Error) {
    let message = error.to_string();
    // A rendered diagnostic has its own label, perhaps after a colour.
    let is_labelled = ["error:", "warning:", "\x1b"].iter().any(|start| message.starts_with(start));
    let label = match error {
        Error::Interrupted => "",
        _ if is_labelled => "",
        _ if has_color() => "\x1b[1;91merror\x1b[0m: ",
        _ => "error: ",
    };
    tell(&format!("{label}{message}"));
}

/// Where a command's summary goes: to standard output, unless a table is written there.
pub(crate) struct Summary {
    displaced: bool,
}

impl Summary {
    pub fn beside(outputs: &[Option<&Path>], json: bool) -> Result<Summary> {
        let tables = outputs.iter().flatten().filter(|path| names_standard_output(path)).count();
        if tables + usize::from(json) > 1 {
            return Err(Error::Input("two results would go to standard output\nhint: send one to a file".into()));
        }
        Ok(Summary { displaced: tables > 0 })
    }

    pub fn print(&self, text: &str) -> Result<()> {
        if self.displaced {
            tell(text);
            return Ok(());
        }
        print(text)
    }
}

/// Shows notices and progress, and passes Ctrl-C on.
#[derive(Default)]
pub(crate) struct Terminal {
    stage: RefCell<Option<Stage>>,
}

struct Stage {
    name: &'static str,
    started: Instant,
    logged: Instant,
    bar: Option<ProgressBar>,
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Observer for Terminal {
    fn notice(&self, text: &str) {
        match self.stage.borrow().as_ref().and_then(|stage| stage.bar.as_ref()) {
            Some(bar) => bar.suspend(|| tell(text)),
            None => tell(text),
        }
    }

    fn progress(&self, Progress { stage: name, done, total }: Progress) {
        let (mut current, now) = (self.stage.borrow_mut(), Instant::now());
        current.take_if(|stage| stage.name != name || done == total);
        if done == total {
            return;
        }
        let stage = current.get_or_insert_with(|| Stage { name, started: now, logged: now, bar: None });
        let elapsed = now - stage.started;
        if elapsed < QUIET_START {
            return;
        }
        if !io::stderr().is_terminal() {
            if now - stage.logged >= LOG_INTERVAL {
                stage.logged = now;
                tell(&format!("{name}: {}", pace(done, total, elapsed)));
            }
            return;
        }
        let bar = stage.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} [{bar:20}] {wide_msg}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
            ProgressBar::new(total).with_style(style).with_prefix(name)
        });
        bar.set_position(done);
        bar.set_message(pace(done, total, elapsed));
    }

    /// Until a job first asks, there is nothing to save, and Ctrl-C simply ends the process.
    fn interrupted(&self) -> bool {
        static LISTEN: Once = Once::new();
        LISTEN.call_once(|| {
            // If there can be no handler, Ctrl-C still ends the process, and a checkpoint survives that.
            let _ = ctrlc::set_handler(|| {
                if INTERRUPTED.swap(true, Ordering::Relaxed) {
                    std::process::exit(crate::exit_status(&Error::Interrupted).into());
                }
            });
        });
        was_interrupted()
    }
}

/// `1,200 of 5,000, 600/s, 6 seconds left`.
fn pace(done: u64, total: u64, elapsed: Duration) -> String {
    let count = format!("{} of {}", grouped(done), grouped(total));
    let rate = done as f64 / elapsed.as_secs_f64();
    let Ok(left) = Duration::try_from_secs_f64((total - done) as f64 / rate) else { return count };
    let rate = if rate < 10.0 { format!("{rate:.2}") } else { grouped(rate as u64) };
    format!("{count}, {rate}/s, {} left", HumanDuration(left))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_has_a_rate_and_the_time_left() {
        assert_eq!(pace(2400, 9600, Duration::from_secs(2)), "2,400 of 9,600, 1,200/s, 6 seconds left");
        assert_eq!(pace(0, 80, Duration::from_secs(2)), "0 of 80");
    }
}
