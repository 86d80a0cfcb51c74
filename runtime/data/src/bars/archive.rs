//! Gzip and zip, within limits on what they unpack to.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;
use zip::ZipArchive;
use zip::result::ZipError;

use super::place::Place;
use super::source::{ByteSource, MAX_UNPACKED, Reader, damaged, limit_for, too_large, unsupported};
use crate::error::{Error, Result};

const MAX_MEMBERS: usize = 10_000;

pub fn gunzip(source: &ByteSource) -> Result<ByteSource> {
    // The last four bytes give the size, unless the file was cut short.
    let declared = source.bytes(source.len.saturating_sub(4), 4)?.try_into().map_or(0, u32::from_le_bytes);
    if source.unpacked_limit() == MAX_UNPACKED && u64::from(declared) > MAX_UNPACKED {
        let cause = "it was cut short, or unpacks to more than the limit of 2 GiB";
        return Err(Place::File(&source.name).error(cause, "unpack it yourself, and give the file inside"));
    }
    let stream = Gunzip { member: Some(GzDecoder::new(BufReader::new(source.reader(0)))), unpacked: 0 };
    ByteSource::spool(source.name.clone(), stream, MAX_UNPACKED)
}

/// Gzip does not say how large it will be, so it is held to the limit for what has been read so far.
struct Gunzip<'a> {
    /// The member that is being read, or `None` after the last.
    member: Option<GzDecoder<BufReader<Reader<'a>>>>,
    unpacked: u64,
}

impl Read for Gunzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.member.take_if(|_| !buffer.is_empty()) {
            let count = member.read(buffer)?;
            self.unpacked += count as u64;
            if self.unpacked > limit_for(member.get_ref().get_ref().offset) {
                return Err(io::ErrorKind::FileTooLarge.into());
            } else if count > 0 {
                self.member = Some(member);
                return Ok(count);
            }
            // Zeros may pad a member, as gzip itself allows.
            let mut rest = member.into_inner();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            self.member = (!rest.fill_buf()?.is_empty()).then(|| GzDecoder::new(rest));
        }
        Ok(0)
    }
}

/// Visits the members of a zip archive that hold bars, and names those that it passed over but might have.
pub fn unzip(source: &ByteSource, mut visit: impl FnMut(ByteSource) -> Result<()>) -> Result<Vec<String>> {
    let mut archive = open(source)?;
    let names: Vec<String> = archive.file_names().map(|name| name.unwrap_or_default().into_owned()).collect();
    let kind = |index: usize| Member::of(&names[index]);
    let best = (0..names.len()).map(kind).max().filter(|&best| best != Member::Aside);
    let members: Vec<_> = (0..names.len()).filter(|&index| Some(kind(index)) == best).collect();
    let unclear = (0..names.len()).filter(|&index| kind(index) == Member::Unclear && best == Some(Member::Table));
    if members.is_empty() || members.len() > MAX_MEMBERS {
        let cause = format!("the archive holds {} data files", members.len());
        return Err(Place::File(&source.name).error(cause, format!("it should hold between 1 and {MAX_MEMBERS}")));
    }
    let mut room = source.unpacked_limit();
    for index in members {
        let member = member(&mut archive, index, &source.name)?;
        let name = format!("{}/{}", source.name, names[index].replace(char::is_control, " "));
        let member = ByteSource::spool(name, member, room)?;
        room -= member.len;
        visit(member)?;
    }
    Ok(unclear.map(|index| names[index].clone()).collect())
}

/// Checks that a zip which a library will unpack is within the limit. The sizes that it declares may be false, so it is
/// unpacked.
pub fn check_size(source: &ByteSource) -> Result<()> {
    let mut archive = open(source)?;
    let mut room = source.unpacked_limit();
    for index in 0..archive.len() {
        let member = member(&mut archive, index, &source.name)?;
        let size =
            io::copy(&mut member.take(room + 1), &mut io::sink()).map_err(|error| damaged(&source.name, error))?;
        room = room.checked_sub(size).ok_or_else(|| too_large(&source.name))?;
    }
    Ok(())
}

fn open(source: &ByteSource) -> Result<ZipArchive<Reader<'_>>> {
    let archive = ZipArchive::new(source.reader(0)).map_err(|error| refusal(&source.name, error))?;
    let is_too_large = archive.decompressed_size().is_some_and(|size| size > source.unpacked_limit().into());
    if is_too_large { Err(too_large(&source.name)) } else { Ok(archive) }
}

/// A method of compression that is not read shows only at the first read.
fn member<'a>(archive: &'a mut ZipArchive<Reader>, index: usize, name: &str) -> Result<impl Read + 'a> {
    let mut member = BufReader::new(archive.by_index(index).map_err(|error| refusal(name, error))?);
    match member.fill_buf() {
        Ok(_) => Ok(member),
        Err(error) => Err(refusal(name, error.downcast().unwrap_or_else(ZipError::Io))),
    }
}

fn refusal(name: &str, error: ZipError) -> Error {
    let what = match error {
        ZipError::CompressionMethodNotSupported(93) => "zstd compression".into(),
        ZipError::CompressionMethodNotSupported(95) => "xz compression".into(),
        ZipError::CompressionMethodNotSupported(98) => "PPMd compression".into(),
        ZipError::CompressionMethodNotSupported(method) => format!("compression method {method}"),
        ZipError::UnsupportedArchive(cause) if cause == ZipError::PASSWORD_REQUIRED || cause.contains("AES") => {
            "a password".into()
        }
        ZipError::UnsupportedArchive(cause) => format!("a feature of zip ({cause})"),
        error => return damaged(name, error),
    };
    unsupported(name, what, "unpack it yourself, and give the file inside")
}

/// What a member of an archive is, going by its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Member {
    Aside,
    /// A `.txt` or a workbook may hold bars, or notes on the `.csv` beside it.
    Unclear,
    Table,
}

impl Member {
    fn of(path: &str) -> Member {
        let file = path.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
        match file.rsplit('.').next().unwrap_or_default() {
            _ if ["readme", "licen", "."].iter().any(|start| file.starts_with(start)) => Member::Aside,
            "" | "md" | "pdf" | "html" | "checksum" => Member::Aside,
            "csv" | "tsv" | "json" | "jsonl" | "ndjson" | "parquet" | "feather" | "arrow" => Member::Table,
            _ => Member::Unclear,
        }
    }
}
