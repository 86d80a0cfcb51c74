//! Types. That of a `let` whose past is read before its definition is inferred from both.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Number,
    Condition,
    Timeframe,
    /// Of `na`, and of a value that had an error. It fits anywhere.
    Any,
    Inferred(usize),
}

impl Type {
    pub fn describe(self) -> &'static str {
        match self {
            Type::Number | Type::Any | Type::Inferred(_) => "a number",
            Type::Condition => "a condition",
            Type::Timeframe => "a timeframe",
        }
    }
}

/// What each [`Type::Inferred`] has turned out to be.
#[derive(Default)]
pub(super) struct Inference(Vec<Option<Type>>);

impl Inference {
    pub fn fresh(&mut self) -> Type {
        self.0.push(None);
        Type::Inferred(self.0.len() - 1)
    }

    pub fn resolve(&self, mut ty: Type) -> Type {
        while let Type::Inferred(index) = ty
            && let Some(known) = self.0[index]
        {
            ty = known;
        }
        ty
    }

    /// The type that both are, if they can be the same.
    pub fn unify(&mut self, a: Type, b: Type) -> Option<Type> {
        match (self.resolve(a), self.resolve(b)) {
            (a, b) if a == b => Some(a),
            (Type::Any, other) | (other, Type::Any) => Some(other),
            // The newer points to the older, which keeps chains short.
            (Type::Inferred(a), Type::Inferred(b)) => Some(*self.0[a.max(b)].insert(Type::Inferred(a.min(b)))),
            (Type::Inferred(_), Type::Timeframe) | (Type::Timeframe, Type::Inferred(_)) => None,
            (Type::Inferred(index), known) | (known, Type::Inferred(index)) => Some(*self.0[index].insert(known)),
            _ => None,
        }
    }
}
