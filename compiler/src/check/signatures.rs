//! Errors in how a function is used, which quote its signature.

use stratc_grammar::{Diagnostic, Span, quoted};

use super::checker::Checker;
use super::value::{Binding, Callee, Value};

impl Checker<'_> {
    pub fn as_value(&mut self, binding: Binding, span: Span) -> Value {
        match binding {
            Binding::Value(value) => value,
            Binding::Function(_) if !self.is_reportable(self.site(span)) => Value::unknown(span),
            Binding::Function(callee) => {
                let error = Diagnostic::error(self.site(span), "expected a value, found a function");
                let hint = format!("call it: {}", quoted(&self.signature(callee)));
                self.fail_in_call(error.with_hint(hint))
            }
        }
    }

    pub fn wrong_count(&mut self, callee: Callee, (wanted, or_more): (usize, bool), given: usize, span: Span) -> Value {
        if !self.is_reportable(span) {
            return Value::unknown(span);
        }
        let signature = self.signature(callee);
        let name = quoted(signature.split('(').next().unwrap_or_default());
        let least = if or_more { "at least " } else { "" };
        let plural = if wanted == 1 { "" } else { "s" };
        let verb = if given == 1 { "was" } else { "were" };
        let message = format!("{name} takes {least}{wanted} argument{plural}, but {given} {verb} given");
        self.fail(Diagnostic::error(span, message).with_hint(format!("it is called as {}", quoted(&signature))))
    }

    fn signature(&self, callee: Callee) -> String {
        let function = match callee {
            Callee::Primitive(primitive) => return primitive.signature.to_string(),
            Callee::Prelude(function) => return function.signature().to_string(),
            Callee::User(index) => self.functions[index].syntax,
            Callee::Choice(index) => return self.signature(self.choices[index].callees[0]),
        };
        let arguments: Vec<&str> = function.arguments.iter().map(|argument| argument.text.as_str()).collect();
        format!("{}({})", function.name.text, arguments.join(", "))
    }
}
