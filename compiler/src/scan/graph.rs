//! A scan as a small program of its own. It names no node of a strategy, so equal scans are one wherever they stand.

use crate::ir::{Binary, Unary};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scan {
    pub(super) nodes: Vec<Node>,
    /// How many numbers an instance is given, and how many series.
    pub slots: usize,
    pub inputs: usize,
    pub outputs: Vec<Output>,
}

/// Operands are indices into [`Scan::nodes`]. The operations mean what those of [`crate::ir::Op`] do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    /// The bits of an `f64`.
    Constant(u64),
    Slot(usize),
    Input(usize),
    Same(usize),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    If {
        condition: usize,
        then: usize,
        otherwise: usize,
    },
    /// `bars` is 1 or more.
    Lag {
        x: usize,
        bars: u32,
    },
    Smooth {
        x: usize,
        length: usize,
        rate: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    Numbers(usize),
    /// The sign of the first less the second, under the tie rule. It is written as bits.
    Sign(usize, usize),
    /// A condition, as the sign 1 where it is true and -1 where it is false.
    Truth(usize),
}

impl Scan {
    /// The number of operations on a bar, which is a rough measure of its cost.
    pub fn operations(&self) -> usize {
        let is_free = |node: &&Node| matches!(node, Node::Constant(_) | Node::Slot(_) | Node::Input(_) | Node::Same(_));
        self.nodes.len() - self.nodes.iter().filter(is_free).count() + self.outputs.len()
    }
}

/// Marks the nodes whose values can only be 1, 0 or `na`.
pub(super) fn conditions(nodes: &[Node]) -> Vec<bool> {
    // A cycle is taken to hold conditions until one of its members proves otherwise.
    let mut marks = vec![true; nodes.len()];
    loop {
        let mut has_changed = false;
        for (index, &node) in nodes.iter().enumerate() {
            let mark = match node {
                Node::Constant(bits) => bits == 0 || f64::from_bits(bits) == 1.0 || f64::from_bits(bits).is_nan(),
                Node::Unary(op, _) => matches!(op, Unary::Not | Unary::IsNa),
                Node::Binary(Binary::Fallback, a, b) | Node::If { then: a, otherwise: b, .. } => marks[a] && marks[b],
                Node::Binary(op, ..) => matches!(op, Binary::Compare(_) | Binary::And | Binary::Or),
                Node::Same(x) | Node::Lag { x, .. } => marks[x],
                Node::Slot(_) | Node::Input(_) | Node::Smooth { .. } => false,
            };
            has_changed |= std::mem::replace(&mut marks[index], mark) != mark;
        }
        if !has_changed {
            return marks;
        }
    }
}
