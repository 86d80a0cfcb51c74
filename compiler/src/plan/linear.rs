//! Collapses sums, constant multiples, lags and weighted windows into one convolution.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::form::{Envelope, Filter, Form, MAX_ORDER, Part, Sizes, is_safe};
use super::graph::Graph;
use super::series::{Kernel, Pick, Series, SeriesId};
use crate::ir::{Binary, Unary};

/// A series as a linear step on others.
#[derive(Clone, Copy)]
enum Linear {
    Sum { a: SeriesId, sign: f64, b: SeriesId, ties: bool },
    Scale(SeriesId, f64),
    Lag(SeriesId, u32),
    Window(SeriesId, Kernel, u32),
    Spread(SeriesId, i64, Pick),
}

/// Up to this span, a tap for every value may be fewer than the taps on running sums.
const MAX_DENSE_SPAN: u32 = 24;

/// Forms are memoised, but seldom serve any but their neighbours in the grid, and all of them would fill memory.
const MAX_MEMOISED_FORMS: usize = 256;

pub(super) struct Collapser<'a> {
    graph: &'a Graph,
    /// Approximate series that are not computed for their own sake, so that a form may look through them.
    is_open: Vec<bool>,
    forms: FxHashMap<(SeriesId, bool), Rc<Form>>,
    /// The series whose forms cannot be built on. This outlasts `forms`, or each such step of a long sum would be found
    /// again by expanding all the steps before it.
    closed: FxHashSet<(SeriesId, bool)>,
    /// The number of forms built so far.
    pub expansions: usize,
}

