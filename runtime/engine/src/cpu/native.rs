//! Compiles a blueprint, and is the boundary with its code.
#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::sync::OnceLock;

use cranelift_codegen::Context;
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::Function;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};
use stratc_compiler::arithmetic;
use stratc_compiler::emit::abi::{
    AccountState, CHUNK, Chunk, Helpers, Mask, RecurrenceFn, TABLE_LEVELS, TABLE_STRIDE, Touch, TradeFn,
};
use stratc_compiler::emit::lanes::abi::{Group, LaneFn, LaneSet, Traffic};
use stratc_compiler::emit::{LoopOptions, search_trampoline};
use stratc_compiler::ir::{Binary, Side, Unary};
use stratc_compiler::plan::Blueprint;
use stratc_compiler::settle::Variant;
use stratc_data::error::{Error, Result};

use super::kernels::window::Window;
use super::smoother::Smoother;
use crate::{Reason, Trade, TradeExit};

/// A blueprint and its machine code.
pub(super) struct Compiled {
    pub blueprint: Blueprint,
    /// The address for [`Chunk::search`], if the loop searches.
    pub search: Option<usize>,
    trade: TradeFn,
    recurrences: Vec<RecurrenceFn>,
    /// Compiled when it is first wanted, since a small sweep would not repay it.
    lanes: OnceLock<Option<(LaneFn, CodeMemory)>>,
    _memory: CodeMemory,
}

/// An account, with the slots and inputs of its trade loop.
pub(super) struct Seat<'a> {
    pub account: &'a mut AccountState,
    pub slots: &'a mut [u64],
    pub inputs: &'a [*const u8],
}

impl Seat<'_> {
    /// # Safety
    /// That input is a mask.
    pub unsafe fn mask(&self, input: usize) -> &Mask {
        // SAFETY: as above.
        unsafe { &*self.inputs[input].cast() }
    }
}

struct CodeMemory(ManuallyDrop<JITModule>);

impl CodeMemory {
    fn new() -> Result<CodeMemory> {
        let mut flags = settings::builder();
        let verify = if cfg!(debug_assertions) { "true" } else { "false" };
        for (name, value) in [
            ("opt_level", "speed"),
            ("enable_verifier", verify),
            ("unwind_info", "false"),
            // A large strategy's frame is over a page, and must not step over the stack's guard page.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).map_err(failure)?;
        }
        let isa = cranelift_native::builder().map_err(failure)?.finish(settings::Flags::new(flags)).map_err(failure)?;
        let builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        Ok(CodeMemory(ManuallyDrop::new(JITModule::new(builder))))
    }
}

// SAFETY: the module is not touched between compiling and dropping, so sharing it shares nothing.
unsafe impl Sync for CodeMemory {}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        // SAFETY: the functions are reached only through the `Compiled` that owns this, so none is running.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

fn failure(error: impl std::fmt::Debug) -> Error {
    Error::Failure(format!("cannot compile native code: {error:?}\nhint: `--backend interp` needs none"))
}

fn define(module: &mut JITModule, function: &Function) -> Result<FuncId> {
    let id = module.declare_anonymous_function(&function.signature).map_err(failure)?;
    module.define_function(id, &mut Context::for_function(function.clone())).map_err(failure)?;
    Ok(id)
}

/// Compiles a lane loop as it is written, with no optimiser. `None` if this machine lacks a vector instruction that
/// it needs; the trade loop then does the work.
fn compile_lanes(function: &Function) -> Option<(LaneFn, CodeMemory)> {
    if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return None;
    }
    let mut memory = CodeMemory::new().ok()?;
    debug_assert_eq!(cranelift_codegen::verify_function(function, memory.0.isa()), Ok(()));
    let dominators = DominatorTree::with_function(function, &ControlFlowGraph::with_function(function));
    let (mut registers, mut control) = Default::default();
    let compiled = memory.0.isa().compile_function(function, &dominators, &mut registers, false, &mut control).ok()?;
    let code = compiled.apply_params(&function.params).buffer;
    // What is left to link is a library's stand-in for an instruction.
    if !code.relocs().is_empty() {
        return None;
    }
    let id = memory.0.declare_anonymous_function(&function.signature).ok()?;
    memory.0.define_function_bytes(id, code.alignment.into(), code.data(), &[]).ok()?;
    memory.0.finalize_definitions().ok()?;
    // SAFETY: the emitter gives its function this signature, in the platform's C convention.
    Some((unsafe { std::mem::transmute::<*const u8, LaneFn>(memory.0.get_finalized_function(id)) }, memory))
}

