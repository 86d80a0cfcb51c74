//! The description of a GPU. It is plain data, so that a build without GPU support has the type too.

#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `other` or `software`.
    pub kind: &'static str,
    pub api: String,
    pub driver: String,
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.kind == "software"
    }
}
