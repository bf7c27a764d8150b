//! For kernels without an instruction that packs lanes: by a mask of eight bits, the shuffle of
//! 16 bytes that moves the wanted ones to the front.

type Table = [[u8; 16]; 256];

/// Eight bytes, with a bit for each.
pub static BYTES: Table = table([0, 1, 2, 3, 4, 5, 6, 7, NO, NO, NO, NO, NO, NO, NO, NO]);
/// Eight units, with a bit for each.
pub static UNITS: Table = table([0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7]);
/// Eight pairs, with a bit for each second byte.
pub static PAIRS: Table = table([ON, 0, ON, 1, ON, 2, ON, 3, ON, 4, ON, 5, ON, 6, ON, 7]);
/// Four triples in four bytes each. The low bits are for the second bytes, the high for the third.
pub static TRIPLES: Table = table([ON, 0, 4, NO, ON, 1, 5, NO, ON, 2, 6, NO, ON, 3, 7, NO]);

/// Bits past the mask's own, of which the first is always set and the second never.
const ON: usize = 8;
const NO: usize = 9;

/// `bits` says for each byte which bit of the mask keeps it.
const fn table(bits: [usize; 16]) -> Table {
    let mut rows = [[0; 16]; 256];
    let mut mask = 0;
    while mask < 256 {
        let (mut byte, mut length) = (0, 0);
        while byte < 16 {
            if (mask | 1 << ON) >> bits[byte] & 1 == 1 {
                rows[mask][length] = byte as u8;
                length += 1;
            }
            byte += 1;
        }
        mask += 1;
    }
    rows
}

/// The row of [`TRIPLES`] for the `n`th four lanes.
#[inline(always)]
pub fn triples_row(seconds: u64, thirds: u64, n: usize) -> u8 {
    (seconds >> (4 * n) & 15 | (thirds >> (4 * n) & 15) << 4) as u8
}
