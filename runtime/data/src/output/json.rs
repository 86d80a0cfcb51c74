//! A result as JSON, whose one long list is never in memory whole.

use serde::{Serialize, Serializer};
use serde_json::Value;

type Items<'a> = Box<dyn Fn() -> Box<dyn Iterator<Item = Value> + 'a> + 'a>;

pub struct Document<'a> {
    /// An object. The list's key is there too, to keep its place.
    pub fields: Value,
    list: Option<(&'static str, Items<'a>)>,
}

impl<'a> Document<'a> {
    pub fn new(fields: Value) -> Document<'a> {
        Document { fields, list: None }
    }

    /// Its `items` are made as they are written.
    pub fn set_list<I: Iterator<Item = Value> + 'a>(&mut self, key: &'static str, items: impl Fn() -> I + 'a) {
        self.fields[key] = Value::Null;
        self.list = Some((key, Box::new(move || Box::new(items()))));
    }
}

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = self.fields.as_object().into_iter().flatten();
        serializer.collect_map(fields.map(|(key, value)| match &self.list {
            Some((list_key, items)) if key == list_key => (key, Field::List(items)),
            _ => (key, Field::Whole(value)),
        }))
    }
}

enum Field<'d, 'a> {
    Whole(&'d Value),
    List(&'d Items<'a>),
}

impl Serialize for Field<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Field::Whole(value) => value.serialize(serializer),
            Field::List(items) => serializer.collect_seq(items()),
        }
    }
}
