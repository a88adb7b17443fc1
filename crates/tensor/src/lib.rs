//! Write, measure and compare tensor dumps.
