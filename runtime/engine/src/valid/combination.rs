//! The type that proves validation.

use std::ops::Deref;
use std::sync::Arc;

use stratc_compiler::ir::Program;

/// A value for each of a program's params, under which its windows, lags and costs are all in range.
#[derive(Clone, Debug, PartialEq)]
pub struct Combination {
    values: Box<[f64]>,
    /// The address of the program. An `Arc` would have every thread of a sweep write to one reference count.
    program: usize,
}

impl Combination {
    pub(super) fn validated(program: &Arc<Program>, values: Box<[f64]>) -> Combination {
        Combination { values, program: Arc::as_ptr(program).addr() }
    }

    /// Returns the values, and panics unless it is this very program that they were validated for.
    pub fn values_for(&self, program: &Arc<Program>) -> &[f64] {
        assert_eq!(self.program, Arc::as_ptr(program).addr(), "a combination was validated for another program");
        &self.values
    }
}

impl Deref for Combination {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values
    }
}
