//! A write in stages, whose messages the caller carries from task to task.

mod coordinator;
mod note;
mod task;

pub use coordinator::Coordinator;
pub use task::{Messages, Task};
