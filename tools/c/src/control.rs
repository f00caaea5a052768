//! Stopping a query.

use std::time::Duration;

use stepdex::Control;

/// Stops the queries that it is passed to.
pub struct StepdexControl(pub(crate) Control);

/// A control whose queries fail with "deadline" once `timeout_ms` have passed since this call.
/// 0 sets no deadline. It is never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stepdex_control_new(timeout_ms: u64) -> Box<StepdexControl> {
    Box::new(StepdexControl(match timeout_ms {
        0 => Control::new(),
        _ => Control::new().with_timeout(Duration::from_millis(timeout_ms)),
    }))
}

/// Makes the control's running and later queries fail with "cancelled".
#[unsafe(no_mangle)]
pub extern "C" fn stepdex_control_cancel(control: Option<&StepdexControl>) {
    if let Some(StepdexControl(control)) = control {
        control.cancel();
    }
}

/// Frees a control.
#[unsafe(no_mangle)]
pub extern "C" fn stepdex_control_free(control: Option<Box<StepdexControl>>) {
    drop(control);
}
