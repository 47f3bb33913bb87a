//! The OpenCL objects and the scheduler.
