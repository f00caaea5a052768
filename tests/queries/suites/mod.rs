//! The tests: named cases with their answers, then random ones against the reference.

mod bounds;
mod computed;
mod definitions;
mod experiments;
mod explain;
mod funnel_cases;
mod funnel_reports;
mod histories;
mod identity;
mod leaders;
mod long_logs;
mod measures;
mod notation;
mod options;
mod pattern_cases;
mod patterns;
mod portable;
mod quantiles;
mod ranges;
mod short_logs;
mod sparse;
mod tags;
mod value_cases;
mod warnings;
