//! The tensor tests.
