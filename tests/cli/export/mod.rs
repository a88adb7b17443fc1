//! The export tests.
