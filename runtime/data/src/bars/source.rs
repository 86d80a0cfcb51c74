//! Files and streams, as bytes that can be read from any position.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use bytes::Bytes;

use super::place::Place;
use crate::error::{Error, Result};
use crate::panics;

/// The most that an archive may unpack to, or a pipe deliver.
pub const MAX_UNPACKED: u64 = 2 << 30;
/// Bars shrink to about a tenth at best, so an archive far past that is stopped early.
const MAX_RATIO: u64 = 100;
/// Up to this size, a stream is held in memory and any ratio passes.
const SMALL: u64 = 32 << 20;

pub struct ByteSource {
    pub name: String,
    pub len: u64,
    pub content: Content,
}

pub enum Content {
    File(File),
    Memory(Bytes),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Gzip,
    Zip,
    Workbook,
    Parquet,
    ArrowFile,
    ArrowStream,
    Unsupported(&'static str),
    Text,
}

const SIGNATURES: &[(&[u8], Kind)] = &[
    (b"\x1f\x8b", Kind::Gzip),
    (b"PK\x03\x04", Kind::Zip),
    (b"PK\x05\x06", Kind::Zip),
    (b"PAR1", Kind::Parquet),
    (b"PARE", Kind::Unsupported("an encrypted Parquet file")),
    (b"ARROW1", Kind::ArrowFile),
    (b"\xff\xff\xff\xff", Kind::ArrowStream),
    (b"FEA1", Kind::Unsupported("a Feather file of version 1")),
    (b"\xd0\xcf\x11\xe0", Kind::Workbook),
    (b"\x89HDF", Kind::Unsupported("an HDF5 file")),
    (b"SQLite format", Kind::Unsupported("an SQLite database")),
    (b"\x80\x04\x95", Kind::Unsupported("a Python pickle")),
    (b"\x80\x05\x95", Kind::Unsupported("a Python pickle")),
    (b"\x28\xb5\x2f\xfd", Kind::Unsupported("a zstd archive")),
    (b"\xfd7zXZ", Kind::Unsupported("an xz archive")),
    (b"\x04\x22\x4d\x18", Kind::Unsupported("an LZ4 archive")),
    (b"BZh", Kind::Unsupported("a bzip2 archive")),
    (b"7z\xbc\xaf", Kind::Unsupported("a 7z archive")),
    (b"Rar!", Kind::Unsupported("a RAR archive")),
    (b"<!DOCTYPE", Kind::Unsupported("a web page")),
    (b"<!doctype", Kind::Unsupported("a web page")),
    (b"<html", Kind::Unsupported("a web page")),
    (b"version https://git-lfs", Kind::Unsupported("a Git LFS pointer")),
];

impl ByteSource {
    pub fn open(path: &Path) -> Result<ByteSource> {
        if path == Path::new("-") {
            return ByteSource::spool("standard input".into(), io::stdin().lock(), MAX_UNPACKED);
        }
        let name = path.display().to_string();
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
        let (metadata, file) = opened.map_err(|error| Error::Input(format!("{name}: cannot open it: {error}")))?;
        if metadata.is_dir() {
            Err(Place::File(&name).error("this is a folder", "name the files in it"))
        } else if metadata.is_file() {
            Ok(ByteSource { name, len: metadata.len(), content: Content::File(file) })
        } else {
            ByteSource::spool(name, file, MAX_UNPACKED)
        }
    }

    pub fn memory(name: String, bytes: Vec<u8>) -> ByteSource {
        ByteSource { name, len: bytes.len() as u64, content: Content::Memory(bytes.into()) }
    }

