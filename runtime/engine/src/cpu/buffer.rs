//! Room for a series' values that is used again and again, and never cleared.

use std::ops::{Deref, DerefMut};

#[derive(Default)]
pub(super) struct Buffer {
    /// It never shrinks, so that a longer use need not fill it again.
    room: Vec<f64>,
    length: usize,
}

impl Buffer {
    /// The contents are arbitrary.
    pub fn with_length(mut self, length: usize) -> Buffer {
        if length > self.room.len() {
            // Most series of a tile differ in length by a few windows, and so fit once it is rounded up.
            self.room = vec![0.0; length.next_multiple_of((length / 8).next_power_of_two())];
        }
        Buffer { length, ..self }
    }
}

impl Deref for Buffer {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.room[..self.length]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.room[..self.length]
    }
}
