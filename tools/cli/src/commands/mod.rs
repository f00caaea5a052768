//! One module for each command.

use clap::Subcommand;

use crate::failure::Result;
use crate::output::Messages;

/// Lists the commands in the order of `--help`. Each module has `Flags` and `run`.
macro_rules! commands {
    ($($name:ident => $module:ident,)+) => {
        #[derive(Subcommand)]
        pub enum Command {
            $($name(Box<$module::Flags>),)+
        }

        impl Command {
            pub fn run(self, messages: Messages) -> Result {
                match self {
                    $(Command::$name(flags) => $module::run(*flags, messages),)+
                }
            }
        }
    };
}

mod append;
mod audience;
mod build;
mod compact;
mod completions;
mod count;
mod define;
mod delete;
mod explain;
mod export;
mod funnel;
mod generate;
mod ids;
mod inspect;
mod man;
mod matches;
mod merge;
mod paths;
mod presets;
mod query;
mod report;
mod retention;
mod schema;
mod serve;
mod sessions;
mod tags;
mod trend;
mod user;
mod verify;

commands! {
    Build => build,
    Append => append,
    Presets => presets,
    Compact => compact,
    Delete => delete,
    Tags => tags,
    Define => define,
    Funnel => funnel,
    Explain => explain,
    Sessions => sessions,
    Retention => retention,
    Paths => paths,
    Match => matches,
    Count => count,
    Trend => trend,
    Audience => audience,
    Report => report,
    Query => query,
    Schema => schema,
    Merge => merge,
    User => user,
    Ids => ids,
    Serve => serve,
    Export => export,
    Inspect => inspect,
    Verify => verify,
    Generate => generate,
    Completions => completions,
    Man => man,
}
