//! Zeroed memory for panels.

use super::operand::LINE_WORDS;
use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use candle_core::Result;
use memmap2::MmapMut;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// From this size on a weight has its own mapping, of whole huge pages but for its ends.
const MAPPED_BYTES: usize = 4 << 20;

/// The values of a weight. A large one goes back to the system as soon as it is dropped, where the
/// allocator would keep its pages, so that a memory limit holds while weights come and go.
pub struct Buffer<T>(Backing, PhantomData<T>);

enum Backing {
    Heap(Words),
    Mapped(MmapMut),
}

impl<T: Pod> Buffer<T> {
    /// It may have room for more.
    pub fn zeroed(count: usize) -> Result<Self> {
        let bytes = count * size_of::<T>();
        if bytes < MAPPED_BYTES {
            return Ok(Self(Backing::Heap(Words::zeroed(bytes.div_ceil(size_of::<u32>()))), PhantomData));
        }
        let mapping = MmapMut::map_anon(bytes)?;
        // Only a hint.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        Ok(Self(Backing::Mapped(mapping), PhantomData))
    }
}

/// What a buffer of so many bytes occupies. The allocator was measured to add up to 7%.
pub fn footprint(bytes: usize) -> usize {
    if bytes < MAPPED_BYTES { bytes + bytes / 14 } else { bytes }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Backing::Heap(words) => cast_slice(words),
            Backing::Mapped(mapping) => cast_slice(mapping),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Backing::Heap(words) => cast_slice_mut(words),
            Backing::Mapped(mapping) => cast_slice_mut(mapping),
        }
    }
}

/// Words that start on a cache line, so that no vector load straddles two.
#[derive(Clone, Default)]
pub struct Words(Vec<Line>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; LINE_WORDS]);

impl Words {
    /// Every panel width is a whole number of lines.
    pub fn zeroed(count: usize) -> Self {
        Self(bytemuck::zeroed_vec(count.div_ceil(LINE_WORDS)))
    }

    /// Appends zeros, and allocates no more than it needs.
    pub fn grow_to(&mut self, count: usize) {
        let lines = count.div_ceil(LINE_WORDS);
        self.0.reserve_exact(lines - self.0.len());
        self.0.resize(lines, Line::zeroed());
    }
}

impl Deref for Words {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        cast_slice(&self.0)
    }
}

impl DerefMut for Words {
    fn deref_mut(&mut self) -> &mut [u32] {
        cast_slice_mut(&mut self.0)
    }
}
