//! A scrambled Sobol sequence, whose points cover the grid more evenly than chance does.

use sobol_burley::{NUM_DIMENSIONS, sample};

use super::space::{Point, Space};

/// The crate's sequences are this long. Another scramble follows each, and serves the params past its dimensions.
const LENGTH: u64 = 1 << 16;

pub(super) struct Sobol {
    scramble: u32,
    drawn: u64,
}

impl Sobol {
    pub fn new(scramble: u32) -> Sobol {
        Sobol { scramble, drawn: 0 }
    }

    pub fn draw(&mut self, space: &Space) -> Point {
        let sequence = (self.drawn / LENGTH) as u32;
        let index = (self.drawn % LENGTH) as u32;
        self.drawn += 1;
        // The first dimensions are the most even, so none is spent on a param with one value.
        let mut dimension = 0;
        let place = |count: u32| {
            let scramble = self.scramble.wrapping_add(sequence) ^ (dimension / NUM_DIMENSIONS).reverse_bits();
            let share = sample(index, dimension % NUM_DIMENSIONS, scramble);
            dimension += u32::from(count > 1);
            (f64::from(share) * f64::from(count)) as u32
        };
        space.axes.iter().map(|axis| axis.len()).map(place).collect()
    }
}
