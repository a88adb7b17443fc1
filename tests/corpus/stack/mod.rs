//! The stack tests.
