//! The optimiser, guards, barrier lowering and vectoriser.
