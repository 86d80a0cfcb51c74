//! A parsed document.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};

use crate::bars::rows::Cell;

/// A JSON value. It is a third of the size of a `serde_json::Value`, and it borrows its text.
pub enum Node<'a> {
    Number(f64),
    Text(Cow<'a, str>),
    List(Box<[Node<'a>]>),
    Object(Box<[Entry<'a>]>),
}

/// The key is always `Text`.
pub type Entry<'a> = (Node<'a>, Node<'a>);

impl<'a> Node<'a> {
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Node::Number(value) => Cell::Number(*value),
            Node::Text(text) => Cell::Text(text.trim()),
            Node::List(_) | Node::Object(_) => Cell::Text("…"),
        }
    }

    pub fn text(&self) -> String {
        self.cell().text().into_owned()
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Node::Number(_) | Node::Text(_))
    }

    pub fn list(&self) -> &[Node<'a>] {
        if let Node::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[Entry<'a>] {
        if let Node::Object(entries) = self { entries } else { &[] }
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Node<'a>> {
        let is_wanted = |key: &Node| matches!(key, Node::Text(key) if keys.contains(&&**key));
        self.entries().iter().find(|(key, _)| is_wanted(key)).map(|(_, value)| value)
    }
}

impl<'a> Deserialize<'a> for Node<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'a> de::Visitor<'a> for NodeVisitor {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Text("".into()))
    }

    fn visit_bool<E>(self, value: bool) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> std::result::Result<Node<'a>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<std::result::Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> std::result::Result<Node<'a>, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<std::result::Result<_, _>>().map(Node::Object)
    }
}
