//! Register allocation for straight-line code, by Belady's rule: the value that is needed latest gives way.

use std::cmp::Reverse;

use super::assembler::{Address, Assembler, Opcode, Operand, SCRATCH};
use super::select::{Selection, Step, Value};
use crate::codegen::abi::Vector;

pub(super) const REGISTERS: usize = 16;

pub(super) struct Allocator<'a> {
    pub code: &'a mut Assembler,
    /// The number of vectors of scratch memory in use.
    pub scratch: usize,
    is_uniform: &'a [bool],
    homes: Vec<Option<Address>>,
    held: [Option<Value>; REGISTERS],
    /// The registers from this one on are pinned.
    free: usize,
    /// For each value, the steps that are yet to read it, the next one last.
    uses: Vec<Vec<usize>>,
    /// The number of registers that the current list of steps has needed.
    used: usize,
}

impl<'a> Allocator<'a> {
    pub fn new(code: &'a mut Assembler, selection: &'a Selection) -> Allocator<'a> {
        let (homes, is_uniform) = (selection.homes.clone(), &selection.is_uniform);
        let uses = vec![Vec::new(); homes.len()];
        Allocator { code, scratch: 0, is_uniform, homes, held: [None; REGISTERS], free: REGISTERS, uses, used: 0 }
    }

    /// Gives up to `count` values registers of their own, and lists the rows among them, which must be stored in the end.
    ///
    /// With no inner loop, a state comes first, since each bar would wait for its trip through memory. Then come the
    /// uniform values that are read most.
    pub fn pin(&mut self, selection: &Selection, count: usize) -> Vec<(Address, u8)> {
        let (steps, mut worth) = (&selection.for_each_vector, vec![0; self.homes.len()]);
        let is_written = |home| steps.iter().any(|step| matches!(*step, Step::Store(row, _) if Some(row) == home));
        for &value in steps.iter().flat_map(Step::sources) {
            worth[value] += 1;
        }
        for (value, worth) in worth.iter_mut().enumerate().filter(|&(value, _)| !self.is_uniform[value]) {
            // A row that is read once only collects results, and nothing waits for it.
            let is_state = selection.is_whole && *worth > 1 && is_written(self.homes[value]);
            *worth = if is_state { steps.len() } else { 0 };
        }
        let mut values: Vec<Value> = (0..worth.len()).filter(|&value| worth[value] > 0).collect();
        values.sort_by_key(|&value| Reverse(worth[value]));
        let mut rows = Vec::new();
        for value in values.into_iter().take(count) {
            self.free -= 1;
            self.held[self.free] = Some(value);
            let Some(home) = self.homes[value] else { continue };
            self.code.load(self.free as u8, home);
            rows.extend((!self.is_uniform[value]).then_some((home, self.free as u8)));
        }
        rows
    }

    /// Emits the steps, and gives the number of registers that they needed.
    pub fn run(&mut self, steps: &[Step]) -> usize {
        self.used = 0;
        for (index, step) in steps.iter().enumerate().rev() {
            step.sources().iter().for_each(|&value| self.uses[value].push(index));
        }
        for step in steps {
            match *step {
                Step::Broadcast(value, common) => {
                    let target = self.assign(value);
                    self.code.broadcast(target, common);
                }
                Step::Compute(value, opcode, ref sources) => self.compute(value, opcode, sources),
                Step::Store(address, value) => self.store(address, value),
                Step::Keep(value) => {
                    let register = self.in_register(value);
                    if usize::from(register) < self.free {
                        self.spill(value, register);
                    }
                    self.release(&[value]);
                }
            }
        }
        self.used
    }

    fn compute(&mut self, value: Value, opcode: Opcode, sources: &[Value]) {
        // Only the second operand, or the only one, can be in memory.
        let (first, second) = match *sources {
            [only] => (None, only),
            [a, b] if opcode.commutes() && self.register(a).is_none() => (Some(b), a),
            [a, b, ..] => (Some(a), b),
            [] => unreachable!("an instruction has an operand"),
        };
        let first = first.map_or(0, |first| self.in_register(first));
        let condition = sources.get(2).map(|&condition| self.in_register(condition));
        let second = match self.register(second) {
            None if self.uses[second].len() == 1 || self.is_uniform[second] => Operand::Memory(self.home(second)),
            _ => Operand::Register(self.in_register(second)),
        };
        self.release(sources);
        let target = self.assign(value);
        match condition {
            Some(condition) => self.code.blend(target, first, second, condition),
            None => self.code.vector(opcode, target, first, second),
        }
    }

    fn store(&mut self, address: Address, value: Value) {
        let source = self.in_register(value);
        let old = self.homes.iter().position(|&home| home == Some(address));
        let pinned = old.and_then(|old| self.register(old)).filter(|&register| usize::from(register) >= self.free);
        // What was there is kept, if it is still to be read.
        if let Some(old) = old {
            pinned.into_iter().for_each(|register| self.held[usize::from(register)] = None);
            match pinned {
                _ if self.uses[old].is_empty() => {}
                Some(register) => {
                    let copy = self.assign(old);
                    self.code.copy(copy, register);
                }
                None => _ = self.in_register(old),
            }
            self.homes[old] = None;
        }
        match pinned {
            Some(register) => self.code.copy(register, source),
            None => self.code.store(address, source),
        }
        self.release(&[value]);
    }

    fn home(&self, value: Value) -> Address {
        self.homes[value].expect("a value that is in no register is in memory")
    }

    fn register(&self, value: Value) -> Option<u8> {
        self.held.iter().position(|&held| held == Some(value)).map(|register| register as u8)
    }

    fn in_register(&mut self, value: Value) -> u8 {
        self.register(value).unwrap_or_else(|| {
            let register = self.assign(value);
            self.code.load(register, self.home(value));
            register
        })
    }

    /// The current step's own operands are needed soonest, so they never give way to one another.
    fn assign(&mut self, value: Value) -> u8 {
        if let Some(pinned) = self.register(value) {
            return pinned;
        }
        let next_use = |register: &usize| self.held[*register].map_or(usize::MAX, |held| self.next_use(held));
        let register = (0..self.free).rev().max_by_key(next_use).expect("some registers are not pinned");
        if let Some(evicted) = self.held[register].replace(value) {
            self.spill(evicted, register as u8);
        }
        self.used = self.used.max(register + 1);
        register as u8
    }

    fn next_use(&self, value: Value) -> usize {
        *self.uses[value].last().expect("a value is released after its last use")
    }

    fn spill(&mut self, value: Value, register: u8) {
        if self.homes[value].is_none() {
            let address = Address { base: SCRATCH, offset: self.scratch * size_of::<Vector>() };
            self.scratch += 1;
            self.code.store(address, register);
            self.homes[value] = Some(address);
        }
    }

    fn release(&mut self, sources: &[Value]) {
        for &value in sources {
            self.uses[value].pop();
            if self.uses[value].is_empty() {
                self.held[..self.free].iter_mut().for_each(|held| _ = held.take_if(|held| *held == value));
            }
        }
    }
}
