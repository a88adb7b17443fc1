//! The chrome tests.
