use std::io::{self, Write};

use clap::Args;
use stepdex::{Duration, IdKind, Profile, UserId};

use crate::failure::{Failure, Result};
use crate::flags::{MaxMemory, Source};
use crate::output::{Format, Messages, Output, OutputFlags, RowStream};
use crate::render::number::{counted, elapsed};
use crate::render::{self, Grid, Text};

const EXAMPLES: &str = "\
Example:
  stepdex user shop.idx 1042 --tz Asia/Shanghai";

/// Show one user's tags, and their timeline session by session
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// The user's id, exactly as the log has it; several are shown in turn
    #[arg(required = true, value_name = "ID", allow_negative_numbers = true)]
    ids: Vec<String>,

    /// Look up each ID as an anonymous device, even if a user has the same id
    #[arg(long)]
    anonymous: bool,

    /// The pause that ends a session [default: 30m]
    #[arg(long, value_name = "DURATION")]
    gap: Option<Duration>,

    #[command(flatten)]
    memory: MaxMemory,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    if flags.ids.len() > 1 && flags.output.format == Format::Csv {
        return Err(Failure::Usage("CSV holds one user's events; for several, use JSON".into()));
    }
    let (index, mut out) = (flags.source.open(messages)?, Output::new(flags.output));
    let index = flags.source.in_zone(&index);
    let control = flags.memory.control(None);
    for (position, id) in flags.ids.iter().enumerate() {
        let found = if flags.anonymous {
            let device = UserId { kind: IdKind::Device, text: id.clone() };
            index.profile(&device, flags.gap, usize::MAX, &control)?
        } else {
            index.user_with(id, flags.gap, &control)?
        };
        let profile = found.ok_or_else(|| {
            let is_filtered = index.definitions().is_ok_and(|it| it.filter().is_some());
            let remedy =
                if is_filtered { " that the standing filter keeps; try --raw" } else { "" };
            Failure::Other(format!("{} has no user {id:?}{remedy}", flags.source.path.display()))
        })?;
        match flags.output.format {
            Format::Table => {
                out.write_all(if position > 0 { b"\n" } else { b"" })?;
                timeline(&mut out, &profile)?;
            }
            Format::Json => out.json_line(&profile)?,
            Format::Csv => RowStream::default().write(&mut out, &profile.table())?,
        }
    }
    Ok(out.flush()?)
}

fn timeline(out: &mut Output, profile: &Profile) -> io::Result<()> {
    let sessions: Vec<_> = profile.events.chunk_by(|a, b| a.session == b.session).collect();
    let events = counted(profile.events.len() as u64, "event");
    let visits = counted(sessions.len() as u64, "session");
    render::title(out, &format!("{}: {events} in {visits} ({})", profile.id.text, profile.zone))?;

    let mut about = Grid::default();
    for (name, value) in &profile.tags {
        about.push([Text::left(format!("tag.{name}")).dim(), Text::left(value)]);
    }
    for device in &profile.devices {
        about.push([Text::left("device").dim(), Text::left(device)]);
    }
    about.write(out)?;

    for session in sessions {
        let first = &session[0];
        writeln!(out, "\nSession {}, from {}", first.session, profile.zone.format(first.time))?;
        let mut grid = Grid::default();
        for event in session {
            let seconds = event.time.as_nanos().abs_diff(first.time.as_nanos()) as f64 / 1e9;
            let properties = event.properties.iter().map(|(name, value)| format!("{name}={value}"));
            grid.push([
                Text::right(format!("{:>10}", format!("+{}", elapsed(seconds)))).dim(),
                Text::value(event.event.as_deref()),
                Text::left(Vec::from_iter(properties).join("  ")).dim(),
            ]);
        }
        grid.continue_from(out, &mut Vec::new())?;
    }
    Ok(())
}
