//! Conformance tests that run on any ICD.
