//! A temporary directory to run commands in.

use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::Once;

use serde_json::Value;
use tempfile::TempDir;

/// Ann pays within the hour, Bob a day late, and Cy never gets past the home page.
pub const LOG: &str = "\
user_id,ts,event,os,price
ann,2026-01-05T09:00:00Z,home,ios,
ann,2026-01-05T09:01:00Z,item,ios,0.1
ann,2026-01-05T09:05:00Z,pay,ios,0.1
bob,2026-01-05T23:00:00Z,home,android,
bob,2026-01-05T23:02:00Z,item,android,0.2
bob,2026-01-06T23:02:00Z,pay,android,0.2
cy,2026-01-07T12:00:00Z,home,,
";

pub struct Sandbox(TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// Holds [`LOG`] as `log.csv`.
    pub fn new() -> Sandbox {
        Sandbox::with_log(LOG)
    }

    /// Also holds that log's index, as `idx`.
    pub fn with_index() -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.ok("build log.csv -o idx");
        sandbox
    }

    /// One that holds this text as `log.csv`.
    pub fn with_log(text: &str) -> Sandbox {
        let sandbox = Sandbox(TempDir::new().unwrap());
        sandbox.write("log.csv", text);
        sandbox
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces, except between single quotes.
    pub fn command(&self, line: &str) -> Command {
        // A background job ignores Ctrl-C, and children inherit that. They inherit no handler.
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| ctrlc::set_handler(|| std::process::exit(130)).unwrap());

        let mut command = Command::new(env!("CARGO_BIN_EXE_stepdex"));
        for (at, part) in line.split('\'').enumerate() {
            if at % 2 == 0 {
                command.args(part.split_whitespace())
            } else {
                command.arg(part)
            };
        }
        command.current_dir(self.0.path()).env("TERM", "xterm-256color");
        for name in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
            command.env_remove(name);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub fn feed(&self, line: &str, input: &str) -> Outcome {
        let mut child = self.spawn(line);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        finish(child)
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.feed(line, "")
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!(outcome.code, Some(0), "{line}: {}", outcome.stderr);
        outcome.stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json"))).unwrap()
    }

    /// Runs `line` under `--strict`, with a last argument that may have any quotes.
    pub fn strictly(&self, line: &str, last: &str) -> Result<Value, String> {
        let mut command = self.command(&format!("--strict {line}"));
        let outcome = finish(command.args([last, "--format=json"]).spawn().unwrap());
        serde_json::from_str(&outcome.stdout).map_err(|_| outcome.stderr)
    }

    /// Expects the exit code `code`, no result, and an error with `words` in it.
    #[track_caller]
    pub fn fails(&self, line: &str, code: i32, words: &str) {
        let outcome = self.run(line);
        assert_eq!(
            (outcome.code, &*outcome.stdout),
            (Some(code), ""),
            "{line}: {}",
            outcome.stderr
        );
        assert!(outcome.stderr.contains(words), "{line}: {}", outcome.stderr);
    }
}

pub fn finish(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Outcome { code: output.status.code(), stdout, stderr }
}

pub fn step_counts(answer: &Value) -> Vec<u64> {
    answer["steps"].as_array().unwrap().iter().map(|step| step["count"].as_u64().unwrap()).collect()
}
