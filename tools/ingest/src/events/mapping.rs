//! How rows map to events: by the flags, and under them by those of a preset.
//!
//! The first rows say which form of a tool's export this is. Input that is plainly a tool's, and
//! that the usual names of columns would refuse, gets the tool's preset unasked.

use stepdex::{Error, Result};

use crate::InputOptions;
use crate::formats::expand_cells;
use crate::input::stem_and_extension;
use crate::message::quoted;
use crate::presets::Export;
use crate::roles::Roles;
use crate::rows::{Rows, Selection, Settings, fold};
use crate::time::TimeReader;

/// Values that may wait in memory to see whether the usual names will do.
const MAX_HELD_VALUES: usize = 2 << 20;

pub(super) struct Mapping {
    /// The flags as they were given, which is how an index stores them.
    pub given: InputOptions,
    /// Those, over the preset's.
    pub options: InputOptions,
    pub roles: Roles,
    pub times: TimeReader,
    /// False if the events join others, which were mapped without a preset.
    pub may_choose: bool,
    /// The form of the preset's export that the rows are read as.
    pub adopted: Option<Export>,
    /// The export that the input plainly is, with the file that showed it, if no flag named one.
    recognized: Option<(Export, String)>,
    /// The roles as the usual names would give them.
    trial: Option<Roles>,
    held_values: usize,
}

impl Mapping {
    /// Also tells the selection which columns to look out for.
    pub fn new(settings: &mut Settings) -> Result<Mapping> {
        let Settings { options: given, selection, .. } = settings;
        let exports = Vec::from_iter(given.preset.into_iter().flat_map(Export::forms_of));
        for export in &exports {
            Roles::new(&under(given, *export), given, selection).announce(selection);
        }
        let json = exports.first().map_or(&[][..], |export| export.json());
        json.iter().for_each(|name| selection.expect_json(name));
        let options = exports.first().map_or_else(|| given.clone(), |&export| under(given, export));
        check_event_ids(&options)?;
        let roles = Roles::new(&options, given, selection);
        roles.announce(selection);
        Ok(Mapping {
            given: given.clone(),
            times: TimeReader::new(&options)?,
            options,
            roles,
            may_choose: true,
            adopted: None,
            recognized: None,
            trial: None,
            held_values: 0,
        })
    }

    /// Looks at one of the first batches, and says whether it needs to see the next.
    pub fn preview(&mut self, rows: &Rows, selection: &Selection) -> Result<bool> {
        if let Some(preset) = self.given.preset {
            self.adopt(Export::fitting(preset, rows), selection)?;
            return Ok(rows.is_empty());
        }
        if self.recognized.is_none() {
            self.recognized = Export::recognize(rows).map(|it| (it, rows.file().to_owned()));
        }
        let Some((export, _)) = self.recognized else { return Ok(rows.is_empty()) };
        self.roles.likely_preset = Some(export.preset());
        if !self.could_adopt(export, selection) {
            return Ok(false);
        }
        if self.usual_names_refuse(rows, selection) {
            self.given.preset = Some(export.preset());
            return self.adopt(export, selection).map(|()| false);
        }
        self.held_values += rows.columns().map(|(_, column)| column.iter().len()).sum::<usize>();
        Ok(self.held_values < MAX_HELD_VALUES)
    }

    /// Does what the decoders would have done, had they known of the preset.
    pub fn refine(&self, rows: Rows, settings: &Settings) -> Result<Rows> {
        let adopted = self.recognized.as_ref().filter(|_| self.given.preset.is_some());
        let names = adopted.into_iter().flat_map(|(export, _)| export.json());
        expand_cells(rows, names.map(|&name| (name, settings.selection.renamed(name))), settings)
    }

    /// The name of all the events in `rows`, if they have one name.
    pub fn event_name<'r>(&'r self, rows: &'r Rows) -> Option<&'r str> {
        let of_file = self.options.event_from_file.then(|| stem_and_extension(rows.file()).0);
        self.options.event_name.as_deref().or(of_file)
    }

