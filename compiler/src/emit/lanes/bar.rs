//! The loop over the bars.
//!
//! A glance, with as few instructions as can be, shows most bars to be quiet. The others get the whole screen, and
//! the lanes that pass it have their events.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Emitter;
use super::abi::{Group, LaneSet, Traffic};
use super::cost::{Cost, sides_to_count};
use super::frame::{Bar, ROW, Row, Set};
use super::pass::Pass;
use super::screen::Test;
use super::sift::{Answers, probes_of, wires_of};

impl Emitter<'_, '_> {
    pub(super) fn emit(&mut self, screen: &Test, from: Value) -> Cost {
        let [start, closer, finish] = [(); 3].map(|()| self.code.cold_block());
        let [(each_bar, bar), (next_bar, finished)] = [(); 2].map(|()| Bar::block(self.code));
        self.code.jump(start, &[]);

        self.code.at(each_bar);
        let (answers, operations) = self.advance(bar, screen);
        self.count_held();
        self.glance(bar, screen, &answers, closer);
        bar.go_to(self.code, next_bar);

        self.code.at(next_bar);
        self.mark_day(finished);
        let next = self.code.ins().iadd_imm_u(finished.index, 1);
        let to = self.code.load(I64, self.frame.group, offset_of!(Group, to));
        let more = self.code.int_below(next, to);
        self.code.ins().brif(more, each_bar, &[next, finished.after, finished.before].map(Into::into), finish, &[]);

        // The handovers come last, since the rest decides which rows they must keep.
        self.out_of_line(closer, |this| this.look_closer(bar, screen, answers, next_bar));
        self.out_of_line(start, |this| {
            let (group, every_lane) = (this.frame.group, this.code.int(LaneSet::MAX.into()));
            this.start_sets();
            this.for_each_lane(every_lane, |this, lane, _| this.take_over(lane, group));
            this.find_nearest_thresholds();
            let twins = this.code.ins().iadd_imm_u(group, ROW as i64);
            Bar { index: from, before: group, after: twins }.go_to(this.code, each_bar);
        });
        self.out_of_line(finish, |this| {
            let live = this.frame.set(this.code, Set::Live);
            this.for_each_lane(live, |this, lane, _| this.give_back(lane, finished.after));
            this.code.ins().return_(&[]);
        });
        Cost::new(self.facts, operations)
    }

    /// Fills a cold block, and keeps all that it leads to out of the way of a quiet bar.
    pub(super) fn out_of_line(&mut self, block: Block, body: impl FnOnce(&mut Self)) {
        let first = self.code.builder.func.dfg.num_blocks();
        self.code.at(block);
        body(self);
        for number in first..self.code.builder.func.dfg.num_blocks() {
            self.code.builder.set_cold_block(Block::from_u32(number as u32));
        }
    }

    /// Moves on what the lanes carry, and makes the probes of every bar. Also gives the operations that a pair took.
    fn advance(&mut self, bar: Bar, screen: &Test) -> (Answers, usize) {
        let (probes, flat_probes) = (probes_of(screen), probes_of(&screen.while_flat()));
        let (all_flat, join) = (self.code.block(), self.code.block());
        let joined: Vec<Value> = probes.iter().map(|_| self.code.builder.append_block_param(join, I64)).collect();
        let holding = self.facts.sides().map(|side| self.frame.set(self.code, Set::Holding(side))).collect();
        let holding = self.union(holding);
        self.code.require(holding, all_flat);
        let (found, operations) = Pass::new(self, bar).advance(&probes);
        self.code.jump(join, &found);

        // Neighbours in a grid trade alike, so they are often all flat, and then there is less to do.
        self.code.at(all_flat);
        let (found, _) = Pass::new(self, bar).all_flat().advance(&flat_probes);
        let found_for = |probe| flat_probes.iter().position(|known| known == probe).map_or(holding, |at| found[at]);
        self.code.jump(join, &probes.iter().map(found_for).collect::<Vec<_>>());
        self.code.at(join);
        (probes.into_iter().map(Test::Probe).zip(joined).collect(), operations)
    }

    /// Goes on if the bar is plainly quiet in every lane, and otherwise to `closer`.
    fn glance(&mut self, bar: Bar, screen: &Test, answers: &Answers, closer: Block) {
        self.leave_if_any_trips(bar, &[wires_of(screen), self.band_wires()].concat(), closer);
        if let Some(suspects) = self.suspects(bar, screen, answers) {
            let live = self.frame.set(self.code, Set::Live);
            let suspects = self.code.ins().band(suspects, live);
            self.code.leave_if(suspects, closer, &[]);
        }
    }

    /// Screens the bar, handles its events, and goes to `next_bar`.
    fn look_closer(&mut self, bar: Bar, screen: &Test, mut answers: Answers, next_bar: Block) {
        self.count_detour(Cost::OF_A_CLOSER_LOOK);
        answers.extend(wires_of(screen).into_iter().map(|wire| (Test::Wire(wire), self.watch(bar, wire))));
        let flagged = self.passing(bar, screen, None, &answers);
        let (astray, live) = (self.outside_their_band(bar), self.frame.set(self.code, Set::Live));
        let either = self.code.ins().bor(flagged, astray);
        let either = self.code.ins().band(either, live);
        let events = self.code.block();
        self.code.leave_if(either, events, &[]);
        bar.go_to(self.code, next_bar);

        self.code.at(events);
        self.frame.put_aside(self.code, bar);
        self.frame.set_word(self.code, Row::Flagged, flagged);
        self.for_each_lane(either, |this, lane, done| {
            this.record_if_only_astray(lane, done);
            this.take_bar(lane);
        });
        self.find_nearest_thresholds();
        self.frame.take_up(self.code).go_to(self.code, next_bar);
    }

    pub(super) fn count_detour(&mut self, instructions: usize) {
        let instructions = self.code.int(instructions);
        self.frame.count(self.code, offset_of!(Traffic, detours), instructions);
    }

    /// Counts the bars that the trade loop alone would have had to take, where that is not all of them.
    fn count_held(&mut self) {
        for side in sides_to_count(self.facts) {
            let holding = self.frame.set(self.code, Set::Holding(side));
            let count = self.code.ins().popcnt(holding);
            self.frame.count(self.code, offset_of!(Traffic, held), count);
        }
    }
}
