//! Progress, notes, warnings and errors, all on standard error.

use std::io::{self, Write};
use std::time::Duration;

use console::{StyledObject, style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::printable;
use crate::failure::{Failure, Result};

#[derive(Clone, Copy)]
pub struct Messages {
    pub strict: bool,
    pub quiet: bool,
}

impl Messages {
    pub fn note(self, text: &str) {
        if !self.quiet {
            say(style("note:").cyan(), text);
        }
    }

    /// Shows the warnings or, under `--strict`, fails with them.
    pub fn warn(self, warnings: &[String]) -> Result {
        self.refuse_if_strict(warnings)?;
        warnings.iter().for_each(|warning| say(style("warning:").yellow(), warning));
        Ok(())
    }

    pub fn refuse_if_strict(self, warnings: &[String]) -> Result {
        if self.strict && !warnings.is_empty() {
            return Err(Failure::Strict(warnings.to_vec()));
        }
        Ok(())
    }

    /// Shows a spinner during work that reports no progress.
    pub fn while_busy<T>(self, doing: &'static str, work: impl FnOnce() -> T) -> T {
        let spinner = self.progress(doing, None);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        work()
    }

    /// A bar that is drawn only on a terminal, and erased when dropped.
    pub fn progress(self, doing: &'static str, total: Option<u64>) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let (bar, template) = match total {
            Some(total) => (
                ProgressBar::new(total),
                "{prefix} {bar:30.cyan/238} {percent:>3}%  {eta} left  {msg}",
            ),
            None => (ProgressBar::no_length(), "{prefix} {spinner:.cyan} {elapsed}  {msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are well formed");
        bar.with_style(style).with_prefix(doing).with_finish(ProgressFinish::AndClear)
    }
}

pub fn error(text: &str) {
    say(style("error:").red(), text);
}

fn say(label: StyledObject<&str>, text: &str) {
    let lines: Vec<String> = text.lines().map(printable).collect();
    // With standard error closed there is no one left to tell.
    let _ = writeln!(io::stderr(), "{} {}", label.bold().for_stderr(), lines.join("\n"));
}
