//! Works a [`Test`] out on one bar, as a set of lanes.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Emitter;
use super::cost::Cost;
use super::frame::Bar;
use super::pass::Pass;
use super::screen::{Probe, Test};
use super::wires::Wire;
use crate::emit::code::intern;

/// The lanes that passed each probe or wire that has been tried on this bar.
pub(super) type Answers = Vec<(Test, Value)>;

/// Those that are made whenever the test is.
pub(super) fn probes_of(test: &Test) -> Vec<Probe> {
    let mut probes = Vec::new();
    test.for_each_eager(&mut |test| {
        if let Test::Probe(probe) = *test {
            intern(&mut probes, probe);
        }
    });
    probes
}

/// Likewise.
pub(super) fn wires_of(test: &Test) -> Vec<Wire> {
    let mut wires = Vec::new();
    test.for_each_eager(&mut |test| {
        if let Test::Wire(wire) = *test {
            intern(&mut wires, wire);
        }
    });
    wires
}

fn answer(answers: &Answers, test: &Test) -> Option<Value> {
    answers.iter().find(|(known, _)| known == test).map(|&(_, lanes)| lanes)
}

impl Emitter<'_, '_> {
    pub(super) fn union(&mut self, sets: Vec<Value>) -> Value {
        sets.into_iter().reduce(|a, b| self.code.ins().bor(a, b)).unwrap_or_else(|| self.code.int(0))
    }

    /// The lanes that may pass a test, given that none of its wires has tripped; `None` if none can.
    pub(super) fn suspects(&mut self, bar: Bar, test: &Test, answers: &Answers) -> Option<Value> {
        match test {
            Test::Wire(_) => None,
            Test::Any(parts) => {
                let each: Vec<_> = parts.iter().filter_map(|part| self.suspects(bar, part, answers)).collect();
                (!each.is_empty()).then(|| self.union(each))
            }
            Test::All(parts) => {
                let each = Test::split(parts).0.iter().rev().map(|part| self.suspects(bar, part, answers));
                let each: Vec<_> = each.collect::<Option<_>>()?;
                each.into_iter().reduce(|a, b| self.code.ins().band(a, b))
            }
            Test::In(_) | Test::NotIn(_) | Test::Mask(_) | Test::Probe(_) => {
                Some(self.passing(bar, test, None, answers))
            }
        }
    }

    /// The lanes that pass a test, `among` these or all.
    pub(super) fn passing(&mut self, bar: Bar, test: &Test, among: Option<Value>, answers: &Answers) -> Value {
        let lanes = match *test {
            Test::In(set) => self.frame.set(self.code, set),
            Test::NotIn(set) => {
                let lanes = self.frame.set(self.code, set);
                self.code.ins().bnot(lanes)
            }
            Test::Mask(ref input) => self.frame.mask(self.code, bar, input.clone()),
            Test::Wire(wire) => answer(answers, test).unwrap_or_else(|| self.tripped(bar, wire)),
            Test::Probe(_) => answer(answers, test).expect("probes are made before the test that holds them"),
            Test::Any(ref parts) => {
                let each = parts.iter().map(|part| self.passing(bar, part, among, answers)).collect();
                return self.union(each);
            }
            Test::All(ref parts) => {
                let (first, rest) = Test::split(parts);
                let lanes = first.iter().fold(among, |among, part| Some(self.passing(bar, part, among, answers)));
                let lanes = lanes.expect("no part of a screen passes every lane");
                return if rest.is_empty() {
                    lanes
                } else {
                    self.detour(bar, Test::All(rest.to_vec()), lanes, answers)
                };
            }
        };
        among.map_or(lanes, |among| self.code.ins().band(among, lanes))
    }

    /// Makes a test only if there is a lane to make it for.
    fn detour(&mut self, bar: Bar, test: Test, among: Value, answers: &Answers) -> Value {
        let (detour, (join, [lanes])) = (self.code.block(), self.code.block_with([I64]));
        self.code.ins().brif(among, detour, &[], join, &[among.into()]);
        self.code.at(detour);
        let (mut probes, mut answers) = (probes_of(&test), answers.clone());
        probes.retain(|&probe| answer(&answers, &Test::Probe(probe)).is_none());
        let (found, operations) = Pass::new(self, bar).probe(&probes);
        answers.extend(probes.into_iter().map(Test::Probe).zip(found));
        self.count_detour(Cost::of_pass(operations));
        let passing = self.passing(bar, &test, Some(among), &answers);
        self.code.jump(join, &[passing]);
        self.code.at(join);
        lanes
    }
}
