//! Cuts a stream into its top-level JSON objects without parsing them, so that a file of any size is read in
//! batches, on all cores, and a damaged line costs only itself.

use anyhow::{Result, ensure};
use memchr::{memchr, memchr_iter, memchr3};
use std::io::Read;
use std::ops::Range;

const MAX_RECORD_BYTES: usize = 256 << 20;

pub struct Batch {
    bytes: Vec<u8>,
    /// Each with its place, such as `line 7`.
    records: Vec<(String, Range<usize>)>,
}

impl Batch {
    pub fn records(&self) -> Vec<(&str, &[u8])> {
        self.records.iter().map(|(place, range)| (place.as_str(), &self.bytes[range.clone()])).collect()
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// Objects may be one a line, indented, or in a list. Any other line comes out as a record too.
pub struct Splitter<R> {
    reader: R,
    batch_bytes: usize,
    /// The start of a record that the last batch ended in.
    rest: Vec<u8>,
    line: usize,
    /// The line on which the last record began, and how many did.
    last: (usize, usize),
}

impl<R: Read> Splitter<R> {
    pub fn new(reader: R, batch_bytes: usize) -> Self {
        Self { reader, batch_bytes, rest: Vec::new(), line: 1, last: (0, 0) }
    }

    /// `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            let (mut bytes, mut records, mut done) = (std::mem::take(&mut self.rest), Vec::new(), 0);
            let wanted = self.batch_bytes.max(bytes.len());
            bytes.reserve_exact(wanted + 1);
            let is_end = self.reader.by_ref().take(wanted as u64).read_to_end(&mut bytes)? < wanted;
            loop {
                let gap = bytes[done..].iter().take_while(|byte| b" \t\r\n,[]".contains(byte)).count();
                self.line += memchr_iter(b'\n', &bytes[done..done + gap]).count();
                done += gap;
                let rest = &bytes[done..];
                let Some(length) =
                    record_length(rest).or(is_end.then_some(rest.len())).filter(|&own| own > 0)
                else {
                    break;
                };
                records.push((self.place(), done..done + length));
                self.line += memchr_iter(b'\n', &rest[..length]).count();
                done += length;
            }
            self.rest = bytes.split_off(done);
            ensure!(
                self.rest.len() < MAX_RECORD_BYTES,
                "the record on line {} is over the limit of {} MiB",
                self.line,
                MAX_RECORD_BYTES >> 20
            );
            if is_end || !records.is_empty() {
                return Ok((!records.is_empty()).then_some(Batch { bytes, records }));
            }
        }
    }

    fn place(&mut self) -> String {
        self.last = (self.line, if self.last.0 == self.line { self.last.1 + 1 } else { 1 });
        match self.last {
            (line, 1) => format!("line {line}"),
            (line, item) => format!("line {line}, item {item}"),
        }
    }
}

/// `None` if the record goes on beyond these bytes.
fn record_length(bytes: &[u8]) -> Option<usize> {
    if bytes.first() != Some(&b'{') {
        return memchr(b'\n', bytes);
    }
    let (mut depth, mut at) = (0, 0);
    loop {
        at += memchr3(b'"', b'{', b'}', &bytes[at..])?;
        match bytes[at] {
            // A line that was cut short, and then the next record.
            b'{' if at > 0
                && bytes[at - 1] == b'\n'
                && memchr(b'\n', bytes[..at].trim_ascii_end()).is_none() =>
            {
                return Some(at);
            }
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at + 1),
            b'}' => depth -= 1,
            _ => loop {
                at += 1 + memchr3(b'"', b'\\', b'\n', bytes.get(at + 1..)?)?;
                match bytes[at] {
                    b'"' => break,
                    b'\n' => return Some(at),
                    _ => at += usize::from(*bytes.get(at + 1)? != b'\n'),
                }
            },
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn split(text: &str, batch_bytes: usize) -> Vec<(String, Option<Value>)> {
        let (mut splitter, mut records) = (Splitter::new(text.as_bytes(), batch_bytes), Vec::new());
        while let Some(batch) = splitter.next_batch().unwrap() {
            let read = |(place, bytes): (&str, _)| (place.into(), serde_json::from_slice(bytes).ok());
            records.extend(batch.records().into_iter().map(read));
        }
        records
    }

    fn objects(rng: &mut fastrand::Rng) -> Vec<Value> {
        let mut text =
            || String::from_iter((0..5).map(|_| rng.choice(['{', '}', '"', '\\', '\n', ',', 'é']).unwrap()));
        (0..4).map(|number| json!({ text(): [{ "n": number }, text()], "inner": { text(): {} } })).collect()
    }

    #[test]
    fn objects_come_out_alike_in_any_layout_and_batch_size() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let objects = objects(&mut rng);
            let lines = Vec::from_iter(objects.iter().map(Value::to_string));
            let pretty = serde_json::to_string_pretty(&objects).unwrap();
            let flush = Vec::from_iter(pretty.lines().map(str::trim_start)).join("\n");
            for text in [lines.join("\n"), lines.join("\r\n\r\n"), json!(objects).to_string(), pretty, flush]
            {
                let read = split(&text, rng.usize(1..200));
                assert_eq!(Vec::from_iter(read.into_iter().map(|own| own.1.unwrap())), objects, "{text}");
            }
        }
    }

    #[test]
    fn a_line_that_is_cut_anywhere_costs_only_itself() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..50 {
            let objects = objects(&mut rng);
            let [first, cut, third, _] = [0, 1, 2, 3].map(|index| objects[index].to_string());
            for (end, _) in cut.char_indices().skip(1) {
                let read = split(&format!("{first}\n{}\n{third}\nDone.", &cut[..end]), rng.usize(1..200));
                let wanted = [Some(objects[0].clone()), None, Some(objects[2].clone()), None];
                assert_eq!(read, Vec::from_iter((1..).map(|line| format!("line {line}")).zip(wanted)));
            }
        }
    }
}
