//! The reference: bar by bar, with no optimiser.