impl<'a> Collapser<'a> {
    pub fn new(graph: &'a Graph, is_open: Vec<bool>) -> Collapser<'a> {
        Collapser { graph, is_open, forms: FxHashMap::default(), closed: FxHashSet::default(), expansions: 0 }
    }

    pub fn is_linear(&self, id: SeriesId) -> bool {
        self.linear(id).is_some()
    }

    pub fn looks_through(&self, id: SeriesId) -> bool {
        self.is_open[id.index()] && self.is_linear(id)
    }

    pub fn series(&mut self, id: SeriesId) -> Form {
        self.cheapest(|this, dense| Form::clone(&this.expand(id, dense))).0
    }

    /// Returns the form of `a - b` without the tie rule, and bounds on each side.
    pub fn difference(&mut self, a: SeriesId, b: SeriesId) -> (Form, [Envelope; 2]) {
        let (form, dense) =
            self.cheapest(|this, dense| this.operand(a, dense).plus(-1.0, &this.operand(b, dense), false));
        (form, [a, b].map(|side| self.operand(side, dense).envelope()))
    }

    /// Builds the sparse or the dense form, whichever has fewer taps, and says whether it is the dense one.
    fn cheapest(&mut self, build: impl Fn(&mut Self, bool) -> Form) -> (Form, bool) {
        if self.forms.len() > MAX_MEMOISED_FORMS {
            self.forms.clear();
        }
        let sparse = build(self, false);
        // Dense taps round less, so they are worth a little more.
        let worth_trying =
            (sparse.span() as usize) < sparse.taps() + 2 || sparse.parts.iter().any(|part| part.order() > 2);
        let dense = (sparse.span() <= MAX_DENSE_SPAN && worth_trying).then(|| build(self, true));
        dense.filter(|dense| dense.taps() <= sparse.taps() + 2).map_or((sparse, false), |dense| (dense, true))
    }

    fn linear(&self, id: SeriesId) -> Option<Linear> {
        let factor = |id: SeriesId| self.graph.constant(id).filter(|&value| is_safe(value));
        match self.graph.get(id) {
            Series::Unary(op, x) => (op == Unary::Negate).then_some(Linear::Scale(x, -1.0)),
            Series::Binary(Binary::Add, a, b) => Some(Linear::Sum { a, sign: 1.0, b, ties: true }),
            Series::Binary(Binary::Subtract, a, b) => Some(Linear::Sum { a, sign: -1.0, b, ties: true }),
            Series::PlainSum(a, b) => Some(Linear::Sum { a, sign: 1.0, b, ties: false }),
            Series::Binary(Binary::Multiply, a, b) => {
                factor(a).map(|by| Linear::Scale(b, by)).or(factor(b).map(|by| Linear::Scale(a, by)))
            }
            Series::Binary(Binary::Divide, x, by) => {
                factor(by).filter(|&by| by != 0.0).map(|by| Linear::Scale(x, 1.0 / by))
            }
            Series::Lag { x, bars } => Some(Linear::Lag(x, bars)),
            Series::Window { kernel, x, length } => kernel.is_linear().then_some(Linear::Window(x, kernel, length)),
            Series::Spread { x, timeframe, pick } => Some(Linear::Spread(x, timeframe, pick)),
            Series::Constant(..)
            | Series::Column(..)
            | Series::Binary(..)
            | Series::Select { .. }
            | Series::Smooth { .. }
            | Series::Member { .. }
            | Series::FormingWindow { .. }
            | Series::Covariance { .. }
            | Series::FormingSmooth { .. }
            | Series::FormingCovariance { .. } => None,
        }
    }

    fn operand(&mut self, id: SeriesId, dense: bool) -> Rc<Form> {
        if let Some(constant) = self.graph.constant(id).filter(|&value| is_safe(value)) {
            let constant_sizes = Sizes { total: constant.abs(), ..Sizes::default() };
            return Rc::new(Form { constant, constant_sizes, ..Form::default() });
        }
        // A constant multiple of an exact series would only be computed to be read once more.
        let is_multiple = matches!(self.linear(id), Some(Linear::Scale(..)));
        if (self.looks_through(id) || is_multiple && self.is_plain_multiple(id)) && !self.closed.contains(&(id, dense))
        {
            let form = crate::descend(|| self.expand(id, dense));
            if form.can_grow() && !form.parts.is_empty() {
                return form;
            }
            self.closed.insert((id, dense));
        }
        Rc::new(Form::of_base(id))
    }

    /// Whether it multiplies a series that is not itself linear.
    fn is_plain_multiple(&self, id: SeriesId) -> bool {
        matches!(self.linear(id), Some(Linear::Scale(x, _)) if !self.is_linear(x))
    }

    /// Returns the form of the operand of a lag or a window. Such a step needs at least one part, and every part in its
    /// own domain.
    fn past_operand(&mut self, id: SeriesId, dense: bool, fits: impl Fn(&Part) -> bool) -> Rc<Form> {
        let form = self.operand(id, dense);
        let usable = !form.parts.is_empty() && form.parts.iter().all(|part| part.spread.is_none() && fits(part));
        if usable { form } else { Rc::new(Form::of_base(id)) }
    }

    fn expand(&mut self, id: SeriesId, dense: bool) -> Rc<Form> {
        if let Some(form) = self.forms.get(&(id, dense)) {
            return form.clone();
        }
        self.expansions += 1;
        let form = Rc::new(match self.linear(id).expect("only linear series are expanded") {
            Linear::Sum { a, sign, b, ties } => self.operand(a, dense).plus(sign, &self.operand(b, dense), ties),
            Linear::Scale(x, factor) => self.operand(x, dense).filtered(&Filter::single(factor, 0)),
            Linear::Lag(x, bars) => self.past_operand(x, dense, |_| true).filtered(&Filter::single(1.0, bars)),
            Linear::Window(x, kernel, length) => {
                let filter = Filter::window(kernel, length, dense && length <= MAX_DENSE_SPAN + 1);
                let order = filter.taps.iter().map(|tap| usize::from(tap.order)).max().unwrap_or(0);
                let max_taps = if filter.taps.len() > MAX_DENSE_SPAN as usize + 1 { 1 } else { 32 };
                let fits = |part: &Part| {
                    part.mass[MAX_ORDER + 1 - order..].iter().all(|&mass| mass == 0.0) && part.taps.len() <= max_taps
                };
                self.past_operand(x, dense, fits).filtered(&filter)
            }
            Linear::Spread(x, timeframe, pick) => {
                let mut form = Form::clone(&self.past_operand(x, dense, |_| true));
                form.parts.iter_mut().for_each(|part| part.spread = Some((timeframe, pick)));
                form
            }
        });
        self.forms.insert((id, dense), form.clone());
        form
    }
}
