//! Which column is the user, the time, the event, the device, the sequence and the event's id.

pub(crate) mod advice;
mod formula;
mod guess;
mod role;

use stepdex::{Error, Result};

use crate::message::{argument, quoted};
use crate::options::{COMPUTED_ID, USUAL_USER_NAMES};
use crate::rows::{NamedColumn, Rows, Selection, Settings, is_among};
use crate::{InputOptions, Preset};
use formula::Join;
use role::{Role, Tiers};

const USER_NAMES: Tiers = &[
    USUAL_USER_NAMES,
    &["client_id", "account_id", "member_id", "person_id", "customer", "visitor", "username"],
    &["anonymous_id", "remote_addr"],
];
const TIME_NAMES: Tiers = &[
    &["time", "timestamp", "ts", "event_time", "event_timestamp", "event_ts", "datetime"],
    &["occurred_at", "created_at", "time_local", "time_iso8601"],
    &["date", "event_date"],
];
const EVENT_NAMES: Tiers = &[
    &["event", "event_name"],
    &["event_type", "action", "activity", "behavior", "behavior_type"],
    &["type", "page"],
    &["path"],
];

pub(crate) struct Roles {
    roles: [Role; 6],
    /// The preset to suggest for input that is refused.
    pub likely_preset: Option<Preset>,
}

/// Each role's column in one batch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Positions {
    pub user: Option<usize>,
    pub time: Option<usize>,
    pub event: Option<usize>,
    pub device: Option<usize>,
    pub sequence: Option<usize>,
    pub event_id: Option<usize>,
}

impl Roles {
    /// The roles that `options` give. The input may lack a column that only a preset names, and that
    /// the `given` flags do not.
    pub fn new(options: &InputOptions, given: &InputOptions, selection: &Selection) -> Roles {
        let mut roles =
            Roles::with_usual_names(options, selection, [USER_NAMES, TIME_NAMES, EVENT_NAMES]);
        let InputOptions { user, time, event, device, sequence, event_id, .. } = given;
        let flags = [user, time, event, device, sequence, event_id];
        for (role, flag) in roles.roles.iter_mut().zip(flags) {
            role.is_from_preset = role.given.is_some() && flag.is_none();
        }
        // An append is given the build's event ids as a flag, though they came from the preset.
        roles.roles[5].is_optional = given.preset.is_some();
        roles
    }

    /// The roles in a table of tags, whose rows have a user or a device and no time.
    pub fn of_owners(settings: &mut Settings) -> Result<Roles> {
        let InputOptions { time, event, event_name, sequence, device, id_map, .. } =
            &settings.options;
        if [time, event, event_name, sequence].iter().any(|flag| flag.is_some()) || id_map.is_some()
        {
            let flags = "--time, --event, --event-name, --sequence and --id-map";
            return Err(Error::Query(format!("{flags} are for events, and do not apply to tags")));
        }
        if settings.options.event_id.is_some() || settings.options.dedupe_window.is_some() {
            let flags = "--event-id and --dedupe-window";
            return Err(Error::Query(format!("{flags} are for events, and do not apply to tags")));
        }
        if settings.options.preset.is_some() || settings.options.event_from_file {
            let flags = "--preset and --event-from-file";
            return Err(Error::Query(format!("{flags} are for events, and do not apply to tags")));
        }
        // In a table of devices, a column such as `username` is a tag.
        let user_names = if device.is_some() { &[] } else { USER_NAMES };
        let Settings { options, selection, .. } = settings;
        let roles = Roles::with_usual_names(options, selection, [user_names, &[], &[]]);
        roles.announce(selection);
        Ok(roles)
    }

