//! Reads the headers of a cubin, which is a 64-bit ELF file, and of a fatbin.

use super::{Capability, Code};

pub(super) const CUBIN_MAGIC: &[u8] = b"\x7fELF";
pub(super) const FATBIN_MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();

const ELF_HEADER_BYTES: u64 = 64;
const MACHINE_CUDA: u64 = 190;
/// This version of the ELF ABI moved the architecture to the second byte of the flags.
const SECOND_ABI: u64 = 8;
/// Sections of this type take no room in the file, and neither do some of CUDA's own types.
const SECTION_NO_BITS: u64 = 8;
const FIRST_CUDA_SECTION: u64 = 0x7000_0000;

const FATBIN_HEADER_BYTES: u64 = 16;
const FATBIN_VERSION: u64 = 1;
/// Enough for an entry's kind and its two lengths.
const MIN_ENTRY_HEADER_BYTES: u64 = 16;
const ENTRY_PTX: u64 = 1;
const ENTRY_CUBIN: u64 = 2;

struct Reader<'a> {
    bytes: &'a [u8],
    format: &'static str,
}

impl Reader<'_> {
    fn span(&self, offset: u64, length: u64) -> Result<&[u8], String> {
        let (end, Reader { bytes, format }) = (offset.saturating_add(length), self);
        if end > bytes.len() as u64 {
            return Err(format!("is a truncated {format}: it has {} bytes, and needs at least {end}", bytes.len()));
        }
        Ok(&bytes[offset as usize..end as usize])
    }

    /// Reads a little-endian number of `length` bytes.
    fn number(&self, offset: u64, length: u64) -> Result<u64, String> {
        Ok(self.span(offset, length)?.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// The offsets of an ELF table's entries. The header has the table's offset and its entry size at these places.
    fn table(&self, offset_at: u64, entry_bytes_at: u64) -> Result<impl Iterator<Item = u64>, String> {
        let (offset, entry_bytes) = (self.number(offset_at, 8)?, self.number(entry_bytes_at, 2)?);
        let count = self.number(entry_bytes_at + 2, 2)?;
        self.span(offset, entry_bytes * count)?;
        Ok((0..count).map(move |entry| offset + entry * entry_bytes))
    }
}

pub(super) fn cubin(bytes: &[u8]) -> Result<Code, String> {
    let elf = Reader { bytes, format: "cubin" };
    elf.span(0, ELF_HEADER_BYTES)?;
    if elf.number(18, 2)? != MACHINE_CUDA {
        return Err("is an ELF file, but not a cubin; make one with `nvcc -cubin`".to_owned());
    }
    for segment in elf.table(32, 54)? {
        elf.span(elf.number(segment + 8, 8)?, elf.number(segment + 32, 8)?)?;
    }
    for section in elf.table(40, 58)? {
        if !matches!(elf.number(section + 4, 4)?, SECTION_NO_BITS | FIRST_CUDA_SECTION..) {
            elf.span(elf.number(section + 24, 8)?, elf.number(section + 32, 8)?)?;
        }
    }
    let architecture_at = match elf.number(8, 1)? {
        ..SECOND_ABI => 48,
        SECOND_ABI => 49,
        _ => return Ok(Code::Unknown),
    };
    Ok(Code::Cubin(Capability(elf.number(architecture_at, 1)? as u32)))
}

pub(super) fn fatbin(bytes: &[u8]) -> Result<Vec<Code>, String> {
    let fatbin = Reader { bytes, format: "fatbin" };
    fatbin.span(0, FATBIN_HEADER_BYTES)?;
    let mut entry = fatbin.number(6, 2)?;
    let end = entry + fatbin.span(entry, fatbin.number(8, 8)?)?.len() as u64;
    if fatbin.number(4, 2)? != FATBIN_VERSION {
        return Ok(vec![Code::Unknown]);
    }
    let mut codes = Vec::new();
    while entry < end {
        let header_bytes = fatbin.number(entry + 4, 4)?;
        if header_bytes < MIN_ENTRY_HEADER_BYTES {
            return Err(format!("is a damaged fatbin: the entry at byte {entry} has no header"));
        }
        let target = || fatbin.number(entry + 28, 4).map(|number| Capability(number as u32));
        codes.push(match fatbin.number(entry, 2)? {
            ENTRY_PTX => Code::Ptx(target()?),
            ENTRY_CUBIN => Code::Cubin(target()?),
            // Another kind of entry, such as the compressed group that `--concat` makes.
            _ => Code::Unknown,
        });
        entry += header_bytes + fatbin.span(entry + header_bytes, fatbin.number(entry + 8, 8)?)?.len() as u64;
    }
    Ok(codes)
}
