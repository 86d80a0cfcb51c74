//! What a scan does on one bar, as vector expressions over rows of memory.

use super::graph::{Scan, conditions};
use super::layout::{Layout, Place};
use super::ranges::polynomials;
use super::translate::{Facts, State, Translator};
use crate::expr::{Expr, ExprId, Exprs, Pool};

/// A scan has three bodies, which share one layout and so can take turns.
pub struct Bodies {
    pub layout: Layout,
    /// There is one for each [`Tier`].
    pub tiers: [Body; 3],
    pub assumed: Vec<usize>,
    pub bounded: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    /// It is right for any values.
    General,
    /// It speculates that no input is `na`, and that nothing comes near to overflowing. It is right if the inputs and
    /// the `assumed` rows start within [`super::MAX_SIZE`], the `bounded` rows are within it or `na`, and the row
    /// [`Layout::LARGEST`] ends within it.
    Fast,
    /// It is the fast one, but also needs [`Scan::is_plain_within`].
    Plain,
}

/// An expression is a plain operation on vectors, and a truth value is all ones or all zeros. `Expr::Var` reads one of
/// the `places`.
pub struct Body {
    pub exprs: Exprs,
    pub places: Vec<Place>,
    /// They are made all at once.
    pub updates: Vec<(Place, ExprId)>,
}

impl Bodies {
    /// `is_common` says of each input whether all the lanes read the same series.
    pub fn new(scan: &Scan, is_common: &[bool]) -> Bodies {
        let (mut layout, is_condition) = (Layout::new(scan, is_common), conditions(&scan.nodes));
        let mut states = Vec::<State>::new();
        let (is_polynomial, nothing) = (polynomials(&scan.nodes), vec![false; scan.nodes.len()]);
        let build = |states: &mut Vec<State>, tier| {
            let (pool, is_plain) = (Pool::default(), if tier == Tier::Plain { &is_polynomial } else { &nothing });
            let facts = Facts { is_condition: &is_condition, is_plain, speculates: tier != Tier::General };
            let (places, updates) = Translator::run(&pool, scan, facts, &layout, states);
            Body { exprs: pool.finish(), places, updates }
        };
        let general = build(&mut states, Tier::General);

        // Each state is taken never to be `na`, until its next value shows that it may be.
        states.iter_mut().for_each(|state| state.may_be_na = false);
        let doubted = |states: &[State]| states.iter().filter(|state| state.may_be_na).count();
        let fast = loop {
            let before = doubted(&states);
            let fast = build(&mut states, Tier::Fast);
            if doubted(&states) == before {
                break fast;
            }
        };
        let tiers = [general, fast, build(&mut states, Tier::Plain)];
        let mut assumed = Vec::from_iter(Layout::FIRST_SLOT..Layout::FIRST_SLOT + scan.slots);
        let mut bounded = Vec::new();
        for state in &states {
            let row = layout.add_rows(state.initial());
            if state.may_be_na { &mut bounded } else { &mut assumed }.push(row);
        }
        Bodies { layout, tiers, assumed, bounded }
    }
}

impl Body {
    pub fn place(&self, id: ExprId) -> Option<Place> {
        if let Expr::Var(var) = self.exprs[id] { Some(self.places[var.0]) } else { None }
    }

    /// The expressions that the updates need, operands first, each with whether it is the same in every lane.
    pub fn schedule(&self) -> Vec<(ExprId, bool)> {
        let mut schedule: Vec<(ExprId, bool)> = Vec::new();
        for id in self.exprs.under(self.updates.iter().map(|&(_, value)| value)) {
            let is_uniform = |x: ExprId| schedule[schedule.partition_point(|&(earlier, _)| earlier < x)].1;
            let is_own = matches!(self.place(id), Some(Place::Row(_) | Place::Stream(_)));
            let is_uniform = !is_own && self.exprs[id].operands().all(is_uniform);
            schedule.push((id, is_uniform));
        }
        schedule
    }
}
