//! The ascend tests.
