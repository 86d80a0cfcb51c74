//! The size that a Feather file unpacks to. Its decoder has no limit of its own.

use crate::bars::source::{ByteSource, Kind};

/// A message's description is far smaller than this.
const MAX_METADATA: u64 = 1 << 24;

/// The sum of the sizes that the compressed buffers declare. It stops at any damage, which the decoder then reports.
pub fn unpacked_size(source: &ByteSource, kind: Kind) -> u64 {
    // A file is a stream of messages after a signature, which is padded with zeros.
    let padded = (8..=64).step_by(8).find(|&at| integer(source, at) != Some(0));
    let mut at = if kind == Kind::ArrowFile { padded.unwrap_or(8) } else { 0 };
    let mut total = 0u64;
    while let Some((size, next)) = message(source, at) {
        (total, at) = (total.saturating_add(size), next);
    }
    total
}

fn integer(source: &ByteSource, at: u64) -> Option<i64> {
    Some(i64::from_le_bytes(source.bytes(at, 8).ok()?.try_into().ok()?))
}

/// A message's unpacked size, and where the next starts.
fn message(source: &ByteSource, at: u64) -> Option<(u64, u64)> {
    // Four bytes of marker, and four of length.
    let length = Some(integer(source, at)? as u64 >> 32).filter(|length| (1..MAX_METADATA).contains(length))?;
    let metadata = source.bytes(at + 8, length).ok()?;
    let body = at + 8 + length;
    let message = arrow_ipc::root_as_message(&metadata).ok()?;
    let batch = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
    let buffers = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
    let sizes = buffers
        .into_iter()
        .flatten()
        .filter(|buffer| buffer.length() >= 8)
        .filter_map(|buffer| u64::try_from(integer(source, body.checked_add_signed(buffer.offset())?)?).ok());
    Some((sizes.fold(0, u64::saturating_add), body.checked_add(message.bodyLength().try_into().ok()?)?))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Float64Array, RecordBatch};
    use arrow_ipc::CompressionType;
    use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};

    use super::*;

    #[test]
    fn the_size_is_found_without_unpacking() {
        let zeros: ArrayRef = Arc::new(Float64Array::from(vec![0.0; 10_000]));
        let batch = RecordBatch::try_from_iter([("close", zeros)]).unwrap();
        let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::ZSTD)).unwrap();
        let mut file = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options.clone()).unwrap();
        let mut stream = StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
        for _ in 0..3 {
            file.write(&batch).unwrap();
            stream.write(&batch).unwrap();
        }
        for (kind, bytes) in [(Kind::ArrowFile, file.into_inner()), (Kind::ArrowStream, stream.into_inner())] {
            let source = ByteSource::memory("zeros".into(), bytes.unwrap());
            // The values, and at most a bit for each that says it is there.
            assert!(source.len < 4000 && (240_000..=243_750).contains(&unpacked_size(&source, kind)));
        }
    }
}
