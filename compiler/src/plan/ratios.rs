//! Finds the families of comparisons `x` against `base + k * unit` that differ only in the number `k`.
//!
//! That is any level, band or multiple that is swept. One ratio, `(x - base) / unit`, then serves for every `k`.

use rustc_hash::FxHashMap;

use super::form::is_safe;
use super::graph::Graph;
use super::series::{Series, SeriesId};
use super::tasks::Ratio;
use crate::ir::Binary;

/// With fewer members, a family does not repay its ratio.
const MIN_MEMBERS: usize = 3;

/// One comparison of a family.
#[derive(Clone, Copy, Debug)]
pub(super) struct Threshold {
    pub ratio: u32,
    pub factor: f64,
    /// Whether `x` is the second side of the sign.
    pub is_mirrored: bool,
}

/// `x` against `base + k * unit` as they were `lag` bars ago.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Family {
    x: SeriesId,
    base: Option<SeriesId>,
    unit: Option<SeriesId>,
    lag: u32,
}

/// Gives the ratios, and each pair's place among them. A pair that is `None` is left out.
pub(super) fn find(graph: &mut Graph, pairs: &[Option<[SeriesId; 2]>]) -> (Vec<Ratio>, Vec<Option<Threshold>>) {
    let readings =
        |pair: &Option<[SeriesId; 2]>| pair.map_or([None; 2], |[a, b]| [family(graph, a, b), family(graph, b, a)]);
    let readings = Vec::from_iter(pairs.iter().map(readings));
    let mut sizes = FxHashMap::<Family, usize>::default();
    readings.iter().flatten().flatten().for_each(|(family, _)| *sizes.entry(*family).or_default() += 1);

    let (mut ratios, mut numbers) = (Vec::<Ratio>::new(), FxHashMap::<Family, u32>::default());
    let mut place = |readings: [Option<(Family, f64)>; 2]| {
        let readings = readings.into_iter().zip([false, true]).filter_map(|(it, is_mirrored)| Some((it?, is_mirrored)));
        let ((family, factor), is_mirrored) = readings.max_by_key(|((family, _), _)| sizes[family])?;
        (sizes[&family] >= MIN_MEMBERS).then_some(())?;
        let ratio = *numbers.entry(family).or_insert_with(|| {
            let [base, unit] =
                [family.base, family.unit].map(|it| it.map(|x| graph.add(Series::Lag { x, bars: family.lag })));
            ratios.push(Ratio { x: family.x, base, unit, factors: [factor; 2] });
            ratios.len() as u32 - 1
        });
        let [least, most] = &mut ratios[ratio as usize].factors;
        (*least, *most) = (least.min(factor), most.max(factor));
        Some(Threshold { ratio, factor, is_mirrored })
    };
    let thresholds = readings.into_iter().map(&mut place).collect();
    (ratios, thresholds)
}

/// Reads `level` as `base + k * unit`, and gives the family and `k`.
fn family(graph: &Graph, x: SeriesId, level: SeriesId) -> Option<(Family, f64)> {
    let factor = |id| graph.constant(id).filter(|&value| is_safe(value));
    let multiple = |id| match graph.get(id) {
        Series::Binary(Binary::Multiply, a, b) => factor(a).map(|k| (k, Some(b))).or(factor(b).map(|k| (k, Some(a)))),
        _ => Some((factor(id)?, None)),
    };
    let (level, lag) = if let Series::Lag { x, bars } = graph.get(level) { (x, bars) } else { (level, 0) };
    let (base, (k, unit)) = match graph.get(level) {
        Series::Binary(Binary::Add, a, b) => {
            multiple(b).map(|it| (Some(a), it)).or(multiple(a).map(|it| (Some(b), it)))?
        }
        Series::Binary(Binary::Subtract, a, b) => multiple(b).map(|(k, unit)| (Some(a), (-k, unit)))?,
        _ => (None, multiple(level)?),
    };
    // The lag of a number is `na` at first, which no ratio would show.
    let is_usable = graph.constant(x).is_none() && (lag == 0 || base.or(unit).is_some());
    is_usable.then_some((Family { x, base, unit, lag }, k))
}