    fn with_usual_names(options: &InputOptions, selection: &Selection, usual: [Tiers; 3]) -> Roles {
        let ([users, times, events], zone) =
            (usual, options.wall_clock().cloned().unwrap_or_default());
        let role = |noun, usual, given: &Option<String>, join| {
            Role::new(noun, usual, given.as_deref(), join, (selection, &zone))
        };
        let has_event_name = options.event_name.is_some() || options.event_from_file;
        let mut roles = [
            role("user", users, &options.user, Join::Id),
            role("time", times, &options.time, Join::Time),
            role("event", if has_event_name { &[] } else { events }, &options.event, Join::Id),
            role("device", &[], &options.device, Join::Id),
            role("sequence", &[], &options.sequence, Join::Order),
            role("event-id", &[], &options.event_id, Join::Id),
        ];
        roles[0].is_required = options.device.is_none();
        roles[1].is_required = !times.is_empty();
        Roles { roles, likely_preset: None }
    }

    /// Tells the selection which names to look out for.
    pub fn announce(&self, selection: &mut Selection) {
        self.columns().for_each(|name| selection.require(name));
        selection.expect(self.roles.iter().flat_map(Role::possible_names));
        selection.expect_times(self.roles[1].possible_names());
    }

    /// The columns that the flags name, by themselves or in formulas.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.roles.iter().flat_map(Role::columns)
    }

    /// Adds a column to `rows` for each role that is computed.
    pub fn compute(&mut self, rows: &mut Rows, nulls: &[String]) -> Result<()> {
        let (own, exported) = (rows.columns.len(), exported(rows).unwrap_or_default());
        self.roles
            .iter_mut()
            .zip(exported)
            .try_for_each(|(role, at)| role.compute(rows, (own, at), nulls))
    }

    pub fn locate(&mut self, rows: &Rows, warnings: &mut Vec<String>) -> Result<Positions> {
        // A column that a flag claims is not a candidate for another role.
        let claimed: Vec<usize> =
            self.roles.iter().filter_map(|role| rows.position(role.given.as_ref()?)).collect();
        let located = self.roles.each_mut().map(|role| role.locate(rows, &claimed));
        let positions = located.each_ref().map(|found| *found.as_ref().unwrap_or(&None));
        let [user, time, event, device, sequence, event_id] = positions;
        for (role, located) in self.roles.iter().zip(located) {
            let fault = match located {
                Ok(position) => role.check(rows, position.is_some(), warnings).err(),
                Err(doubt) => Some(doubt),
            };
            let Some(fault) = fault else { continue };
            let flags = match self.likely_preset {
                Some(preset) => Some(format!("--preset {preset}")),
                None if fault.contains('\n') || user.or(device).and(time).is_some() => None,
                None => guess::likely_flags(rows, [user.or(device), time, event]),
            };
            let shown = if fault.contains('\n') { String::new() } else { guess::first_rows(rows) };
            let flags = flags.map(|flags| format!("\nTry: {flags}")).unwrap_or_default();
            return Err(Error::Input(format!("{}: {fault}{shown}{flags}", rows.file)));
        }
        Ok(Positions { user, time, event, device, sequence, event_id })
    }

    /// The column of event ids, after any renaming, or the property for ids that are computed.
    pub fn event_id(&self) -> Option<&str> {
        let [.., event_id] = &self.roles;
        if event_id.is_computed() { Some(COMPUTED_ID) } else { event_id.given.as_deref() }
    }

    /// Lets the input lack the column of event ids.
    pub fn make_event_id_optional(&mut self) {
        let [.., event_id] = &mut self.roles;
        event_id.is_optional = true;
    }

    pub fn reject_rows_without_owner(&self, rows: &mut Rows, positions: Positions) {
        let owners = [positions.user, positions.device];
        let owners: Vec<&NamedColumn> =
            owners.iter().flatten().map(|&at| &rows.columns[at]).collect();
        if owners.iter().any(|owner| owner.text.iter().len() == rows.len()) {
            return;
        }
        let mut is_owned = vec![false; rows.len()];
        owners
            .iter()
            .flat_map(|owner| owner.text.iter())
            .for_each(|(row, _)| is_owned[row as usize] = true);
        let ownerless: Vec<u32> =
            (0..).zip(is_owned).filter(|&(_, is_owned)| !is_owned).map(|(row, _)| row).collect();
        let [user, _, _, device, ..] = &self.roles;
        let mut reason = match (&device.given, &user.found) {
            (Some(_), _) => "the row has neither a user nor a device".to_owned(),
            (None, Some(user)) => format!("the row has no user in {}", quoted(user)),
            (None, None) => "the row has no user".to_owned(),
        };
        let first = ownerless.first().filter(|_| device.given.is_none());
        let column = first.and_then(|&row| advice::device_column(rows, row));
        let by_preset = first.and(self.likely_preset).map(|preset| format!("--preset {preset}"));
        if let Some(flag) =
            by_preset.or(column.map(|it| format!("--device {}", argument(&it.name))))
        {
            reason = format!("{reason}; to keep anonymous events, pass {flag}");
            let is_sound = |row: &u32| rows.faults.iter().all(|(bad, _)| bad != row);
            rows.worth_keeping = first.copied().filter(is_sound);
        }
        ownerless.into_iter().for_each(|row| rows.reject(row, &reason));
    }

    /// A warning if a table of devices has a column that may be meant for the user.
    pub fn unread_user(rows: &Rows, Positions { user, device, .. }: Positions) -> Option<String> {
        let (_, column) = (rows.columns.iter().enumerate())
            .filter(|&(at, it)| user.is_none() && it.is_property && Some(at) != device)
            .find(|(_, it)| it.text.iter().len() > 0 && is_among(&it.name, USUAL_USER_NAMES))?;
        Some(format!(
            "{}: each row goes by its device, and not by {}; if that is the user, pass --user {}, \
             and otherwise rename or drop it",
            rows.file,
            quoted(&column.name),
            argument(&column.name)
        ))
    }

    /// An error's text for each column that a flag names, and that no row had.
    pub fn missing(&self, may_lack_users: bool) -> impl Iterator<Item = String> {
        let [user, others @ ..] = &self.roles;
        (!may_lack_users).then_some(user).into_iter().chain(others).flat_map(Role::missing)
    }

    /// Warns if events lack a name or an id, and a column that it is computed from may be misspelt.
    pub fn gaps_of_formulas(&self) -> impl Iterator<Item = String> {
        let [_, _, event, .., event_id] = &self.roles;
        [(event, "name"), (event_id, "id")].into_iter().filter_map(|(role, lack)| {
            let (name, flag) = (quoted(role.unseen_column()?), role.noun);
            Some(format!(
                "some events have no {lack}, and no row has the column {name} that --{flag} names"
            ))
        })
    }

    /// In the order of the fields of [`Positions`]. A role that is computed goes by its own name.
    pub fn names(&self) -> [Option<String>; 6] {
        self.roles.each_ref().map(Role::name)
    }

    /// Whether `name` is what a computed role goes by, and so no name for a property.
    pub fn is_taken(&self, name: &str) -> bool {
        let [user, time, event, .., event_id] = &self.roles;
        [user, time, event].iter().any(|role| role.is_computed() && role.noun == name)
            || event_id.is_computed() && name == COMPUTED_ID
    }
}

/// If `rows` are an export of ours, its column for each role that may be computed. Those know owners
/// that the other columns may not, and times may no longer be written as they came in.
fn exported(rows: &Rows) -> Option<[Option<usize>; 6]> {
    let at = |name: &str| rows.columns.iter().position(|column| column.name == name);
    // It starts with the user, unless that is missing in JSON, and then has the time and the event.
    let event = at("event").filter(|event| (1..=2).contains(event))?;
    let (user, time) = (at("user"), at("time").filter(|&time| time + 1 == event));
    let times = &rows.columns[event - 1];
    let has_written_times = times.text.iter().next().is_none_or(|it| it.1.contains(':'));
    let has_user = user.is_some_and(|user| user + 2 == event || event == 1);
    let is_export =
        has_written_times && (has_user || time.or(at("raw_event")).or(at(COMPUTED_ID)).is_some());
    is_export.then(|| [user, time, Some(event), None, None, at(COMPUTED_ID)])
}
