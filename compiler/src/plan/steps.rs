//! A plan: the steps that are run, in order, on each chunk of time.

use super::linear::{Envelope, Form};
use super::lower::{Binding, Run};
use super::series::{Graph, SeriesId};
use super::signals::{Signal, SignalId};

#[derive(Debug, Default)]
pub struct Plan {
    pub graph: Graph,
    /// Those that the combinations name, in seconds.
    pub timeframes: Vec<i64>,
    /// For each series, how many values before a chunk's first are read.
    pub reach: Vec<u32>,
    pub is_approximate: Vec<bool>,
    pub signals: Vec<Signal>,
    /// For each signal, the mask that holds it. Masks are used again once their signal has been read.
    pub mask_of: Vec<u32>,
    pub masks: usize,
    pub steps: Vec<Step>,
    pub tests: Vec<Test>,
    pub convolutions: Vec<Convolution>,
    pub integrals: Vec<Integrals>,
    /// Series that are compared with one another so often that they are rounded to one scale of 16-bit integers.
    pub scales: Vec<Vec<SeriesId>>,
    /// The pairs whose signs come from another device.
    pub offloaded: Vec<[SeriesId; 2]>,
    /// One for each combination, in order.
    pub runs: Vec<Run>,
    pub bindings: Vec<Binding>,
    pub slots: Vec<u64>,
}

/// Numbers are indices into the plan's lists.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// A series, by its own formula. It is approximate if its operands are.
    Compute(SeriesId),
    Convolve {
        series: SeriesId,
        convolution: u32,
    },
    /// An approximate deviation, from running sums.
    Deviation(SeriesId),
    /// A comparison that is read as a number.
    Compare {
        series: SeriesId,
        test: u32,
    },
    Recur(u32),
    Integrate(u32),
    /// Rounds a series on one of the plan's scales. The first of a scale's series sets it.
    Quantise {
        series: SeriesId,
        sets_scale: bool,
    },
    /// Writes the masks of a test's rails.
    Sign(u32),
    Combine(SignalId),
    MarkOccupied(SignalId),
    /// Consecutive runs of one blueprint, no more than it takes side by side.
    Trade {
        first: u32,
        count: u32,
    },
    Release(SeriesId),
    ReleaseIntegrals(u32),
}

/// Finds the sign of `sides[0] - sides[1]`.
#[derive(Clone, Debug)]
pub struct Test {
    pub sides: [SeriesId; 2],
    pub method: Method,
    /// In the order of [`super::Rail::ALL`]; one that is not read has none.
    pub rails: [Option<SignalId>; 4],
}

#[derive(Clone, Debug)]
pub enum Method {
    /// From the values of both sides. On a scale, few of them are read, so a side that is a convolution is not kept,
    /// and is evaluated again where it is needed.
    Direct { on_scale: bool, convolutions: [Option<u32>; 2] },
    /// From one convolution, which is their difference. Neither side is stored.
    Fused { convolution: u32, envelopes: Box<[Envelope; 2]> },
    /// By the device, as this entry of [`Plan::offloaded`].
    Offloaded(u32),
}

#[derive(Clone, Debug)]
pub struct Convolution {
    pub form: Form,
    /// For each part, the integrals that its taps read.
    pub integrals: Vec<u32>,
}

/// The running sums of a series, shared by the convolutions that read it.
#[derive(Clone, Debug)]
pub struct Integrals {
    pub base: SeriesId,
    /// The sums start afresh after this many results, since their rounding grows with a power of the length.
    pub segment: usize,
    pub order: usize,
    /// The oldest tap.
    pub lag: u32,
    /// How many results before a chunk's first are wanted.
    pub reach: u32,
}
