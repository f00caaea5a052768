//! Stopping a query: its time limit, or a client that has gone.

use pyo3::prelude::*;
use serde::Deserialize;
use stepdex::Duration;

use crate::error::Result;
use crate::json;

#[pyclass(frozen, module = "stepdex._native")]
pub struct Control(pub stepdex::Control);

#[pymethods]
impl Control {
    /// Starts the clock.
    #[new]
    pub fn new(limits: &str) -> Result<Control> {
        #[derive(Deserialize)]
        struct Limits {
            timeout: Option<Duration>,
        }
        let timeout = json::read::<Limits>(limits)?.timeout;
        Ok(Control(timeout.into_iter().fold(Default::default(), stepdex::Control::with_timeout)))
    }

    fn has_stopped(&self) -> bool {
        self.0.check().is_err()
    }
}
