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
pub(super) struct Inference {
    known: Vec<Option<Type>>,
    /// How many types lead to each. The smaller group joins the larger, which keeps chains short.
    sizes: Vec<usize>,
}

impl Inference {
    pub fn fresh(&mut self) -> Type {
        self.known.push(None);
        self.sizes.push(1);
        Type::Inferred(self.known.len() - 1)
    }

    pub fn resolve(&self, mut ty: Type) -> Type {
        while let Type::Inferred(index) = ty
            && let Some(known) = self.known[index]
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
            (Type::Inferred(a), Type::Inferred(b)) => {
                let (smaller, larger) = if self.sizes[a] < self.sizes[b] { (a, b) } else { (b, a) };
                self.sizes[larger] += self.sizes[smaller];
                Some(*self.known[smaller].insert(Type::Inferred(larger)))
            }
            (Type::Inferred(_), Type::Timeframe) | (Type::Timeframe, Type::Inferred(_)) => None,
            (Type::Inferred(index), known) | (known, Type::Inferred(index)) => Some(*self.known[index].insert(known)),
            _ => None,
        }
    }
}
