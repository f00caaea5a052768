//! The input flags, as users give them.

mod choices;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepdex::{Duration, Error, Index, Zone};

use crate::message::argument;
pub use choices::{BadRows, Delimiter, InputFormat, Preset, Quotes};

/// The property that an event's id is stored as, if the id is computed and so has no column.
pub(crate) const COMPUTED_ID: &str = "computed_event_id";

/// The names that a column of users most often has.
pub(crate) const USUAL_USER_NAMES: &[&str] =
    &["user", "user_id", "uid", "user_pseudo_id", "distinct_id", "customer_id", "visitor_id"];

/// How to read input. Every field is optional, and is the flag of the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InputOptions {
    /// Read this tool's export; `stepdex presets` prints the flags that it stands for
    #[cfg_attr(feature = "clap", arg(long, value_name = "TOOL"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,

    /// The column of user ids, unless it has a usual name such as user_id; or several, as in ip,agent
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub user: Option<String>,

    /// The column of times, unless it has a usual name such as timestamp; or several, as in date,time
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub time: Option<String>,

    /// The column of event names, unless it has a usual name such as event; or a value, such as 'lower(page)'
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub event: Option<String>,

    /// One event name for every row
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", conflicts_with = "event"))]
    pub event_name: Option<String>,

    /// Name each file's events after the file: those of pay.csv are pay
    #[cfg_attr(feature = "clap", arg(long, conflicts_with_all = ["event", "event_name"]))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub event_from_file: bool,

    /// The column of device ids; a row then needs a user or a device
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub device: Option<String>,

    /// A table of links with the columns user, device, and perhaps start and end; sign-ins on its devices are ignored
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    #[serde(skip_serializing)]
    pub id_map: Option<PathBuf>,

    /// The column that orders a user's events of one instant; or several, as in batch,index
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub sequence: Option<String>,

    /// The column of event ids; rows with one id and nearby times are one event
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_id: Option<String>,

    /// How far apart the times of one event's rows may be; 7d by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "DURATION"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dedupe_window: Option<Duration>,

    /// The format, if neither a file's first bytes nor its name tell it
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORMAT"))]
    pub input_format: Option<InputFormat>,

    /// The format of an access log, as in Apache's LogFormat or nginx's log_format
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORMAT", allow_hyphen_values = true))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_format: Option<String>,

    /// The sheet of a workbook to read; the first by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,

    /// The names of the columns, for input without a header
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B,C", value_delimiter = ','))]
    pub columns: Vec<String>,

    /// What separates fields: a character, tab or whitespace
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHARACTER"))]
    pub delimiter: Option<Delimiter>,

    /// Whether double quotes enclose fields, and how one is written inside a field
    #[cfg_attr(feature = "clap", arg(long))]
    pub quotes: Option<Quotes>,

    /// Text that stands for a missing value, such as NA; may be repeated
    #[cfg_attr(feature = "clap", arg(long, value_name = "TEXT", allow_negative_numbers = true))]
    pub null: Vec<String>,

    /// The encoding of text that is not UTF-8, such as gbk or windows-1252
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,

    /// Columns whose numbers are written like 1.234,5, to be stored like 1234.5
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub decimal_comma: Vec<String>,

    /// How times are written: s, ms, us, ns, excel, dmy, mdy, auto, or a pattern such as '%d/%m/%y %H:%M'
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORMAT"))]
    pub time_format: Option<String>,

    /// The time zone of times that have no offset, such as Asia/Shanghai; UTC by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "ZONE", allow_hyphen_values = true))]
    pub tz: Option<Zone>,

    /// The zone of times that have no offset, if it is not that of --tz, the index's zone
    #[cfg_attr(feature = "clap", arg(long, value_name = "ZONE", allow_hyphen_values = true))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tz: Option<Zone>,

    /// Times that count from 1970 do so on the local clock, not in UTC
    #[cfg_attr(feature = "clap", arg(long))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub local_epoch: bool,

    /// Keep only these properties and their nested fields; a name may end in *
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub keep: Vec<String>,

    /// Leave out these properties and their nested fields; a name may end in *
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    pub drop: Vec<String>,

    /// Give columns other names
    #[cfg_attr(feature = "clap", arg(long, value_name = "OLD=NEW", value_delimiter = ','))]
    pub rename: Vec<String>,

    /// Columns whose text is JSON, to be read as nested values
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS", value_delimiter = ','))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub json: Vec<String>,

    /// Make a row of each element of this array
    #[cfg_attr(feature = "clap", arg(long, value_name = "FIELD"))]
    pub explode: Option<String>,

    /// What to do with a row that cannot be read; fail by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION"))]
    pub bad_rows: Option<BadRows>,

    /// Skip bad rows, and write each to this CSV file with its place and the reason
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    #[serde(skip_serializing)]
    pub rejects: Option<PathBuf>,

    /// Skip bad rows, but fail if there are more than this many
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub max_bad_rows: Option<u64>,
}

