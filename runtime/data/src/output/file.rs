//! Atomic output: a file is written beside its destination, and renamed into place when it is whole.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// A path that has been found fit to write.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The path as the user wrote it.
    given: PathBuf,
    place: Place,
}

#[derive(Clone, Debug, PartialEq)]
enum Place {
    /// A file, with links resolved so that a link's target is replaced and not the link.
    File(PathBuf),
    /// A device or a pipe, which cannot be replaced.
    Stream,
    StandardOutput,
}

impl Destination {
    /// Refuses a path that cannot be written or that is one of `taken`: the inputs, and the other outputs.
    /// It leaves nothing on the disk. `-` is standard output.
    pub fn new(path: &Path, taken: &[PathBuf]) -> Result<Destination> {
        let refuse = |cause: &str| Error::Input(format!("cannot write {}: {cause}", path.display()));
        let at = |place| Ok(Destination { given: path.to_path_buf(), place });
        if names_standard_output(path) {
            return at(Place::StandardOutput);
        }
        #[cfg(not(feature = "parquet"))]
        if super::encoder::Format::of(path) == super::encoder::Format::Parquet {
            return Err(refuse(crate::words::NO_PARQUET));
        }
        let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator) || path.file_name().is_none();
        let is_descriptor = ["/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|name| path.starts_with(name));
        let existing = fs::metadata(path).ok();
        if names_a_folder || existing.as_ref().is_some_and(fs::Metadata::is_dir) {
            return Err(refuse("it names a folder\nhint: add a file name, such as results.csv"));
        }
        if existing.as_ref().is_some_and(|found| is_descriptor || !found.is_file()) {
            return at(Place::Stream);
        }
        if existing.is_some_and(|found| found.permissions().readonly()) {
            return Err(refuse("the file is read-only"));
        }
        let target = resolve(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => refuse("its folder does not exist"),
            _ => refuse(&error.to_string()),
        })?;
        let taken = taken.iter().map(|other| if other == Path::new("-") { Path::new("/dev/stdin") } else { other });
        if taken.flat_map(resolve).any(|other| other == target) {
            return Err(refuse("this command already reads or writes that file\nhint: choose another name"));
        }
        tempfile::tempfile_in(target.parent().unwrap_or(&target))
            .map_err(|error| refuse(&format!("its folder takes no new file: {}", error.kind())))?;
        at(Place::File(target))
    }

    pub fn path(&self) -> &Path {
        &self.given
    }

    /// The path of a working file beside this one. A stream has none.
    pub fn beside(&self, suffix: &str) -> Option<PathBuf> {
        let Place::File(target) = &self.place else { return None };
        let mut name = target.clone().into_os_string();
        name.push(format!(".stratc-{suffix}"));
        Some(name.into())
    }

    pub fn failure(&self, error: io::Error) -> Error {
        Error::Failure(format!("cannot write {}: {error}", self.given.display()))
    }
}

pub fn names_standard_output(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        match path.file_name() {
            Some(name) if error.kind() == io::ErrorKind::NotFound => Ok(folder.canonicalize()?.join(name)),
            _ => Err(error),
        }
    })
}

/// An unbuffered file that replaces its destination atomically. Dropped before [`WholeFile::commit`], it leaves the
/// destination as it was.
pub struct WholeFile {
    destination: Destination,
    file: File,
    /// The working file, while it is to be removed on a drop.
    scrap: Option<PathBuf>,
    working: Option<PathBuf>,
    synced: bool,
    is_unread: bool,
}

impl WholeFile {
    pub fn create(destination: &Destination) -> Result<WholeFile> {
        let mut file = WholeFile::open(destination, "new")?;
        file.cut_to(0)?;
        Ok(file)
    }

    /// Takes over the working file with this suffix, with whatever an earlier run left in it.
    pub(crate) fn open(destination: &Destination, suffix: &str) -> Result<WholeFile> {
        let working = destination.beside(suffix);
        let opened = match &working {
            Some(path) => OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path),
            None if destination.place == Place::StandardOutput => standard_output(),
            None => OpenOptions::new().append(true).open(&destination.given),
        };
        let name = destination.given.display();
        let file = opened.map_err(|error| Error::Input(format!("cannot write {name}: {error}")))?;
        // Some network file systems have no locks, so only a lock that is held stops the run. If the path has gone
        // meanwhile, another writer has just made this file its output.
        if working
            .as_ref()
            .is_some_and(|path| matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !path.exists())
        {
            return Err(Error::Input(format!("cannot write {name}: another stratc is writing it now")));
        }
        Ok(WholeFile {
            destination: destination.clone(),
            file,
            scrap: working.clone(),
            working,
            synced: false,
            is_unread: false,
        })
    }

    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Drops all but the first `length` bytes, and goes on from there.
    pub(crate) fn cut_to(&mut self, length: u64) -> Result<()> {
        let mut cut = || {
            // ext4 flushes a file that was truncated to nothing when it is closed, so a new one is left alone.
            if self.working.is_some() && self.file.seek(SeekFrom::End(0))? != length {
                self.file.set_len(length)?;
                self.file.seek(SeekFrom::Start(length))?;
            }
            Ok(())
        };
        cut().map_err(|error| self.destination.failure(error))
    }

    /// A reader that has closed its pipe wants no more, which is no failure: the command's other files are still due.
    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.is_unread {
            match self.file.write_all(bytes) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_unread = true,
                written => written.map_err(|error| self.destination.failure(error))?,
            }
        }
        Ok(())
    }

    /// Whether it is a pipe whose reader has gone.
    pub(crate) fn is_unread(&self) -> bool {
        self.is_unread
    }

    /// Becomes the working file that `other` is, and outlives a drop as that does.
    pub(super) fn take_place_of(&mut self, other: &mut WholeFile) -> Result<()> {
        if let (Some(own), Some(others)) = (&self.working, &other.working) {
            fs::rename(own, others).map_err(|error| self.destination.failure(error))?;
            (self.working, self.scrap) = (other.working.clone(), other.scrap.take());
        }
        Ok(())
    }

    /// Waits until the disk has what was written. From then on, so does a commit.
    pub fn sync(&mut self) -> Result<()> {
        self.synced = self.working.is_some();
        if self.synced { self.file.sync_data().map_err(|error| self.destination.failure(error)) } else { Ok(()) }
    }

    pub(crate) fn is_synced(&self) -> bool {
        self.synced
    }

    /// Whether the working file outlives a drop, for a later run to go on with.
    pub fn keep(&mut self, keep: bool) {
        self.scrap = self.working.clone().filter(|_| !keep);
    }

    pub fn commit(mut self) -> Result<()> {
        self.move_into_place()
    }

    pub(super) fn move_into_place(&mut self) -> Result<()> {
        if self.synced {
            self.sync()?;
        }
        let (Place::File(target), Some(working)) = (&self.destination.place, &self.working) else { return Ok(()) };
        if let Ok(earlier) = fs::metadata(target) {
            // Not every file system has permissions.
            let _ = self.file.set_permissions(earlier.permissions());
        }
        fs::rename(working, target).map_err(|error| self.destination.failure(error))?;
        self.scrap = None;
        Ok(())
    }
}

impl Drop for WholeFile {
    fn drop(&mut self) {
        if let Some(path) = &self.scrap {
            let _ = fs::remove_file(path);
        }
        // Closing is not enough while a forked process shares the handle.
        if self.working.is_some() {
            let _ = self.file.unlock();
        }
    }
}

/// A second handle on standard output, which shares its position.
fn standard_output() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    handle.map(File::from)
}
