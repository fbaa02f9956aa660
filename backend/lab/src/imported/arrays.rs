//! The three ways in which servers write an array of expert ids.

use super::checks::Ids;
use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::{GeneralPurposeConfig, Simd};
use regex::Regex;
use routescope_shared::geometry::Geometry;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};
use std::borrow::Cow;
use std::sync::LazyLock;

/// The value of a `routed_experts` key.
pub enum Array<'a> {
    Base64(Cow<'a, str>),
    Lists(Vec<Vec<Vec<i32>>>),
}

impl Array<'_> {
    /// vLLM's: a `.npy` file, or lists.
    pub fn shaped(&self) -> Result<Ids> {
        match self {
            Self::Base64(text) => npy(&decode(text)?),
            Self::Lists(tokens) => {
                let first = tokens.first().map_or(&[][..], Vec::as_slice);
                let shape = [tokens.len(), first.len(), first.first().map_or(0, Vec::len)];
                let is_even = |token: &Vec<Vec<i32>>| {
                    token.len() == shape[1] && token.iter().all(|own| own.len() == shape[2])
                };
                ensure!(tokens.iter().all(is_even), "its lists of experts are of unequal lengths");
                Ok(Ids {
                    shape,
                    values: tokens.iter().flatten().flatten().map(|&id| saturated(id.into())).collect(),
                })
            }
        }
    }

    /// SGLang's: int32 values for all the model's layers, and no shape.
    pub fn raw(&self, geometry: &Geometry) -> Result<Ids> {
        let Self::Base64(text) = self else { return self.shaped() };
        let (bytes, layers, top_k) = (decode(text)?, geometry.layers, geometry.top_k());
        ensure!(
            bytes.len().is_multiple_of(4 * layers * top_k),
            "its {} bytes are not rows of {layers} layers × {top_k} int32 ids",
            bytes.len()
        );
        Ok(Ids {
            shape: [bytes.len() / (4 * layers * top_k), layers, top_k],
            values: integers(&bytes, i32::from_le_bytes),
        })
    }
}

fn decode(text: &str) -> Result<Vec<u8>> {
    Simd::standard(GeneralPurposeConfig::new()).decode(text).ok().context("its routed_experts is not base64")
}

/// Version 1 of the format, which NumPy writes for any array of plain integers.
fn npy(bytes: &[u8]) -> Result<Ids> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"'descr': *'(.*?)', *'fortran_order': *(\w+), *'shape': *\((\d{1,6}), *(\d{1,4}), *(\d{1,4})\)",
        )
        .expect("the pattern is valid")
    });
    let parts = || {
        let (length, rest) = bytes.strip_prefix(b"\x93NUMPY\x01\x00")?.split_first_chunk()?;
        let (header, data) = rest.split_at_checked(u16::from_le_bytes(*length).into())?;
        let (_, [kind, order, sizes @ ..]) = HEADER.captures(str::from_utf8(header).ok()?)?.extract::<5>();
        Some((
            kind,
            order == "True",
            [sizes[0].parse().ok()?, sizes[1].parse().ok()?, sizes[2].parse().ok()?],
            data,
        ))
    };
    let (kind, is_fortran, shape @ [tokens, layers, top_k], data): (_, _, [usize; 3], _) =
        parts().context("its routed_experts is not a .npy array of tokens × layers × experts")?;
    let mut values = match kind {
        "|u1" => integers(data, u8::from_le_bytes),
        "<u2" => integers(data, u16::from_le_bytes),
        "<i2" => integers(data, i16::from_le_bytes),
        "<i4" => integers(data, i32::from_le_bytes),
        "<i8" => integers(data, i64::from_le_bytes),
        _ => bail!("its .npy array has the type {kind}, which is not one of ids"),
    };
    ensure!(
        values.len() == tokens * layers * top_k,
        "its .npy array of {shape:?} has {} values",
        values.len()
    );
    if is_fortran {
        let at = |index: usize| {
            values[index / (layers * top_k) + tokens * (index / top_k % layers + layers * (index % top_k))]
        };
        values = (0..values.len()).map(at).collect();
    }
    Ok(Ids { shape, values })
}

fn integers<const BYTES: usize, T: Into<i64>>(bytes: &[u8], read: impl Fn([u8; BYTES]) -> T) -> Vec<i16> {
    bytes.as_chunks().0.iter().map(|&own| saturated(read(own).into())).collect()
}

fn saturated(id: i64) -> i16 {
    id.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// An untagged enum would first copy every number of the lists.
impl<'de: 'a, 'a> Deserialize<'de> for Array<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ArrayVisitor)
    }
}

struct ArrayVisitor;

impl<'de> Visitor<'de> for ArrayVisitor {
    type Value = Array<'de>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("base64 text or lists of expert ids")
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Array::Base64(text.into()))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Array::Base64(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, lists: A) -> Result<Self::Value, A::Error> {
        Deserialize::deserialize(SeqAccessDeserializer::new(lists)).map(Array::Lists)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::prelude::BASE64_STANDARD;

    fn file(kind: &str, order: &str, [tokens, layers, top_k]: [usize; 3], data: Vec<u8>) -> Vec<u8> {
        let header = format!(
            "{{'descr': '{kind}', 'fortran_order': {order}, 'shape': ({tokens}, {layers}, {top_k}), }}\n"
        );
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &data].concat()
    }

    #[test]
    fn any_array_comes_back_in_every_type_and_order_and_none_from_a_part_of_its_file() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let shape @ [tokens, layers, top_k] = [(); 3].map(|()| rng.usize(1..5));
            let ids = Ids { shape, values: (0..tokens * layers * top_k).map(|_| rng.i16(0..256)).collect() };
            let mut by_column = Vec::new();
            for (slot, layer) in (0..top_k).flat_map(|slot| (0..layers).map(move |layer| (slot, layer))) {
                by_column
                    .extend((0..tokens).map(|token| ids.values[(token * layers + layer) * top_k + slot]));
            }
            let (kind, width) =
                rng.choice([("|u1", 1), ("<u2", 2), ("<i2", 2), ("<i4", 4), ("<i8", 8)]).unwrap();
            for (order, values) in [("False", &ids.values), ("True", &by_column)] {
                let data = values.iter().flat_map(|&id| i64::from(id).to_le_bytes().into_iter().take(width));
                let bytes = file(kind, order, shape, data.collect());
                assert_eq!(Array::Base64(BASE64_STANDARD.encode(&bytes).into()).shaped().unwrap(), ids);
                assert!((0..bytes.len()).all(|end| npy(&bytes[..end]).is_err()));
            }
        }
    }

    #[test]
    fn a_huge_id_does_not_wrap_into_range() {
        let bytes = file(
            "<i4",
            "False",
            [1, 1, 2],
            [65_539i32, -65_533].iter().flat_map(|id| id.to_le_bytes()).collect(),
        );
        assert_eq!(npy(&bytes).unwrap().values, [i16::MAX, i16::MIN]);
    }
}
