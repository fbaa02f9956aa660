//! The allocator that the kernels are tuned for. It reuses the pages of freed activations, where the
//! system's would fault in new ones.

pub use mimalloc::MiMalloc as Allocator;

/// Gives freed pages back to the system now, and not about a second later.
pub fn release_freed_memory() {
    mimalloc::collect(true);
}
