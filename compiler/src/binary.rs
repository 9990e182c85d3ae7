//! Program binaries, as `docs/binaries.md` specifies them. They hold source, so they depend on no CPU and no release.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Unit;
use crate::unit::StoredUnit;

const MAGIC: &[u8] = b"CraneCL\0";
const VERSION: u32 = 1;

/// What a list of units is meant for. The order of the variants is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryKind {
    Object,
    Library,
    Executable,
}

#[derive(Clone)]
pub struct Binary {
    pub kind: BinaryKind,
    pub units: Vec<Arc<Unit>>,
}

#[derive(Serialize, Deserialize)]
struct Body<'a> {
    kind: BinaryKind,
    #[serde(borrow)]
    units: Vec<StoredUnit<'a>>,
}

impl Binary {
    pub fn encode(&self) -> Vec<u8> {
        let units = self.units.iter().map(|unit| unit.store());
        let header = [MAGIC, &VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(&Body { kind: self.kind, units: units.collect() }, header)
            .expect("a vector has room for plain data");
        bytes.extend(blake3::hash(&bytes).as_bytes());
        bytes
    }

    /// Checks a binary and compiles its units. The error says why it is refused.
    pub fn decode(bytes: &[u8]) -> Result<Binary, String> {
        let (version, rest) =
            bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or("this is not a CraneCL binary")?;
        if u32::from_le_bytes(*version) != VERSION {
            return Err(format!("the binary has format {}, which needs a later release", u32::from_le_bytes(*version)));
        }
        let is_whole = |(_, sum): &(&[u8], &[u8; 32])| blake3::hash(&bytes[..bytes.len() - sum.len()]) == **sum;
        let (body, _) = rest.split_last_chunk().filter(is_whole).ok_or("the binary is truncated or damaged")?;
        let body: Body<'_> = postcard::from_bytes(body).map_err(|error| format!("the binary is malformed: {error}"))?;
        let is_alone = body.kind == BinaryKind::Executable && body.units.len() == 1;
        let restore = |stored| Unit::restore(stored, is_alone).map(Arc::new).map_err(|error| error.log().to_owned());
        let units = body.units.iter().map(restore);
        Ok(Binary { kind: body.kind, units: units.collect::<Result<_, _>>()? })
    }
}
