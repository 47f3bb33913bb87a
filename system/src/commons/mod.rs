//! Words of memory that processes share through a file descriptor, and can sleep on.

cfg_select! {
    target_os = "linux" => {
        mod linux;
        pub use linux::Commons;
    }
    _ => {
        mod elsewhere;
        pub use elsewhere::Commons;
    }
}

/// Whether this system has them.
pub const EXIST: bool = cfg!(target_os = "linux");