    /// Takes in a stream. A long one goes to a temporary file, so that text and bars are not in memory together.
    pub fn spool(name: String, stream: impl Read, limit: u64) -> Result<ByteSource> {
        let mut stream = stream.take(limit + 1);
        let mut bytes = Vec::new();
        let mut next = |bytes: &mut Vec<u8>, most| {
            bytes.clear();
            stream.by_ref().take(most).read_to_end(bytes).map_err(|error| match error.kind() {
                io::ErrorKind::FileTooLarge => too_large(&name),
                _ => damaged(&name, error),
            })
        };
        let mut len = next(&mut bytes, SMALL + 1)? as u64;
        if len > limit {
            return Err(too_large(&name));
        } else if len <= SMALL {
            return Ok(ByteSource::memory(name, bytes));
        }
        let no_room = |error| Error::Failure(format!("{name}: cannot unpack it to a temporary file: {error}"));
        let mut file = tempfile::tempfile().map_err(no_room)?;
        while !bytes.is_empty() {
            file.write_all(&bytes).map_err(no_room)?;
            len += next(&mut bytes, 1 << 20)? as u64;
        }
        if len > limit { Err(too_large(&name)) } else { Ok(ByteSource { name, len, content: Content::File(file) }) }
    }

    pub fn kind(&self) -> Result<Kind> {
        let head = self.bytes(0, 32)?;
        if self.bytes(257, 5)? == b"ustar" {
            return Ok(Kind::Unsupported("a tar archive"));
        }
        Ok(match SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
            Some((_, Kind::Zip)) if self.is_office_file() => Kind::Workbook,
            Some(&(_, kind)) => kind,
            None => Kind::Text,
        })
    }

    fn is_office_file(&self) -> bool {
        let is_marked = |archive: zip::ZipArchive<_>| {
            ["[Content_Types].xml", "mimetype"].into_iter().any(|name| archive.index_for_name(name).is_some())
        };
        zip::ZipArchive::new(self.reader(0)).is_ok_and(is_marked)
    }

    pub fn unpacked_limit(&self) -> u64 {
        limit_for(self.len)
    }

    /// Reads up to `limit` bytes from `offset` on.
    pub fn bytes(&self, offset: u64, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; limit.min(self.len.saturating_sub(offset)) as usize];
        self.reader(offset).read_exact(&mut bytes).map_err(|error| damaged(&self.name, error))?;
        Ok(bytes)
    }

    /// Returns a reader from `offset` on. Any number of them may read at once.
    pub fn reader(&self, offset: u64) -> Reader<'_> {
        Reader { source: self, offset }
    }
}

/// Returns the limit on what `packed` bytes may unpack to.
pub fn limit_for(packed: u64) -> u64 {
    packed.saturating_mul(MAX_RATIO).clamp(SMALL, MAX_UNPACKED)
}

pub fn damaged(name: &str, error: impl std::fmt::Display) -> Error {
    Place::File(name).error(format!("cannot read it: {error}"), "it may be damaged or cut short; fetch it again")
}

/// Makes the error for a sound file that is packed in a way that is not read.
pub fn unsupported(name: &str, what: impl std::fmt::Display, hint: &str) -> Error {
    Place::File(name).error(format!("it uses {what}, which stratc does not read"), hint)
}

/// Runs another crate's decoder, and reports a panic in it as damage to the file.
pub fn decoding<T>(name: &str, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    panics::contain(decode).unwrap_or_else(|| Err(damaged(name, "its structure is not valid")))
}

pub fn too_large(name: &str) -> Error {
    let cause = format!("it unpacks to more than the limit: 2 GiB, or {MAX_RATIO} times an archive's own size");
    Place::File(name).error(cause, "unpack it yourself, or split it")
}

pub struct Reader<'a> {
    source: &'a ByteSource,
    pub offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.source.content {
            #[cfg(unix)]
            Content::File(file) => std::os::unix::fs::FileExt::read_at(file, buffer, self.offset)?,
            #[cfg(windows)]
            Content::File(file) => std::os::windows::fs::FileExt::seek_read(file, buffer, self.offset)?,
            Content::Memory(bytes) => bytes.get(self.offset as usize..).unwrap_or_default().read(buffer)?,
        };
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(by) => self.source.len.checked_add_signed(by),
            SeekFrom::Current(by) => self.offset.checked_add_signed(by),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}
