//! Reads event logs in their usual formats into stepdex, and writes them back out.
