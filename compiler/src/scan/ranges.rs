//! Interval arithmetic on the part of a scan that has no memory. A price plus a few ranges is nowhere near 0, so that sum
//! needs no tie rule.

use super::graph::{Node, Scan};
use super::layout::MAX_SIZE;
use crate::arithmetic::TIE_BAND;
use crate::ir::{Binary, Unary};

/// The least and the greatest value.
pub type Interval = [f64; 2];

/// Marks the nodes that are made of constants, slots and inputs by sums and products alone.
pub(super) fn polynomials(nodes: &[Node]) -> Vec<bool> {
    let mut marks =
        Vec::from_iter(nodes.iter().map(|it| matches!(it, Node::Constant(_) | Node::Slot(_) | Node::Input(_))));
    for (index, &node) in nodes.iter().enumerate() {
        if let Node::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, a, b) = node {
            marks[index] = marks[a] && marks[b];
        } else if let Node::Unary(Unary::Negate, x) = node {
            marks[index] = marks[x];
        }
    }
    marks
}

impl Scan {
    /// Whether, for slots and inputs in these intervals, no polynomial ties in a sum or is larger than [`MAX_SIZE`].
    pub fn is_plain_within(&self, slots: &[Interval], inputs: &[Interval]) -> bool {
        let leaf = |node: &Node| match *node {
            Node::Constant(bits) => Some([f64::from_bits(bits); 2]),
            Node::Slot(slot) => Some(slots[slot]),
            Node::Input(input) => Some(inputs[input]),
            _ => None,
        };
        let (mut intervals, size) =
            (Vec::from_iter(self.nodes.iter().map(leaf)), |[low, high]: Interval| high.max(-low));
        for (index, &node) in self.nodes.iter().enumerate() {
            // Rounding keeps the order, so the ends give the ends.
            let result = match node {
                Node::Unary(Unary::Negate, x) if let Some([low, high]) = intervals[x] => [-high, -low],
                Node::Binary(Binary::Multiply, a, b) if let (Some(a), Some(b)) = (intervals[a], intervals[b]) => {
                    let products = [a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]];
                    [f64::min, f64::max].map(|pick| products.into_iter().fold(products[0], pick))
                }
                Node::Binary(op @ (Binary::Add | Binary::Subtract), a, b)
                    if let (Some(a), Some(b)) = (intervals[a], intervals[b]) =>
                {
                    let sum = if op == Binary::Add { [a[0] + b[0], a[1] + b[1]] } else { [a[0] - b[1], a[1] - b[0]] };
                    if sum[0].max(-sum[1]) <= TIE_BAND * size(a).max(size(b)) {
                        return false;
                    }
                    sum
                }
                _ => continue,
            };
            if !result.iter().all(|end| end.abs() <= MAX_SIZE) {
                return false;
            }
            intervals[index] = Some(result);
        }
        true
    }
}
