//! The points of a program's grid. None is listed until it is asked for.

use std::sync::Arc;

use stratc_compiler::ir::Program;
use stratc_compiler::specialize::Scalars;

/// The product of the params' values in file order, the last varying fastest.
#[derive(Clone)]
pub struct Grid {
    pub(super) program: Arc<Program>,
}

impl Grid {
    pub fn new(program: Arc<Program>) -> Grid {
        Grid { program }
    }

    /// Returns the number of points before `require`, or `u128::MAX` if there are more.
    pub fn points(&self) -> u128 {
        self.program.params.iter().fold(1, |points, param| points.saturating_mul(param.values.len() as u128))
    }

    pub fn point(&self, index: u128) -> Vec<f64> {
        Cursor::at(&self.program, index).values
    }

    /// Yields every point that meets `require`, in order. They are not validated.
    pub fn iter(&self) -> impl Iterator<Item = Vec<f64>> {
        self.iter_from(0)
    }

    pub(super) fn iter_from(&self, point: u64) -> impl Iterator<Item = Vec<f64>> {
        let program = &*self.program;
        let mut scalars = Scalars::default();
        let mut cursor = Cursor::at(program, point.into());
        (point.into()..self.points()).filter_map(move |_: u128| {
            let admitted = program.requirements.is_empty() || {
                scalars.assign(program, &cursor.values);
                scalars.meet_requirements(program)
            };
            let values = admitted.then(|| cursor.values.clone());
            cursor.advance();
            values
        })
    }
}

/// A mixed-radix counter over the grid, with a digit for each param.
pub(super) struct Cursor<'a> {
    program: &'a Program,
    digits: Vec<usize>,
    pub values: Vec<f64>,
}

impl Cursor<'_> {
    pub fn at(program: &Program, mut index: u128) -> Cursor<'_> {
        let mut digits = vec![0; program.params.len()];
        for (digit, param) in digits.iter_mut().zip(&program.params).rev() {
            *digit = (index % param.values.len() as u128) as usize;
            index /= param.values.len() as u128;
        }
        let values = digits.iter().zip(&program.params).map(|(&digit, param)| param.values[digit]).collect();
        Cursor { program, digits, values }
    }

    pub fn advance(&mut self) {
        for (axis, param) in self.program.params.iter().enumerate().rev() {
            let digit = if self.digits[axis] + 1 < param.values.len() { self.digits[axis] + 1 } else { 0 };
            self.digits[axis] = digit;
            self.values[axis] = param.values[digit];
            if digit > 0 {
                break;
            }
        }
    }
}
