//! The trade loop: a state machine with its own code for flat, long and short.
//!
//! From each stance it skips the bars on which nothing can happen (`skip`, `hold`), then takes one bar in full: the
//! stops (`stops`), then the close and the rules (`close`), then any fill (`fills`).

mod close;
mod equity;
mod extremes;
mod fills;
mod frame;
mod hold;
mod outlook;
mod skip;
mod stops;
mod touch;

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, Function, InstBuilder};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::Switch;

use self::frame::Frame;
pub use self::touch::search_trampoline;
use super::abi::AccountState;
use super::code::{self, Code};
use super::slots::Slots;
use crate::analysis::Gate;
use crate::ir::{Fill, NodeId, Side};
use crate::settle::Variant;
use crate::tally::Needs;

/// A position's side, or `None` for flat.
type Stance = Option<Side>;

/// An [`super::abi::TradeFn`], and what it must be given.
#[derive(Debug)]
pub struct TradeLoop {
    pub function: Function,
    pub slots: Slots,
    pub inputs: Vec<Input>,
    pub tables: Tables,
    /// A bit for each value of `AccountState::resume` at which an order waits for the next open.
    pub waiting_orders: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopOptions {
    pub needs: Needs,
    /// Whether any period closes out.
    pub closes_out: bool,
}

/// A series that the loop reads, for the bars of the chunk. `lagged` asks for the previous close's values.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Numbers {
        node: NodeId,
        lagged: bool,
    },
    /// A mask of the bars on which the condition is known to be `wanted`.
    Truth {
        node: NodeId,
        wanted: bool,
        lagged: bool,
    },
    /// A mask, with its occupied words marked, of the bars that must be taken in full.
    Gate(Gate),
    /// A mask of the last bars of days.
    DayEnds,
}

/// The summaries in [`super::abi::Chunk`] that the loop reads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tables {
    pub days: bool,
    pub close_bounds: bool,
    pub close: bool,
    pub price: bool,
}

/// The places in the loop. Each starts from the current bar.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    /// Looks for the next bar that matters.
    Skip(Stance),
    /// Takes the bar in full, after any fill at its open.
    Bar(Stance),
    Close(Stance),
    /// The close of a bar on which the gate's rule fires, and no stop is touched.
    Signal(Stance),
    /// The bar is done but for recording its equity.
    Record(Stance),
    /// The rules want to go from one stance to another.
    Order(Stance, Stance),
    Fill(Stance, Stance),
    Enter(Side),
}

struct Emitter<'a, 'b> {
    code: &'a mut Code<'b>,
    frame: Frame<'a>,
    variant: &'a Variant,
    options: LoopOptions,
    tables: Tables,
    /// The places that have been jumped to. Their code is emitted in this order.
    places: Vec<(Place, Block)>,
    /// Where the next call can go on; `AccountState::resume` is an index into this.
    resumes: Vec<Place>,
    /// Saves the account and returns. Its argument is the new `AccountState::resume`.
    suspend: Block,
}

impl TradeLoop {
    pub fn emit(variant: &Variant, options: LoopOptions, target: TargetFrontendConfig) -> TradeLoop {
        let (function, (slots, inputs, tables, waiting_orders)) = code::function(target, |code, arguments| {
            let frame = Frame::new(code, variant, options.needs, arguments);
            let (suspend, _) = code.block_with([I64]);
            let (tables, places, resumes) = (Tables::default(), Vec::new(), vec![Place::Skip(None)]);
            let mut emitter = Emitter { code, frame, variant, options, tables, places, resumes, suspend };
            emitter.emit();
            let orders = emitter.resumes.iter().enumerate().filter(|(_, place)| matches!(place, Place::Fill(..)));
            (emitter.frame.slots, emitter.frame.inputs, emitter.tables, orders.map(|(index, _)| 1 << index).sum())
        });
        TradeLoop { function, slots, inputs, tables, waiting_orders }
    }
}

impl Emitter<'_, '_> {
    fn emit(&mut self) {
        self.start_days();
        let dispatch = self.code.block();
        self.code.jump(dispatch, &[]);

        self.block_of(Place::Skip(None));
        let mut emitted = 0;
        while let Some(&(place, block)) = self.places.get(emitted) {
            self.code.at(block);
            match place {
                Place::Skip(stance) => self.skip(stance),
                Place::Bar(None) => self.go(Place::Close(None)),
                Place::Bar(Some(side)) => self.test_stops(side),
                Place::Close(stance) => self.close(stance, None),
                Place::Signal(stance) => self.close(stance, self.gate_rule(stance)),
                Place::Record(stance) => {
                    self.finish_bar(stance);
                    self.go(Place::Skip(stance));
                }
                Place::Order(from, to) => self.order(from, to),
                Place::Fill(from, to) => self.fill(from, to),
                Place::Enter(side) => self.enter(side),
            }
            emitted += 1;
        }

        self.code.at(self.suspend);
        let resume = self.code.builder.block_params(self.suspend)[0];
        self.frame.set(self.code, offset_of!(AccountState, resume), resume);
        self.mark_remaining_days();
        self.frame.save(self.code);
        self.code.ins().return_(&[]);

        self.code.at(dispatch);
        let mut switch = Switch::new();
        for (index, place) in self.resumes.clone().into_iter().enumerate() {
            switch.set_entry(index as u128, self.block_of(place));
        }
        let (resume, ruined) = (self.frame.get(self.code, I64, offset_of!(AccountState, resume)), self.code.block());
        switch.emit(&mut self.code.builder, resume, ruined);
        self.code.at(ruined);
        self.code.ins().return_(&[]);
    }

    fn block_of(&mut self, place: Place) -> Block {
        if let Some(&(_, block)) = self.places.iter().find(|(known, _)| *known == place) {
            return block;
        }
        let block = self.code.block();
        self.places.push((place, block));
        block
    }

    fn go(&mut self, place: Place) {
        let block = self.block_of(place);
        self.code.jump(block, &[]);
    }

    /// Goes to `place` if there are bars left. Otherwise it returns, and the next call starts at `resume`.
    fn go_or_suspend(&mut self, place: Place, resume: Place) {
        let (block, index) = (self.block_of(place), code::intern(&mut self.resumes, resume));
        let (bar, index) = (self.frame.bar(self.code), self.code.int(index));
        let more = self.code.int_below(bar, self.frame.end);
        self.code.ins().brif(more, block, &[], self.suspend, &[index.into()]);
    }

    fn finish_bar(&mut self, stance: Stance) {
        if self.options.needs.drawdown && !self.is_recorded_by_hold(stance) {
            let equity = self.frame.equity_at_close(self.code, stance);
            self.record_equity(equity);
        }
        self.frame.advance(self.code);
    }

    fn order(&mut self, from: Stance, to: Stance) {
        let fill = Place::Fill(from, to);
        match self.variant.program.rules.fill {
            Fill::Close => self.go(fill),
            Fill::NextOpen => {
                self.finish_bar(from);
                self.go_or_suspend(fill, fill);
            }
        }
    }

    fn add_to(&mut self, field: usize, amount: cranelift_codegen::ir::Value) {
        let ty = self.code.builder.func.dfg.value_type(amount);
        let total = self.frame.get(self.code, ty, field);
        let total = if ty == F64 { self.code.ins().fadd(total, amount) } else { self.code.ins().iadd(total, amount) };
        self.frame.set(self.code, field, total);
    }
}