impl Compiled {
    pub fn new(variant: Variant, options: LoopOptions) -> Result<Compiled> {
        let mut memory = CodeMemory::new()?;
        let target = memory.0.target_config();
        let blueprint = Blueprint::new(variant, options, target);

        let trade = define(&mut memory.0, &blueprint.trade_loop.function)?;
        let cycles = blueprint.cycles.iter().map(|(_, code)| define(&mut memory.0, &code.function));
        let cycles = cycles.collect::<Result<Vec<_>>>()?;
        let search =
            blueprint.trade_loop.tables.price.then(|| define(&mut memory.0, &search_trampoline(target))).transpose()?;
        memory.0.finalize_definitions().map_err(failure)?;

        let address = |id| memory.0.get_finalized_function(id);
        // SAFETY: the emitters give their functions these signatures, in the platform's C convention.
        let (trade, recurrences) = unsafe {
            let recurrences = cycles.into_iter().map(|id| std::mem::transmute::<*const u8, RecurrenceFn>(address(id)));
            (std::mem::transmute::<*const u8, TradeFn>(address(trade)), recurrences.collect())
        };
        let search = search.map(|id| address(id).expose_provenance());
        Ok(Compiled { blueprint, search, trade, recurrences, lanes: OnceLock::new(), _memory: memory })
    }

    /// # Safety
    /// The seat's slots and inputs, and the tables of `chunk`, are those that this blueprint's trade loop asks for, and
    /// cover the chunk. `bars` is within the chunk and not empty. The account's `trade_list` is the address of a
    /// `Vec<Trade>` that nothing else is using.
    pub unsafe fn trade(&self, seat: &mut Seat, chunk: &Chunk, bars: Range<usize>) {
        let (slots, inputs) = (seat.slots.as_mut_ptr(), seat.inputs.as_ptr());
        // SAFETY: the loop reads and writes only what the caller has vouched for.
        unsafe { (self.trade)(seat.account, slots, chunk, inputs, bars.start as u64, bars.end as u64) }
    }

    pub fn has_lanes(&self) -> bool {
        self.lane_code().is_some()
    }

    fn lane_code(&self) -> Option<LaneFn> {
        let compiled = self.lanes.get_or_init(|| compile_lanes(&self.blueprint.lane_loop.as_ref()?.function));
        compiled.as_ref().map(|&(function, _)| function)
    }

    /// # Safety
    /// As for [`Compiled::trade`], for each seat, of which there is one for each lane at most. `masks` are those
    /// that the lane loop asks for.
    pub unsafe fn trade_in_lanes(
        &self,
        seats: &mut [Seat],
        masks: &[[LaneSet; CHUNK]],
        chunk: &Chunk,
        bars: Range<usize>,
    ) -> Traffic {
        let function = self.lane_code().expect("the caller has asked whether there are lanes");
        let mut spare = AccountState::new(1.0, None);
        spare.resume = AccountState::RUINED;
        let mut group = Group {
            rows: MaybeUninit::uninit(),
            accounts: [&raw mut spare; _],
            slots: [std::ptr::null_mut(); _],
            inputs: [seats[0].inputs.as_ptr(); _],
            masks: masks.as_ptr(),
            trade: self.trade,
            chunk,
            to: bars.end as u64,
            traffic: Traffic::default(),
        };
        for (lane, seat) in seats.iter_mut().enumerate() {
            (group.accounts[lane], group.slots[lane], group.inputs[lane]) =
                (&raw mut *seat.account, seat.slots.as_mut_ptr(), seat.inputs.as_ptr());
        }
        let borrowed = group.slots[0];
        group.slots[seats.len()..].fill(borrowed);
        // SAFETY: the loop reads and writes only its rows, and what the trade loop may.
        unsafe { function(&raw mut group, bars.start as u64) };
        group.traffic
    }

