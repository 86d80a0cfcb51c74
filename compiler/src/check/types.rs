//! Types, and their inference by unification. A `let` whose past is read before its definition starts as a type
//! variable.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Number,
    Condition,
    Timeframe,
    /// The type of `na`, and of a value that had an error. It unifies with any type.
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

/// A union-find forest over the type variables, [`Type::Inferred`].
#[derive(Default)]
pub(super) struct Inference {
    known: Vec<Option<Type>>,
    /// The size of each variable's set. Union by size keeps the chains short.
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

    /// Returns the type that both are, if they can be the same.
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
