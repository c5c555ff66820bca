//! Records where each line of a file starts among its tokens, in one byte for each line.

const BLOCK: usize = 256;

#[derive(Default)]
pub(super) struct LineIndex {
    /// For each line, the position within its block of the first token on or below it.
    starts: Vec<u8>,
    /// For each block of positions, how many lines start before it.
    blocks: Vec<u32>,
}

impl LineIndex {
    /// Notes that the tokens from this position on are on `line`.
    pub(super) fn advance(&mut self, at: usize, line: u32) {
        if line as usize > self.starts.len() {
            self.blocks.resize(at / BLOCK + 1, self.starts.len() as u32);
            self.starts.resize(line as usize, (at % BLOCK) as u8);
        }
    }

    /// Returns the line of a position, or `None` if no lines were noted.
    pub(super) fn line(&self, at: usize) -> Option<u32> {
        let before =
            |block| self.blocks.get(block).map_or(self.starts.len(), |&n: &u32| n as usize);
        let (first, end) = (before(at / BLOCK), before(at / BLOCK + 1));
        let inside = self.starts[first..end].partition_point(|&start| start <= (at % BLOCK) as u8);
        Some((first + inside) as u32).filter(|&line| line > 0)
    }
}
