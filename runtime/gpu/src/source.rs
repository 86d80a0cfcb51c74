//! Feeds the trade loops with the device's signs. It is double-buffered: the device works one segment ahead.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;
use stratc_compiler::codegen::wgsl::{Records, Shape};
use stratc_compiler::plan::Graph;
use stratc_data::error::Result;
use stratc_engine::cpu::kernels::words::first_bits;
use stratc_engine::cpu::{SignSource, Signs};
use stratc_engine::{Effort, Tile};

use crate::Gpu;
use crate::device::{Arrived, MAX_ROWS, Pending, Pipeline, RUN_BYTES};
use crate::layout::Layout;
use crate::pair::Pair;
use crate::upload::{FormulaTables, Upload};

pub(crate) struct DeviceSigns<'a> {
    /// The time of compiling and of transfers, which the executor counts as series.
    pub effort: Effort,
    gpu: &'a Gpu,
    tile: &'a Tile<'a>,
    graph: &'a Graph,
    layout: Layout,
    pairs: Vec<Pair>,
    /// Each shape's shader, and its pairs.
    groups: Vec<(Pipeline, Vec<usize>)>,
    current: Option<Batch<Arrived>>,
    ahead: Option<Batch<Pending>>,
}

/// The dispatches of every pair over one segment.
struct Batch<T> {
    upload: Arc<Upload>,
    dispatches: Vec<T>,
    /// Each pair's dispatch, and its row there. One with none has no bound in this segment.
    locations: Vec<Option<(usize, usize)>>,
}

impl<'a> DeviceSigns<'a> {
    pub fn new(
        gpu: &'a Gpu,
        tile: &'a Tile,
        graph: &'a Graph,
        layout: Layout,
        pairs: Vec<Pair>,
    ) -> Result<DeviceSigns<'a>> {
        let started = Instant::now();
        let mut shapes = FxHashMap::<Shape, Vec<usize>>::default();
        for (index, pair) in pairs.iter().enumerate() {
            shapes.entry(pair.formula.shape()).or_default().push(index);
        }
        let groups = shapes.into_iter().map(|(shape, members)| Ok((gpu.device.pipeline(&shape)?, members)));
        let groups = groups.collect::<Result<_>>()?;
        let effort = Effort { compile_seconds: started.elapsed().as_secs_f64(), ..Effort::default() };
        Ok(DeviceSigns { effort, gpu, tile, graph, layout, pairs, groups, current: None, ahead: None })
    }

    fn submit(&mut self, start: usize) -> Result<Batch<Pending>> {
        let started = Instant::now();
        let device = &*self.gpu.device;
        let upload = self.gpu.uploads.get(device, self.tile.market, &self.layout, start)?;
        let limits = device.limits;
        let runs = upload.extent.runs;
        let max_rows = (limits.bytes / (runs * RUN_BYTES)).clamp(1, MAX_ROWS);
        let mut dispatches = Vec::new();
        let mut locations = vec![None; self.pairs.len()];
        for (pipeline, members) in &self.groups {
            let mut rest = members.iter();
            while rest.len() > 0 {
                let mut records = Records::new(upload.extent, rest.len().min(max_rows));
                let mut iterations = 0;
                // No one record takes half a buffer.
                while records.count < max_rows
                    && iterations < limits.iterations.max(1)
                    && (records.count == 0 || 8 * records.words.len() < limits.bytes)
                    && let Some(&index) = rest.next()
                {
                    let pair = &self.pairs[index];
                    locations[index] = records
                        .add(&pair.formula, &FormulaTables(&upload, &pair.bases))
                        .map(|row| (dispatches.len(), row));
                    iterations += runs * pair.formula.iterations();
                }
                if records.count > 0 {
                    dispatches.push(device.dispatch(pipeline, &records, &upload.buffers, runs)?);
                }
            }
        }
        self.effort.transfer_seconds += started.elapsed().as_secs_f64();
        Ok(Batch { upload, dispatches, locations })
    }

    fn next_segment(&mut self) -> Result<Batch<Arrived>> {
        let Batch { upload, dispatches, locations } = self.ahead.take().map_or_else(|| self.submit(0), Ok)?;
        if self.tile.periods.iter().any(|period| period.bars.end > upload.bars.end) {
            self.ahead = Some(self.submit(upload.bars.end)?);
        }
        let arrived = dispatches.into_iter().map(|pending| self.gpu.device.receive(pending, self.tile.interrupted));
        Ok(Batch { upload, dispatches: arrived.collect::<Result<_>>()?, locations })
    }
}

impl SignSource for DeviceSigns<'_> {
    fn signs(&mut self, pair: usize, bars: Range<usize>, out: &mut Signs) -> Result<()> {
        self.current.take_if(|batch| batch.upload.bars.end <= bars.start);
        let Batch { upload, dispatches, locations } = match self.current {
            Some(ref batch) => batch,
            None => {
                let batch = self.next_segment()?;
                &*self.current.insert(batch)
            }
        };
        let first = (bars.start - upload.bars.start) / 64;
        let words = bars.len().div_ceil(64);
        match locations[pair] {
            Some((dispatch, row)) => {
                let runs = &dispatches[dispatch][row * upload.extent.runs + first..][..words];
                decode(runs, out).ok_or_else(|| self.gpu.device.fail("it silently dropped some of its work"))?;
            }
            None => {
                [&mut out.above, &mut out.below, &mut out.tie].into_iter().for_each(|mask| mask.fill(0));
                out.doubt.fill(u64::MAX);
            }
        }
        let kept = first_bits(bars.len() - 64 * (words - 1));
        [&mut out.above, &mut out.below, &mut out.doubt].into_iter().for_each(|mask| mask[words - 1] &= kept);
        self.pairs[pair].clear_gaps(upload, bars.clone(), out);
        self.pairs[pair].resolve_flat_bars(self.graph, upload, bars, out);
        Ok(())
    }
}

/// Unpacks the device's masks, or returns `None` if some bar has no answer. The buffer starts as zeros, and only an
/// invocation that ran whole writes to it.
fn decode(runs: &[[u64; 2]], out: &mut Signs) -> Option<()> {
    let mut answered = u64::MAX;
    for (word, &[may_be_above, may_be_below]) in runs.iter().enumerate() {
        answered &= may_be_above | may_be_below;
        (out.above[word], out.below[word]) = (!may_be_below, !may_be_above);
        (out.tie[word], out.doubt[word]) = (0, may_be_above & may_be_below);
    }
    (answered == u64::MAX).then_some(())
}
