//! Microbenchmarks of the codecs and kernels: `cargo bench --features specimens --bench kernels`.

use criterion::{Criterion, Throughput};
use stepdex::specimens::{ROWS, each_specimen};

fn main() -> stepdex::Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("rows");
    group.throughput(Throughput::Elements(ROWS as u64));
    each_specimen(|name, work| _ = group.bench_function(name, |bencher| bencher.iter(&mut *work)))?;
    group.finish();
    criterion.final_summary();
    Ok(())
}