impl InputOptions {
    /// The options that `index` was built with. One that the library built directly has only a zone.
    pub fn of(index: &Index) -> stepdex::Result<InputOptions> {
        let stored = Option::<InputOptions>::deserialize(index.settings()).map_err(|error| {
            Error::Input(format!("the index's input flags are not those of this release: {error}"))
        })?;
        let stored = stored.unwrap_or_default();
        // An append may have set these.
        let (property, dedupe_window) = index.event_ids().unzip();
        let says_how = stored.event_id.is_some() || stored.preset.is_some();
        let event_id = match property {
            Some(COMPUTED_ID) if says_how => stored.event_id.clone(),
            _ => property.map(String::from),
        };
        Ok(InputOptions { tz: Some(index.zone()?), event_id, dedupe_window, ..stored })
    }

    /// These options, with `base`'s for those not given: an append's flags over the build's.
    ///
    /// `rejects` is never taken from `base`, since that would overwrite the earlier file. Nor is
    /// `id_map`, whose links the index keeps.
    #[must_use]
    pub fn or(self, base: InputOptions) -> InputOptions {
        let list = |own: Vec<String>, base| if own.is_empty() { base } else { own };
        let own = (self.event, self.event_name, self.event_from_file);
        let (event, event_name, event_from_file) = match own {
            (None, None, false) => (base.event, base.event_name, base.event_from_file),
            own => own,
        };
        // An append's own zone is that of its input, as a build's is.
        let has_own_zone =
            self.tz.as_ref().zip(base.tz.as_ref()).is_some_and(|(own, built)| own != built);
        let implied_skip = self.rejects.is_some() || self.max_bad_rows.is_some();
        InputOptions {
            preset: self.preset.or(base.preset),
            user: self.user.or(base.user),
            time: self.time.or(base.time),
            event,
            event_name,
            event_from_file,
            device: self.device.or(base.device),
            id_map: self.id_map,
            sequence: self.sequence.or(base.sequence),
            event_id: self.event_id.or(base.event_id),
            dedupe_window: self.dedupe_window.or(base.dedupe_window),
            input_format: self.input_format.or(base.input_format),
            log_format: self.log_format.or(base.log_format),
            sheet: self.sheet.or(base.sheet),
            columns: list(self.columns, base.columns),
            delimiter: self.delimiter.or(base.delimiter),
            quotes: self.quotes.or(base.quotes),
            null: list(self.null, base.null),
            encoding: self.encoding.or(base.encoding),
            decimal_comma: list(self.decimal_comma, base.decimal_comma),
            time_format: self.time_format.or(base.time_format),
            tz: self.tz.or(base.tz),
            input_tz: self.input_tz.or(base.input_tz.filter(|_| !has_own_zone)),
            local_epoch: self.local_epoch || base.local_epoch,
            keep: list(self.keep, base.keep),
            drop: list(self.drop, base.drop),
            rename: list(self.rename, base.rename),
            json: list(self.json, base.json),
            explode: self.explode.or(base.explode),
            bad_rows: self.bad_rows.or(base.bad_rows.filter(|_| !implied_skip)),
            rejects: self.rejects,
            max_bad_rows: self.max_bad_rows.or(base.max_bad_rows),
        }
    }

    /// The flags that say how text is written, and that these options would take from `base`.
    #[doc(hidden)]
    pub fn inherited_syntax(&self, base: &InputOptions) -> Vec<String> {
        let (own, base) = (serde_json::json!(self), serde_json::json!(base));
        let names = ["encoding", "delimiter", "quotes", "columns", "decimal_comma", "time_format"];
        let values = |flags: &Value, name: &str| match &flags[name] {
            Value::Array(all) => {
                Vec::from_iter(all.iter().filter_map(Value::as_str).map(String::from))
            }
            value => Vec::from_iter(value.as_str().map(String::from)),
        };
        // An empty value is given to clear the base's.
        let inherited =
            names.into_iter().filter(|it| values(&own, it).is_empty()).filter_map(|it| {
                let text = Some(values(&base, it).join(",")).filter(|text| !text.is_empty())?;
                Some(format!("--{} {}", it.replace('_', "-"), argument(&text)))
            });
        inherited.collect()
    }

    /// Whether bad rows are set aside, and do not stop the read.
    pub(crate) fn skips_bad_rows(&self) -> bool {
        match self.bad_rows {
            Some(action) => action == BadRows::Skip,
            None => self.rejects.is_some() || self.max_bad_rows.is_some(),
        }
    }

    /// The zone of times that have no offset, unless it is UTC by default.
    pub(crate) fn wall_clock(&self) -> Option<&Zone> {
        self.input_tz.as_ref().or(self.tz.as_ref())
    }
}

/// Whether `text` stands for a missing value, given the texts of `--null`.
#[inline]
pub(crate) fn is_missing(text: &str, nulls: &[String]) -> bool {
    text.is_empty() || nulls.iter().any(|null| null == text)
}
