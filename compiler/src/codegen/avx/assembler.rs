//! Encodes the few x86-64 instructions that a scan needs. The opcodes are those of Intel's manual, volume 2.

use crate::codegen::abi::Vector;
use crate::scan::WIDTH;

/// A general register, by its number. The System V convention lets a function change all of these.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct General(u8);

pub(super) const ROWS: General = General(0);
pub(super) const BAR: General = General(1);
pub(super) const STREAMS: General = General(2);
pub(super) const SCRATCH: General = General(6);
pub(super) const ARGUMENTS: General = General(7);
pub(super) const CONSTANTS: General = General(8);
pub(super) const COMMON: General = General(9);
const SERIES: General = General(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    pub base: General,
    pub offset: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(u8),
    Memory(Address),
}

/// An instruction on packed doubles, as its opcode map, its opcode, and any immediate byte.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Opcode(u8, u8, Option<u8>);

impl Opcode {
    pub const SQRT: Opcode = Opcode(1, 0x51, None);
    pub const AND: Opcode = Opcode(1, 0x54, None);
    /// It inverts its first operand.
    pub const AND_NOT: Opcode = Opcode(1, 0x55, None);
    pub const OR: Opcode = Opcode(1, 0x56, None);
    pub const XOR: Opcode = Opcode(1, 0x57, None);
    pub const ADD: Opcode = Opcode(1, 0x58, None);
    pub const MULTIPLY: Opcode = Opcode(1, 0x59, None);
    pub const SUBTRACT: Opcode = Opcode(1, 0x5c, None);
    pub const MIN: Opcode = Opcode(1, 0x5d, None);
    pub const DIVIDE: Opcode = Opcode(1, 0x5e, None);
    pub const MAX: Opcode = Opcode(1, 0x5f, None);
    /// The comparisons are all false for NaN.
    pub const EQUAL: Opcode = Opcode(1, 0xc2, Some(0x00));
    pub const ORDERED: Opcode = Opcode(1, 0xc2, Some(0x07));
    pub const NOT_EQUAL: Opcode = Opcode(1, 0xc2, Some(0x0c));
    pub const LESS: Opcode = Opcode(1, 0xc2, Some(0x11));
    pub const LESS_OR_EQUAL: Opcode = Opcode(1, 0xc2, Some(0x12));
    pub const GREATER_OR_EQUAL: Opcode = Opcode(1, 0xc2, Some(0x1d));
    pub const GREATER: Opcode = Opcode(1, 0xc2, Some(0x1e));
    pub const NEAREST: Opcode = Opcode(3, 0x09, Some(8));
    pub const FLOOR: Opcode = Opcode(3, 0x09, Some(9));
    pub const CEIL: Opcode = Opcode(3, 0x09, Some(10));
    /// It gives its second operand where its third is true, and elsewhere its first.
    pub const BLEND: Opcode = Opcode(3, 0x4b, None);
    const LOAD: Opcode = Opcode(1, 0x10, None);
    const STORE: Opcode = Opcode(1, 0x11, None);
    const BROADCAST: Opcode = Opcode(2, 0x19, None);

    pub fn commutes(self) -> bool {
        [Opcode::AND, Opcode::OR, Opcode::XOR, Opcode::ADD, Opcode::MULTIPLY].contains(&self)
    }
}

pub(super) struct Assembler(Vec<u8>);

impl Assembler {
    /// Starts a function with a jump over its constants, each as a vector, and points `base` at them.
    pub fn with_constants(base: General, constants: &[u64]) -> Assembler {
        let (first, length) = (size_of::<Vector>(), size_of::<Vector>() * constants.len());
        let mut code = Assembler(vec![0xe9]);
        code.distance_to(first + length);
        code.0.resize(first, 0xcc);
        code.0.extend(constants.iter().flat_map(|constant| constant.to_le_bytes().repeat(WIDTH)));
        code.0.extend([0x48 | base.0 >> 3 << 2, 0x8d, (base.0 & 7) << 3 | 5]);
        code.distance_to(first);
        code
    }

    /// Returns, with the upper halves of the registers cleared, since they slow down any SSE code that follows.
    pub fn finish(mut self) -> Vec<u8> {
        self.0.extend([0xc5, 0xf8, 0x77, 0xc3]);
        self.0
    }

