//! A scan in vectors of 128 bits, for machines that have no wider ones.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, F64X2, I64};
use cranelift_codegen::ir::{Function, InstBuilder, Value};
use cranelift_codegen::isa::{CallConv, TargetFrontendConfig};
use rustc_hash::FxHashMap;

use super::code::{self, Code};
use super::pairs;
use crate::codegen::abi::{ScanArguments, Stream, Vector};
use crate::expr::ExprId;
use crate::scan::{Body, Layout, Place};

/// A [`crate::codegen::abi::ScanFn`].
pub fn scan(body: &Body, layout: &Layout, mut target: TargetFrontendConfig) -> Function {
    if target.default_call_conv == CallConv::WindowsFastcall && cfg!(target_arch = "x86_64") {
        target.default_call_conv = CallConv::SystemV;
    }
    let schedule = body.schedule();
    code::function(target, |code, [arguments]| {
        let argument = |code: &mut Code, offset| code.load(I64, arguments, offset);
        let ((next_bar, [bar]), zero) = (code.block_with([I64]), code.int(0));
        code.jump(next_bar, &[zero]);

        code.at(next_bar);
        let mut values = FxHashMap::<ExprId, Value>::default();
        for &(id, _) in schedule.iter().filter(|&&(_, is_uniform)| is_uniform) {
            let value = if let Some(Place::Common(common)) = body.place(id) {
                let all = argument(code, offset_of!(ScanArguments, common));
                let series = code.load(I64, all, 8 * common);
                let scalar = code.load_element(F64, series, bar);
                code.ins().splat(F64X2, scalar)
            } else {
                pairs::operation(code, body.exprs[id], |operand| values[&operand])
            };
            values.insert(id, value);
        }
        let [rows, streams] =
            [offset_of!(ScanArguments, rows), offset_of!(ScanArguments, streams)].map(|it| argument(code, it));
        let streams = code.element(streams, bar, size_of::<Vector>());
        let (next_vector, cursors) = code.block_with([I64; 2]);
        code.jump(next_vector, &[rows, streams]);

        code.at(next_vector);
        for half in [0, size_of::<Vector>() / 2] {
            let address = |place| match place {
                Place::Row(row) => (cursors[0], half + row * size_of::<Vector>()),
                Place::Stream(stream) => (cursors[1], half + stream * size_of::<Stream>()),
                Place::Common(_) => unreachable!("what is common is uniform, and is not written"),
            };
            for &(id, _) in schedule.iter().filter(|&&(_, is_uniform)| !is_uniform) {
                let value = match body.place(id).map(address) {
                    Some((base, offset)) => code.load(F64X2, base, offset),
                    None => pairs::operation(code, body.exprs[id], |operand| values[&operand]),
                };
                values.insert(id, value);
            }
            for &(place, value) in &body.updates {
                let (base, offset) = address(place);
                code.store(values[&value], base, offset);
            }
        }
        let rows = code.ins().iadd_imm_u(cursors[0], (layout.rows.len() * size_of::<Vector>()) as i64);
        let streams = code.ins().iadd_imm_u(cursors[1], (layout.streams * size_of::<Stream>()) as i64);
        let end = argument(code, offset_of!(ScanArguments, rows_end));
        let more = code.int_below(rows, end);
        code.leave_if(more, next_vector, &[rows, streams]);
        let (bar, bars) = (code.ins().iadd_imm_u(bar, 1), argument(code, offset_of!(ScanArguments, bars)));
        let more = code.int_below(bar, bars);
        code.leave_if(more, next_bar, &[bar]);
        code.ins().return_(&[]);
    })
}
