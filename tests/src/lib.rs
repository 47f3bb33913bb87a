//! End-to-end tests through the ICD loader.
