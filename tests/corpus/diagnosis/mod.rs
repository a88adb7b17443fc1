//! The diagnosis.
