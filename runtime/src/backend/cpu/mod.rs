//! SIMD kernels for the series, and native code for the trades.