    pub fn position(&self) -> usize {
        self.0.len()
    }

    /// Ends an instruction with the distance from its end to a position.
    fn distance_to(&mut self, position: usize) {
        self.0.extend((position as i32 - self.0.len() as i32 - 4).to_le_bytes());
    }

    /// The ModR/M byte and any displacement. No base here is one that needs a SIB byte.
    fn operands(&mut self, register: u8, other: Operand) {
        let byte = |mode: u8, other: u8| mode << 6 | (register & 7) << 3 | other & 7;
        match other {
            Operand::Register(other) => self.0.push(byte(3, other)),
            Operand::Memory(Address { base, offset: offset @ ..128 }) => self.0.extend([byte(1, base.0), offset as u8]),
            Operand::Memory(Address { base, offset }) => {
                self.0.push(byte(2, base.0));
                self.0.extend((offset as u32).to_le_bytes());
            }
        }
    }

    /// An instruction on 64 bits.
    fn general(&mut self, opcode: u8, register: u8, other: Operand) {
        self.0.extend([0x48 | register >> 3 << 2 | number(other) >> 3, opcode]);
        self.operands(register, other);
    }

    pub fn load_word(&mut self, target: General, address: Address) {
        self.general(0x8b, target.0, Operand::Memory(address));
    }

    pub fn add_word(&mut self, target: General, address: Address) {
        self.general(0x03, target.0, Operand::Memory(address));
    }

    pub fn clear(&mut self, target: General) {
        self.general(0x33, target.0, Operand::Register(target.0));
    }

    pub fn add(&mut self, target: General, amount: usize) {
        if amount == 0 {
            return;
        }
        self.general(0x81, 0, Operand::Register(target.0));
        self.0.extend((amount as u32).to_le_bytes());
    }

    pub fn multiply(&mut self, target: General, source: General, factor: usize) {
        self.general(0x69, target.0, Operand::Register(source.0));
        self.0.extend((factor as u32).to_le_bytes());
    }

    pub fn jump_if_below(&mut self, register: General, limit: Address, position: usize) {
        self.general(0x3b, register.0, Operand::Memory(limit));
        self.0.extend([0x0f, 0x82]);
        self.distance_to(position);
    }

    /// A three-byte VEX prefix, and the opcode.
    fn prefix(&mut self, Opcode(map, opcode, _): Opcode, target: u8, first: u8, second: u8) {
        let extensions = !(target >> 3 << 7 | second >> 3 << 5) & 0xe0;
        self.0.extend([0xc4, extensions | map, (!first & 15) << 3 | 0b101, opcode]);
    }

    /// An instruction with a single operand has 0 for `first`.
    pub fn vector(&mut self, opcode: Opcode, target: u8, first: u8, second: Operand) {
        self.prefix(opcode, target, first, number(second));
        self.operands(target, second);
        self.0.extend(opcode.2);
    }

    pub fn blend(&mut self, target: u8, first: u8, second: Operand, condition: u8) {
        self.vector(Opcode::BLEND, target, first, second);
        self.0.push(condition << 4);
    }

    pub fn copy(&mut self, target: u8, source: u8) {
        self.vector(Opcode::LOAD, target, 0, Operand::Register(source));
    }

    pub fn load(&mut self, target: u8, address: Address) {
        self.vector(Opcode::LOAD, target, 0, Operand::Memory(address));
    }

    pub fn store(&mut self, address: Address, source: u8) {
        self.vector(Opcode::STORE, source, 0, Operand::Memory(address));
    }

    /// Fills a register with this bar's value of one of the series whose addresses are at [`COMMON`].
    pub fn broadcast(&mut self, target: u8, common: usize) {
        self.load_word(SERIES, Address { base: COMMON, offset: common * size_of::<u64>() });
        self.prefix(Opcode::BROADCAST, target, 0, SERIES.0);
        // The ModR/M and SIB bytes of `[SERIES + 8 * BAR]`.
        self.0.extend([(target & 7) << 3 | 4, 3 << 6 | BAR.0 << 3 | SERIES.0 & 7]);
    }
}

fn number(operand: Operand) -> u8 {
    match operand {
        Operand::Register(number) | Operand::Memory(Address { base: General(number), .. }) => number,
    }
}
