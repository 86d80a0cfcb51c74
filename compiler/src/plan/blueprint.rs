use cranelift_codegen::isa::TargetFrontendConfig;

use crate::analysis::Cycle;
use crate::emit::lanes::LaneLoop;
use crate::emit::lanes::abi::LANES;
use crate::emit::{LoopOptions, RecurrenceCode, TradeLoop};
use crate::settle::Variant;

/// All that the combinations of one [`Variant`] have in common.
#[derive(Debug)]
pub struct Blueprint {
    pub variant: Variant,
    pub trade_loop: TradeLoop,
    pub lane_loop: Option<LaneLoop>,
    pub cycles: Vec<(Cycle, RecurrenceCode)>,
}

impl Blueprint {
    pub fn new(variant: Variant, options: LoopOptions, target: TargetFrontendConfig) -> Blueprint {
        let with_code = |cycle| {
            let code = RecurrenceCode::emit(&variant.program, &cycle, target);
            (cycle, code)
        };
        let cycles = Cycle::all(&variant).into_iter().map(with_code).collect();
        let mut trade_loop = TradeLoop::emit(&variant, options, target);
        let lane_loop = LaneLoop::emit(&variant, &mut trade_loop, options, target);
        Blueprint { variant, trade_loop, lane_loop, cycles }
    }

    /// How many accounts are best traded side by side.
    pub fn lanes(&self) -> usize {
        if self.lane_loop.is_some() { LANES } else { 1 }
    }
}
