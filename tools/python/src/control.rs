//! Stopping a query: its time limit, or a client that has gone.

use std::time::Instant;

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
        let timeout = timeout.map(|it| std::time::Duration::from_secs_f64(it.as_secs_f64()));
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Ok(Control(deadline.into_iter().fold(Default::default(), stepdex::Control::with_deadline)))
    }

    fn has_stopped(&self) -> bool {
        self.0.check().is_err()
    }
}
