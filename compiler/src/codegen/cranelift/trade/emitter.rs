//! The state that the parts of the trade loop share while they are emitted.

use cranelift_codegen::ir::{Block, Value};
use rustc_hash::FxHashMap;

use super::storage::{Arguments, Cell, Storage};
use crate::codegen::cranelift::code::Code;
use crate::codegen::cranelift::scalar::{Leaves, Values};
use crate::compiled::CompiledVariant;
use crate::expr::{Expr, ExprId, Price};
use crate::step::{BlockId, Mode};
use crate::tally::Needs;

pub struct Emitter<'a, 'b> {
    pub code: &'a mut Code<'b>,
    pub storage: Storage<'a>,
    pub compiled: &'a CompiledVariant,
    pub needs: Needs,
    /// The machine's blocks that have been jumped to.
    blocks: FxHashMap<BlockId, Block>,
    /// Those of them that have no code yet, each with the values that reach it.
    pub(super) pending: Vec<(BlockId, Block, Values<'a>)>,
}

/// The account's own leaves, but with another price for the close.
struct AtPrice<'a, 'b>(&'a mut Storage<'b>, Value);

impl Leaves for AtPrice<'_, '_> {
    fn load(&mut self, code: &mut Code, leaf: Expr) -> Value {
        if leaf == Expr::Price(Price::Close) { self.1 } else { self.0.load(code, leaf) }
    }

    fn helpers(&mut self, code: &mut Code) -> Value {
        self.0.helpers(code)
    }
}

impl<'a, 'b> Emitter<'a, 'b> {
    pub fn new(code: &'a mut Code<'b>, compiled: &'a CompiledVariant, arguments: Arguments) -> Self {
        let (storage, needs) = (Storage::new(code, compiled, arguments), compiled.options.needs);
        Emitter { code, storage, compiled, needs, blocks: FxHashMap::default(), pending: Vec::new() }
    }

    pub fn mode(&self) -> &'a Mode {
        self.storage.mode
    }

    /// The code of a block that starts a bar.
    pub fn entry(&mut self, id: BlockId) -> Block {
        self.block_of(id, &Values::new(&self.compiled.exprs))
    }

    pub(super) fn block_of(&mut self, id: BlockId, values: &Values<'a>) -> Block {
        *self.blocks.entry(id).or_insert_with(|| {
            let basic = &self.compiled.machine.blocks[id];
            let block = if basic.is_cold { self.code.cold_block() } else { self.code.block() };
            let dominating = if basic.predecessors == 1 { values.clone() } else { Values::new(&self.compiled.exprs) };
            self.pending.push((id, block, dominating));
            block
        })
    }

    pub fn evaluate(&mut self, id: ExprId) -> Value {
        Values::new(&self.compiled.exprs).get(self.code, &mut self.storage, id)
    }

    /// Goes on if the condition holds, and otherwise to `block`.
    pub fn require(&mut self, condition: ExprId, block: Block) {
        let next = self.code.next_block();
        Values::new(&self.compiled.exprs).branch(self.code, &mut self.storage, condition, [next, block]);
        self.code.at(next);
    }

    /// Goes to `block` if the condition holds, and otherwise on.
    pub fn leave_if(&mut self, condition: ExprId, block: Block) {
        let next = self.code.next_block();
        Values::new(&self.compiled.exprs).branch(self.code, &mut self.storage, condition, [block, next]);
        self.code.at(next);
    }

    /// `equity` is the step's, or a mode's.
    pub(super) fn evaluate_at(&mut self, equity: ExprId, close: Value) -> Value {
        Values::new(&self.compiled.exprs).get(self.code, &mut AtPrice(&mut self.storage, close), equity)
    }

    /// The equity in the current mode, were the close at this price.
    pub fn equity_at(&mut self, close: Value) -> Value {
        self.evaluate_at(self.mode().equity, close)
    }

    /// A field of [`crate::codegen::abi::AccountState`], by its offset.
    pub fn field(&mut self, ty: cranelift_codegen::ir::Type, offset: usize) -> Value {
        self.storage.get(self.code, ty, Cell::Account(offset))
    }

    pub fn set_field(&mut self, offset: usize, value: Value) {
        self.storage.set(self.code, Cell::Account(offset), value);
    }

    pub fn jump_ahead(&mut self, bar: Value, then: Block) {
        self.storage.move_to(self.code, bar);
        self.code.jump(then, &[]);
    }
}
