//! Builds a shape's naga IR on the shared kernels, validates it, and writes it as WGSL.

use std::sync::LazyLock;

use naga::{Block, Expression, Function, Handle, Literal, Module, Span, Statement};

use super::formula::{Formula, Node};

/// The number of invocations in a workgroup. It must match the shader's.
pub const WORKGROUP: usize = 64;

static KERNELS: LazyLock<Module> =
    LazyLock::new(|| naga::front::wgsl::parse_str(include_str!("kernels.wgsl")).expect("the kernels are valid WGSL"));

/// A formula without its numbers. One shader serves all the formulas of a shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape(Vec<Operation>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Operation {
    Convolve,
    /// A kernel that reads tables.
    Window(&'static str),
    Sum(Vec<usize>),
    /// A kernel that reads other nodes.
    Pointwise(&'static str, Vec<usize>),
}

impl Formula {
    pub fn shape(&self) -> Shape {
        let operation = |node: &Node| match *node {
            Node::Convolve(..) => Operation::Convolve,
            Node::Highest(_) => Operation::Window("highest"),
            Node::Lowest(_) => Operation::Window("lowest"),
            Node::Deviation(_) => Operation::Window("deviation"),
            Node::Sum(ref sum) => Operation::Sum(sum.terms.iter().map(|&(node, _)| node).collect()),
            Node::Absolute(x) => Operation::Pointwise("absolute", vec![x]),
            Node::SquareRoot(x) => Operation::Pointwise("square_root", vec![x]),
            Node::Product(a, b) => Operation::Pointwise("product", vec![a, b]),
            Node::Quotient(a, b) => Operation::Pointwise("quotient", vec![a, b]),
        };
        Shape(self.nodes.iter().map(operation).collect())
    }
}

impl Shape {
    /// Writes the shape's shader. `names` are for the nodes, in order; naga makes them legal and distinct.
    pub fn wgsl(&self, names: &[String]) -> String {
        let mut module = KERNELS.clone();
        let handle = kernel("difference");
        let mut builder = Builder::new(&module.functions[handle]);
        let bar = builder.add(Expression::FunctionArgument(0));
        let mut cursors = 0;
        let mut values = Vec::new();
        for (index, operation) in self.0.iter().enumerate() {
            let value = match operation {
                Operation::Convolve => {
                    let arguments = vec![builder.index(index), bar, builder.index(cursors)];
                    cursors += 1;
                    builder.call("convolve", arguments)
                }
                Operation::Window(kernel) => {
                    let node = builder.index(index);
                    builder.call(kernel, vec![node, bar])
                }
                Operation::Sum(terms) => {
                    let node = builder.index(index);
                    let constant = builder.call("constant_of", vec![node]);
                    terms.iter().enumerate().fold(constant, |sum, (term, &x)| {
                        let term = builder.index(term);
                        builder.call("plus", vec![sum, values[x], node, term])
                    })
                }
                Operation::Pointwise(kernel, operands) => {
                    builder.call(kernel, operands.iter().map(|&x| values[x]).collect())
                }
            };
            values.push(builder.named(value, names.get(index).map_or("node", String::as_str)));
        }
        builder.0.body.push(Statement::Return { value: values.last().copied() }, Span::UNDEFINED);
        module.functions[handle] = builder.0;

        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        let mut validator =
            naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty());
        let info = validator.validate(&module).expect("a shape makes a valid module");
        naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty())
            .expect("a valid module can be written")
    }
}

fn kernel(name: &str) -> Handle<Function> {
    KERNELS.functions.fetch_if(|function| function.name.as_deref() == Some(name)).expect("the kernels have it")
}

struct Builder(Function);

impl Builder {
    /// Starts an empty function with the signature of `like`.
    fn new(like: &Function) -> Builder {
        let name = like.name.clone();
        let arguments = like.arguments.clone();
        let result = like.result.clone();
        Builder(Function { name, arguments, result, body: Block::new(), ..Function::default() })
    }

    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        self.0.expressions.append(expression, Span::UNDEFINED)
    }

    fn index(&mut self, index: usize) -> Handle<Expression> {
        self.add(Expression::Literal(Literal::U32(index as u32)))
    }

    fn call(&mut self, name: &str, arguments: Vec<Handle<Expression>>) -> Handle<Expression> {
        let function = kernel(name);
        let result = self.add(Expression::CallResult(function));
        self.0.body.push(Statement::Call { function, arguments, result: Some(result) }, Span::UNDEFINED);
        result
    }

    /// naga writes no name for a call's result, so the name goes to a copy.
    fn named(&mut self, base: Handle<Expression>, name: &str) -> Handle<Expression> {
        let first = self.0.expressions.len();
        let ty = self.0.result.as_ref().expect("`difference` has a result").ty;
        let components = [0, 1].map(|index| self.add(Expression::AccessIndex { base, index })).to_vec();
        let copy = self.add(Expression::Compose { ty, components });
        self.0.body.push(Statement::Emit(self.0.expressions.range_from(first)), Span::UNDEFINED);
        self.0.named_expressions.insert(copy, name.to_string());
        copy
    }
}
