//! Demand analysis: decides which series may be approximate, and how far back each is read.

use super::graph::Graph;
use super::series::{Kernel, Series, SeriesId};
use crate::ir::{Binary, Unary};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    pub is_read: bool,
    needs_bits: bool,
    /// The series has a fast form, and only signs depend on it.
    pub is_approximate: bool,
    /// How many values before a chunk's first are read.
    pub reach: u32,
}

/// Up to this length a deviation costs no more with the interpreter's formula, which also decides ties at once.
const MAX_SHORT_DEVIATION: u32 = 8;

pub(super) fn demands(
    graph: &Graph,
    compared: impl Iterator<Item = SeriesId>,
    read_by_loops: impl Iterator<Item = SeriesId>,
) -> Vec<Demand> {
    let mut demands = vec![Demand::default(); graph.ids().len()];
    for id in compared {
        demands[id.index()].is_read = true;
    }
    for id in read_by_loops {
        demands[id.index()] = Demand { is_read: true, needs_bits: true, ..Demand::default() };
    }
    for id in graph.ids().rev() {
        let series = graph.get(id);
        let own = demands[id.index()];
        if !own.is_read {
            continue;
        }
        let needs_bits = !is_comparison(series) && (own.needs_bits || !bounds_its_error(series));
        let reach = if graph.is_stateful(id) { 0 } else { own.reach };
        graph.for_each_operand(id, |operand, further| {
            let demand = &mut demands[operand.index()];
            demand.is_read = true;
            demand.needs_bits |= needs_bits;
            demand.reach = demand.reach.max(reach.saturating_add(further));
        });
    }
    for id in graph.ids() {
        let series = graph.get(id);
        let own = demands[id.index()];
        if own.is_read && !own.needs_bits && bounds_its_error(series) {
            let mut is_approximate =
                matches!(series, Series::Window { kernel, .. } if kernel.is_linear() || kernel == Kernel::Deviation);
            graph.for_each_operand(id, |operand, _| is_approximate |= demands[operand.index()].is_approximate);
            demands[id.index()].is_approximate = is_approximate;
        }
    }
    demands
}

fn is_comparison(series: Series) -> bool {
    matches!(series, Series::Binary(Binary::Compare(_), ..))
}

/// Whether a bound on its operands' errors gives one on its own.
fn bounds_its_error(series: Series) -> bool {
    use Binary::{Add, Divide, Fallback, Max, Min, Multiply, Subtract};
    match series {
        Series::Unary(op, _) => matches!(op, Unary::Negate | Unary::Abs),
        Series::Binary(op, ..) => matches!(op, Add | Subtract | Multiply | Divide | Min | Max | Fallback),
        Series::Window { kernel, length, .. } => {
            kernel != Kernel::MeanDeviation && (kernel != Kernel::Deviation || length > MAX_SHORT_DEVIATION)
        }
        Series::PlainSum(..) | Series::Select { .. } | Series::Lag { .. } | Series::Spread { .. } => true,
        Series::Constant(..)
        | Series::Column(..)
        | Series::Smooth { .. }
        | Series::Member { .. }
        | Series::FormingWindow { .. } => false,
    }
}
