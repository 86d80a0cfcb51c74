//! Patterns in the sign of one comparison, over this bar and the one before.

use crate::ir::Comparison;

/// A set of the possible signs of a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Outcomes(u8);

impl Outcomes {
    pub const ABOVE: Outcomes = Outcomes(1);
    pub const BELOW: Outcomes = Outcomes(2);
    pub const TIE: Outcomes = Outcomes(4);
    /// The difference is `na`, as it is before the first bar.
    pub const NA: Outcomes = Outcomes(8);
    pub const ANY: Outcomes = Outcomes(15);

    /// Returns the outcomes of `a - b` on which the comparison of `a` with `b` is true.
    pub(super) fn of(comparison: Comparison) -> Outcomes {
        match comparison {
            Comparison::Greater => Outcomes::ABOVE,
            Comparison::Less => Outcomes::BELOW,
            Comparison::GreaterOrEqual => Outcomes::ABOVE.or(Outcomes::TIE),
            Comparison::LessOrEqual => Outcomes::BELOW.or(Outcomes::TIE),
            Comparison::Equal => Outcomes::TIE,
            Comparison::NotEqual => Outcomes::ABOVE.or(Outcomes::BELOW),
        }
    }

    #[inline]
    pub fn has(self, outcome: Outcomes) -> bool {
        self.0 & outcome.0 != 0
    }

    #[inline]
    pub fn others(self) -> Outcomes {
        Outcomes(self.0 ^ Outcomes::ANY.0)
    }

    /// Converts outcomes of `a - b` to those of `b - a`.
    pub(super) fn mirrored(self) -> Outcomes {
        let is_lopsided = self.has(Outcomes::ABOVE) != self.has(Outcomes::BELOW);
        if is_lopsided { Outcomes(self.0 ^ Outcomes::ABOVE.or(Outcomes::BELOW).0) } else { self }
    }

    fn or(self, other: Outcomes) -> Outcomes {
        Outcomes(self.0 | other.0)
    }

    fn and(self, other: Outcomes) -> Outcomes {
        Outcomes(self.0 & other.0)
    }
}

/// A pattern holds on a bar whose outcome is in `now`, after one whose outcome is in `before`. A cross is one pattern.
///
/// An operation returns `None` where its result is not a single pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub now: Outcomes,
    pub before: Outcomes,
}

impl Pattern {
    pub(super) fn new(now: Outcomes) -> Pattern {
        Pattern { now, before: Outcomes::ANY }
    }

    pub(super) fn and(self, other: Pattern) -> Pattern {
        Pattern { now: self.now.and(other.now), before: self.before.and(other.before) }
    }

    pub(super) fn or(self, other: Pattern) -> Option<Pattern> {
        (self.now == other.now || self.before == other.before)
            .then(|| Pattern { now: self.now.or(other.now), before: self.before.or(other.before) })
    }

    pub(super) fn not(self) -> Option<Pattern> {
        match (self.now, self.before) {
            (now, Outcomes::ANY) => Some(Pattern::new(now.others())),
            (Outcomes::ANY, before) => Some(Pattern { now: Outcomes::ANY, before: before.others() }),
            _ => None,
        }
    }

    /// Delays the pattern by one bar. The result is false on the first bar.
    pub(super) fn delayed(self) -> Option<Pattern> {
        (self.before == Outcomes::ANY && !self.now.has(Outcomes::NA))
            .then_some(Pattern { now: Outcomes::ANY, before: self.now })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EACH: [Outcomes; 4] = [Outcomes::ABOVE, Outcomes::BELOW, Outcomes::TIE, Outcomes::NA];

    #[test]
    fn operations_on_patterns_are_those_on_their_truths() {
        let all = || (0..=255).map(|bits| Pattern { now: Outcomes(bits & 15), before: Outcomes(bits >> 4) });
        for (now, before) in EACH.into_iter().flat_map(|now| EACH.map(|before| (now, before))) {
            let holds = |pattern: Pattern| pattern.now.has(now) && pattern.before.has(before);
            for a in all() {
                assert!(a.not().is_none_or(|not| holds(not) != holds(a)));
                for b in all() {
                    assert_eq!(holds(a.and(b)), holds(a) && holds(b));
                    assert!(a.or(b).is_none_or(|or| holds(or) == (holds(a) || holds(b))));
                }
            }
        }
    }
}