    /// # Safety
    /// `slots` and `operands` are those that this cycle's code asks for. Each series has room for `count` values,
    /// which is not 0, and each written one has the recurrence's history before them.
    pub unsafe fn recur(&self, cycle: usize, slots: &[u64], operands: &[*mut u8], count: usize) {
        // SAFETY: as above.
        unsafe { (self.recurrences[cycle])(slots.as_ptr(), operands.as_ptr(), &HELPERS, count as u64) }
    }
}

pub(super) static HELPERS: Helpers = Helpers { log, exp, pow, price_difference, window, smooth, search, record_trade };

extern "C" fn log(x: f64) -> f64 {
    arithmetic::unary(Unary::Log, x)
}

extern "C" fn exp(x: f64) -> f64 {
    arithmetic::unary(Unary::Exp, x)
}

extern "C" fn pow(a: f64, b: f64) -> f64 {
    arithmetic::binary(Binary::Pow, a, b)
}

extern "C" fn price_difference(a: f64, b: f64) -> f64 {
    arithmetic::price_difference(a, b)
}

unsafe extern "C" fn window(window: *const u8, newest: *const f64) -> f64 {
    // SAFETY: `recur` was given a `Window` here, and a history at least as long before each value.
    unsafe {
        let window = &*window.cast::<Window>();
        window.value(std::slice::from_raw_parts(newest.sub(window.length - 1), window.length))
    }
}

unsafe extern "C" fn smooth(smoother: *mut u8, x: f64) -> f64 {
    // SAFETY: `recur` was given a `Smoother` here, which nothing else is using.
    unsafe { (*smoother.cast::<Smoother>()).next(x) }
}

unsafe extern "C" fn search(chunk: *const Chunk, touch: *mut Touch) {
    // SAFETY: the loop passes the chunk that `trade` was given, which has a price table, and one of its touches.
    unsafe {
        let table = &(*chunk).price_table;
        let ranks = std::slice::from_raw_parts(table.starting[0], TABLE_LEVELS * TABLE_STRIDE);
        let sorted = table.sorted.map(|prices| std::slice::from_raw_parts(prices, TABLE_STRIDE));
        (*(*chunk).misses).touches += 1;
        (*touch).answer.end = super::touch::search(ranks, sorted, &*touch) as u64;
    }
}

unsafe extern "C" fn record_trade(
    list: usize,
    entry_bar: u64,
    exit_bar: u64,
    reason: u64,
    units: f64,
    entry_price: f64,
    price: f64,
    pnl: f64,
) {
    let exit = TradeExit { bar: exit_bar as usize, price, pnl, reason: Reason::ALL[reason as usize] };
    let trade = Trade { exit: Some(exit), ..open_trade(entry_bar, units, entry_price) };
    // SAFETY: the caller of `trade` has vouched for the list.
    unsafe { (*std::ptr::with_exposed_provenance_mut::<Vec<Trade>>(list)).push(trade) }
}

pub(super) fn open_trade(entry_bar: u64, units: f64, entry_price: f64) -> Trade {
    let side = if units > 0.0 { Side::Long } else { Side::Short };
    Trade { side, entry_bar: entry_bar as usize, entry_price, quantity: units.abs(), exit: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_frames_probe_the_stack_without_a_library_call() {
        let memory = CodeMemory::new().unwrap();
        let flags = memory.0.isa().flags();
        assert!(flags.enable_probestack() && flags.probestack_strategy() == settings::ProbestackStrategy::Inline);
    }
}
