//! Keeps the binary's allocators from using up a limit on address space, which clusters often set with `ulimit -v`.
//!
//! Both reserve far more than they use: mimalloc a GiB at a time, and glibc 64 MiB for each thread. With no limit that
//! is free, and nothing here changes it.
#![allow(unsafe_code)]

use std::ffi::c_long;

use mimalloc::sys::{mi_option_arena_max_object_size, mi_option_arena_reserve};

const ARENA_KIB: c_long = 64 << 10;
/// Anything larger is mapped by itself, and so is unmapped when it is freed.
const MAX_OBJECT_KIB: c_long = 16 << 10;

/// Rust allocates before `main`, which would reserve the first GiB.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = reserve_little_under_a_limit;

extern "C" fn reserve_little_under_a_limit() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes only `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    if limit.rlim_cur != libc::RLIM_INFINITY {
        mimalloc::option_set(mi_option_arena_reserve, ARENA_KIB);
        mimalloc::option_set(mi_option_arena_max_object_size, MAX_OBJECT_KIB);
        // SAFETY: no other thread has started yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}
