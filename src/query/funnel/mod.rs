//! Funnels.

mod general;
