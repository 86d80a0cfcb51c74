//! The series that go on from where the last chunk left them: smoothings and recurrences.

use rustc_hash::FxHashMap;
use stratc_compiler::arithmetic::{NA, finite_or_na};
use stratc_compiler::plan::{RecurrenceOperand, Series, SeriesId, SmoothOutput};

use super::Planned;
use super::kernels::window::Window;
use super::store::Store;

/// The state of an `Op::Smooth`.
pub(super) struct Smoother {
    length: u32,
    rate: f64,
    /// Inputs so far, up to `length`.
    seen: u32,
    /// Their sum, and from then on the smoothed value. It is never finite again once it has overflowed.
    state: f64,
}

impl Smoother {
    fn new(length: u32, rate: f64) -> Smoother {
        Smoother { length, rate, seen: 0, state: 0.0 }
    }

    #[inline(always)]
    pub fn next(&mut self, x: f64) -> f64 {
        if x.is_nan() {
            return NA;
        }
        if self.seen == self.length {
            self.state += self.rate * (x - self.state);
        } else {
            (self.seen, self.state) = (self.seen + 1, self.state + x);
            if self.seen < self.length {
                return NA;
            }
            self.state /= f64::from(self.length);
        }
        finite_or_na(self.state)
    }

    /// The state if `missing` more inputs would complete the first mean.
    fn state_when(&self, missing: u32) -> f64 {
        if self.seen + missing == self.length { finite_or_na(self.state) } else { NA }
    }

    /// By value, so that the state stays in registers.
    fn run(mut self, output: SmoothOutput, inputs: &[f64], out: &mut [f64]) -> Smoother {
        let pairs = out.iter_mut().zip(inputs);
        match output {
            SmoothOutput::Value => pairs.for_each(|(out, &x)| *out = self.next(x)),
            SmoothOutput::StateBefore | SmoothOutput::SeedBefore => pairs.for_each(|(out, &x)| {
                *out = self.state_when((output == SmoothOutput::SeedBefore).into());
                self.next(x);
            }),
        }
        self
    }
}

/// What compiled code hands back to a helper.
enum Object {
    Window(Window),
    Smoother(Smoother),
}

pub(super) struct States<'a> {
    planned: &'a Planned,
    smoothers: FxHashMap<SeriesId, Smoother>,
    /// For each recurrence, in the order of its operands.
    objects: Vec<Vec<Object>>,
}

impl<'a> States<'a> {
    pub fn new(planned: &'a Planned) -> States<'a> {
        let object = |operand: &RecurrenceOperand| match *operand {
            RecurrenceOperand::Read(_) | RecurrenceOperand::Write => None,
            RecurrenceOperand::Window { kernel, length } => Some(Object::Window(Window::new(kernel, length))),
            RecurrenceOperand::Smoother { length, rate } => Some(Object::Smoother(Smoother::new(length, rate.get()))),
        };
        let recurrences = planned.plan.graph.recurrences().iter();
        let objects = recurrences.map(|recurrence| recurrence.operands.iter().filter_map(object).collect()).collect();
        States { planned, smoothers: FxHashMap::default(), objects }
    }

    pub fn smooth(&mut self, store: &mut Store, id: SeriesId) {
        let Series::Smooth { x, length, rate, output } = store.plan.graph.get(id) else { return };
        let new = store.span(store.plan.graph.domain(id), 0);
        let (mut values, kept) = make_room(store, id, 0, new.len());
        let smoother = self.smoothers.remove(&id).unwrap_or_else(|| Smoother::new(length, rate.get()));
        self.smoothers.insert(id, smoother.run(output, store.get(x, new), &mut values[kept..]));
        store.put(id, values);
    }

    #[allow(unsafe_code)]
    pub fn recur(&mut self, store: &mut Store, number: u32) {
        let graph = &self.planned.plan.graph;
        let (recurrence, members) = (&graph.recurrences()[number as usize], graph.members(number));
        let new = store.span(recurrence.domain, 0);
        let mut written: Vec<_> =
            members.iter().map(|&id| make_room(store, id, recurrence.history, new.len())).collect();

        let (mut outputs, mut objects) = (written.iter_mut(), self.objects[number as usize].iter_mut());
        let address = |operand: &RecurrenceOperand| match *operand {
            RecurrenceOperand::Read(x) => Some(store.get(x, new.clone()).as_ptr().cast_mut().cast()),
            RecurrenceOperand::Write => {
                outputs.next().map(|(values, kept)| values.as_mut_ptr().wrapping_add(*kept).cast())
            }
            RecurrenceOperand::Window { .. } | RecurrenceOperand::Smoother { .. } => {
                objects.next().map(|object| match object {
                    Object::Window(window) => std::ptr::from_mut(window).cast(),
                    Object::Smoother(smoother) => std::ptr::from_mut(smoother).cast(),
                })
            }
        };
        let operands: Option<Vec<*mut u8>> = recurrence.operands.iter().map(address).collect();
        let (operands, (blueprint, cycle)) =
            (operands.expect("each operand has its buffer or object"), recurrence.code);
        if !new.is_empty() {
            // SAFETY: the plan resolved these slots and operands for this cycle, and `make_room` kept its history.
            unsafe { self.planned.code[blueprint].recur(cycle, &recurrence.slots, &operands, new.len()) }
        }
        for (&id, (values, _)) in members.iter().zip(written) {
            store.put(id, values);
        }
    }
}

/// Takes a series' buffer, keeps as much of its past as is read, and adds room for `count` values after that.
fn make_room(store: &mut Store, id: SeriesId, history: u32, count: usize) -> (Vec<f64>, usize) {
    let kept = store.plan.reach[id.index()].min(store.market.bars().len() as u32).max(history) as usize;
    let mut values = store.take(id).unwrap_or_else(|| vec![NA; kept]);
    let past = values.len() - kept..;
    values.copy_within(past, 0);
    values.resize(kept + count, NA);
    (values, kept)
}
