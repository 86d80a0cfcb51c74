//! Where a scan keeps things.

use super::graph::{Output, Scan};

/// The lanes of a vector.
pub const WIDTH: usize = 4;

/// The fast body holds only while no number is larger than this, so that no sum or product can overflow.
pub const MAX_SIZE: f64 = 1e100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// It lasts from bar to bar.
    Row(usize),
    /// It has a value for each lane and bar: an input that differs among the lanes, or an output of numbers.
    Stream(usize),
    /// It has one value for each bar. After the inputs comes one that has only the bit of the bar within its word.
    Common(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub inputs: Vec<Place>,
    /// For numbers, a stream. For a sign, the first of three rows that collect the bits of the bars that are above,
    /// tied and `na`.
    pub outputs: Vec<Place>,
    pub streams: usize,
    /// The starting value of each row. Those of the slots are the instance's own.
    pub rows: Vec<f64>,
}

impl Layout {
    /// The row in which the fast body keeps the largest size of its results.
    pub const LARGEST: usize = 0;
    pub const FIRST_SLOT: usize = 1;

    pub(super) fn new(scan: &Scan, is_common: &[bool]) -> Layout {
        let mut layout = Layout { rows: vec![0.0; Layout::FIRST_SLOT + scan.slots], ..Layout::default() };
        for (input, &is_common) in is_common.iter().enumerate() {
            let place = if is_common { Place::Common(input) } else { layout.add_stream() };
            layout.inputs.push(place);
        }
        for output in &scan.outputs {
            let is_numbers = matches!(output, Output::Numbers(_));
            let place = if is_numbers { layout.add_stream() } else { Place::Row(layout.add_rows(&[0.0; 3])) };
            layout.outputs.push(place);
        }
        layout
    }

    fn add_stream(&mut self) -> Place {
        self.streams += 1;
        Place::Stream(self.streams - 1)
    }

    pub(super) fn add_rows(&mut self, values: &[f64]) -> usize {
        self.rows.extend(values);
        self.rows.len() - values.len()
    }
}
