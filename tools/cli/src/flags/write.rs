//! What every command that changes an index takes.

use bytesize::ByteSize;
use clap::Args;
use indicatif::ProgressBar;
use stepdex::WriteOptions;

use crate::{interrupt, load};

#[derive(Args, Default)]
pub struct WriteFlags {
    /// The memory to stay within; the rest goes through a temporary file [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
}

impl WriteFlags {
    /// Options that stop at Ctrl-C, and show their progress on `bar`.
    pub fn options(&self, bar: &ProgressBar) -> WriteOptions {
        let mut options = WriteOptions::default();
        options.memory = self.memory.map_or(options.memory, |size| size.as_u64());
        options.cancel = Some(interrupt::flag());
        load::show_progress(&mut options, bar);
        options
    }
}