    /// What to say of a preset that no flag named.
    pub fn note(&self) -> Option<String> {
        let (export, file) = self.recognized.as_ref().filter(|_| self.may_choose)?;
        let (tool, preset) = (export.tool(), export.preset());
        Some(match self.given.preset {
            Some(_) => {
                format!("{file} is an export from {tool}, so it was read with --preset {preset}")
            }
            None => format!(
                "{file} looks like an export from {tool}; to count users as that tool does, across \
                 their sign-ins, pass --preset {preset}"
            ),
        })
    }

    /// A warning if `--explode` keeps the preset from dropping duplicates.
    pub fn lost_event_ids(&self) -> Option<String> {
        let array = self.given.explode.as_ref().filter(|_| self.options.event_id.is_none())?;
        self.adopted?.options().event_id?;
        Some(format!(
            "the rows that --explode makes of one event share its id, so none was checked for a \
             duplicate; pass --event-id with that id and a field of {}, joined by a comma",
            quoted(array)
        ))
    }

    fn adopt(&mut self, export: Export, selection: &Selection) -> Result<()> {
        self.adopted = Some(export);
        self.options = under(&self.given, export);
        self.roles = Roles::new(&self.options, &self.given, selection);
        self.times = TimeReader::new(&self.options)?;
        Ok(())
    }

    fn could_adopt(&self, export: Export, selection: &Selection) -> bool {
        let InputOptions { user, time, device, .. } = &self.given;
        let roles = Roles::new(&export.options(), &self.given, selection);
        self.may_choose
            && [user, time, device].iter().all(|flag| flag.is_none())
            && !roles.columns().any(|name| selection.leaves_out(name))
    }

    fn usual_names_refuse(&mut self, rows: &Rows, selection: &Selection) -> bool {
        let trial = self.trial.get_or_insert_with(|| {
            let InputOptions { event, event_name, event_from_file, .. } = self.given.clone();
            let event_name = event.or(event_name);
            let options = InputOptions { event_name, event_from_file, ..Default::default() };
            Roles::new(&options, &options, selection)
        });
        let Ok(positions) = trial.locate(rows, &mut Vec::new()) else { return true };
        let owned = positions.user.map_or(0, |at| rows.columns[at].text.iter().len());
        owned + rows.faults.len() < rows.len() && !self.given.skips_bad_rows()
    }
}

/// The flags of `export`, where `given` has none.
fn under(given: &InputOptions, export: Export) -> InputOptions {
    let mut preset = export.options();
    preset
        .event_id
        .take_if(|id| given.explode.as_ref().is_some_and(|it| !is_inside(id, it, given)));
    // That clock is the one that `--tz` names.
    preset.input_tz.take_if(|_| given.local_epoch);
    given.clone().or(preset)
}

fn check_event_ids(options: &InputOptions) -> Result<()> {
    match (&options.event_id, &options.explode) {
        (None, _) if options.dedupe_window.is_some() => Err(Error::Query(
            "--dedupe-window needs --event-id, to name the column of event ids".into(),
        )),
        (Some(id), Some(array)) if !is_inside(id, array, options) => Err(Error::Query(
            "the rows that --explode makes of one row would share its --event-id and count as one \
             event; name a field inside the array"
                .into(),
        )),
        _ => Ok(()),
    }
}

/// Whether some column that `id` names is, or was before `--rename`, a field of the elements of
/// `array`.
fn is_inside(id: &str, array: &str, options: &InputOptions) -> bool {
    let is_within = |name: &str, outer: &str| {
        fold(&format!("{name}.")).starts_with(&fold(&format!("{outer}.")))
    };
    id.split([',', '(', ')', '"']).any(|name| {
        let mut renames = options.rename.iter().filter_map(|pair| pair.split_once('='));
        is_within(name, array)
            || renames.any(|(old, new)| is_within(old, array) && is_within(name, new))
    })
}
