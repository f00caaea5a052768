//! Findings that only the whole input can settle, such as one id's share of the rows.
//!
//! When the input is read in parts, each makes a survey, and those merge before anything is said.

mod outliers;
mod shares;

use serde::{Deserialize, Serialize};
use stepdex::{Error, Result};

pub(crate) use outliers::TimeOutliers;
pub(crate) use shares::Shares;

/// What some rows of an input have shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// The good rows.
    pub(crate) rows: u64,
    pub(crate) users: Shares,
    pub(crate) devices: Shares,
    pub(crate) event_names: Shares,
    pub(crate) outliers: TimeOutliers,
    absences: Vec<(Absence, String)>,
}

/// How much it matters that no row has something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Absence {
    Error,
    Warning,
    /// A warning if there are at least so many rows.
    AmongMany(u64),
}

impl Survey {
    pub(crate) fn lacks(&mut self, absence: Absence, messages: impl IntoIterator<Item = String>) {
        self.absences.extend(messages.into_iter().map(|message| (absence, message)));
    }

    /// Adds to `warnings`, or else returns what is to be merged with the other parts.
    pub(crate) fn finish(
        mut self,
        is_part: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Survey>> {
        if !is_part {
            warnings.extend(self.warnings()?);
            return Ok(None);
        }
        for shares in [&mut self.users, &mut self.devices, &mut self.event_names] {
            shares.keep_largest();
        }
        Ok(Some(self))
    }

    /// Takes in the survey of other rows.
    pub fn merge(&mut self, other: Survey) {
        match (self.rows, other.rows) {
            (_, 0) => return,
            (0, _) => self.absences = other.absences,
            _ => self.absences.retain(|absence| other.absences.contains(absence)),
        }
        self.rows += other.rows;
        self.users.merge(other.users);
        self.devices.merge(other.devices);
        self.event_names.merge(other.event_names);
        self.outliers.merge(other.outliers);
    }

    /// What may be wrong with the input, once all of it has been surveyed.
    pub fn warnings(self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for (absence, message) in self.absences.into_iter().filter(|_| self.rows > 0) {
            match absence {
                Absence::Error => return Err(Error::Input(message)),
                Absence::AmongMany(many) if self.rows < many => {}
                _ => warnings.push(message),
            }
        }
        warnings.extend(self.outliers.warning());
        warnings.extend(self.users.dominant_id("user id"));
        warnings.extend(self.devices.dominant_id("device id"));
        warnings.extend(self.event_names.lookalike_names());
        Ok(warnings)
    }
}
