//! What the fuzz targets do with an input, and the samples that they share with the damage tests.

pub mod bitmap;
pub mod container;
pub mod files;
pub mod manifest;
pub mod mutate;
pub mod parsers;
pub mod questions;
#[cfg(feature = "readers")]
pub mod readers;
pub mod sample;

use std::fs;
use std::path::Path;

use mutate::Mutator;

pub struct Target {
    /// Sound inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    pub mutate: fn(&mut Mutator, &mut Vec<u8>),
    /// Panics at a fault, and otherwise says whether stepdex took the input for sound.
    pub run: fn(&[u8]) -> bool,
}

impl Target {
    /// Keeps all work on this thread, and puts the seeds where `cargo fuzz` looks for a corpus.
    pub fn start(&self, name: &str) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        pool.build_global().unwrap();
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
        fs::create_dir_all(&corpus).unwrap();
        for (number, seed) in (self.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
        }
    }
}

/// Hands a [`Target`] to libFuzzer.
#[macro_export]
macro_rules! entry_points {
    ($target:path) => {
        // `-malloc_limit_mb` works only under a sanitizer.
        #[global_allocator]
        static HEAP: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, 256 << 20);

        libfuzzer_sys::fuzz_target!(init: $target.start(env!("CARGO_BIN_NAME")), |input: &[u8]| {
            ($target.run)(input);
        });

        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], len: usize, room: usize, seed: u32| {
            let mut mutator = $crate::mutate::Mutator::new(seed, libfuzzer_sys::fuzzer_mutate);
            let mut input = data[..len].to_vec();
            ($target.mutate)(&mut mutator, &mut input);
            input.truncate(room);
            data[..input.len()].copy_from_slice(&input);
            input.len()
        });
    };
}
