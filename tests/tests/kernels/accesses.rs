//! Seeded kernels that walk over records and rows, which the vectoriser joins, transposes and unrolls. Some of their
//! accesses are out of range. A model says what they must leave.

use davit_tests::sys::CL_COMPLETE;
use davit_tests::{Cl, on_each_path};
use fastrand::Rng;

const ELEMENTS: [(&str, usize); 4] = [("uchar", 1), ("ushort", 2), ("uint", 4), ("ulong", 8)];

struct Walk {
    element: (&'static str, usize),
    index: &'static str,
    size: [usize; 2],
    /// How far reads move for each step in x, in y and in the loop, and their constant offsets.
    strides: [i64; 3],
    reads: Vec<i64>,
    /// The order in which each trip writes the elements of its record.
    writes: Vec<i64>,
    trips: i64,
    /// Every work-item runs if this is 1.
    one_in: i64,
    is_transposed: bool,
    has_literals: bool,
    updates: bool,
    /// No trip needs the sum so far, so trips can run in lanes.
    is_elementwise: bool,
    /// The elements by which the buffers are too short.
    lacking: [usize; 2],
}

impl Walk {
    fn new(rng: &mut Rng) -> Self {
        let mut pick = |choices: &[i64]| *rng.choice(choices).unwrap();
        let (trips, record) = (pick(&[1, 1, 3, 19, 64, 75]), pick(&[0, 1, 1, 2, 3, 4, 7]));
        let strides = [pick(&[1, 2, 3, 4, 8, 41]), pick(&[1, 1, 100]), pick(&[1, 1, 2, 5])];
        let (size, one_in) = ([pick(&[2, 3, 16, 70, 160]), pick(&[1, 8, 9])].map(|it| it as usize), pick(&[1, 1, 3]));
        let (lacking, lowest) = ([pick(&[0, 0, 2, 50]), pick(&[0, 0, 3])].map(|it| it as usize), pick(&[0, 0, -2]));
        let mut reads: Vec<i64> =
            (lowest..pick(&[1, 1, 2, 3, 4, 9])).filter(|&it| it == 0 || rng.u8(..5) > 0).collect();
        let mut writes: Vec<i64> = (0..record).collect();
        rng.shuffle(&mut reads);
        rng.shuffle(&mut writes);
        let (element, index) = (rng.choice(ELEMENTS).unwrap(), rng.choice(["int", "uint", "size_t"]).unwrap());
        let [is_transposed, has_literals, updates, is_elementwise] = [(); 4].map(|()| rng.bool());
        Self {
            element,
            index,
            size,
            strides,
            reads,
            writes,
            trips,
            one_in,
            is_transposed,
            has_literals,
            updates,
            is_elementwise,
            lacking,
        }
    }

    fn source(&self) -> String {
        let (Self { index, one_in, trips, .. }, element) = (self, self.element.0);
        let number = |name: &str, value: i64| if self.has_literals { value.to_string() } else { name.into() };
        let [sx, sy, sj] = [number("sx", self.strides[0]), self.strides[1].to_string(), self.strides[2].to_string()];
        let id = if self.is_transposed { "x * h + y" } else { "y * w + x" };
        let (factor, stored, [each_trip, at_end]) = match self.is_elementwise {
            true => (1, "last + j", ["", "total[id] += sum;"]),
            false => (3, "sum++", ["total[id] += sum;", ""]),
        };
        let read = |at| format!("last = in[x * {sx} + y * {sy} + j * {sj} + {at}]; sum = sum * {factor} + last;\n");
        let (record, operator) = (self.writes.len(), if self.updates { "+=" } else { "=" });
        let write = |at| format!("out[(id * n + j) * {record} + {at}] {operator} {stored};\n");
        let body: String = self.reads.iter().map(read).chain(self.writes.iter().map(write)).collect();
        format!(
            "kernel void k(global {element} *in, global {element} *out, global ulong *total, int sx, int trips) {{
                {index} x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
                {index} id = {id}, n = {};
                ulong sum = 0, last;
                if ((x + y) % {one_in} == 0)
                    for ({index} j = 0; j < n; j++) {{ {body} {each_trip} }}
                {at_end}
            }}",
            number("trips", *trips),
        )
    }

    /// Runs it on the elements, each of which is kept as a whole word.
    fn model(&self, input: &[u64], out: &mut [u64], total: &mut [u64]) {
        let ([w, h], [sx, sy, sj]) = (self.size.map(|it| it as i64), self.strides);
        for (x, y) in (0..w).flat_map(|x| (0..h).map(move |y| (x, y))).filter(|(x, y)| (x + y) % self.one_in == 0) {
            let (id, mut sum) = (if self.is_transposed { x * h + y } else { y * w + x }, 0u64);
            for j in 0..self.trips {
                let mut last = 0;
                for at in &self.reads {
                    last = *input.get((x * sx + y * sy + j * sj + at) as usize).unwrap_or(&0);
                    sum = sum.wrapping_mul(if self.is_elementwise { 1 } else { 3 }).wrapping_add(last);
                }
                for at in &self.writes {
                    let stored = if self.is_elementwise { last.wrapping_add(j as u64) } else { sum };
                    if let Some(place) = out.get_mut(((id * self.trips + j) * self.writes.len() as i64 + at) as usize) {
                        *place = stored.wrapping_add(if self.updates { *place } else { 0 });
                    }
                    sum = sum.wrapping_add((!self.is_elementwise).into());
                }
                if !self.is_elementwise || j + 1 == self.trips {
                    total[id as usize] = total[id as usize].wrapping_add(sum);
                }
            }
        }
    }

    fn check(&self, cl: &Cl, rng: &mut Rng) -> bool {
        let ([w, h], [sx, sy, sj], bytes) = (self.size, self.strides.map(|it| it as usize), self.element.1);
        let trips = self.trips as usize;
        let lengths = [(w - 1) * sx + (h - 1) * sy + (trips - 1) * sj + 9, w * h * trips * self.writes.len()];
        let [input, mut out] = [0, 1].map(|which| {
            let length = lengths[which].saturating_sub(self.lacking[which]).max(1);
            (0..length).map(|_| rng.u64(..) >> (64 - 8 * bytes)).collect::<Vec<_>>()
        });
        let pack =
            |words: &[u64]| words.iter().flat_map(|it| it.to_le_bytes().into_iter().take(bytes)).collect::<Vec<_>>();
        let mut total = vec![7u64; w * h];
        let buffers = [cl.buffer(&pack(&input)), cl.buffer(&pack(&out)), cl.buffer(&total)];
        let numbers = [sx as i32, trips as i32];
        let kernel = cl.kernel(&self.source());
        let status =
            kernel.try_run(None, &self.size, None, &[&buffers[0], &buffers[1], &buffers[2], &numbers[0], &numbers[1]]);
        self.model(&input, &mut out, &mut total);
        status == CL_COMPLETE && buffers[1].read::<u8>() == pack(&out) && buffers[2].read::<u64>() == total
    }
}

#[test]
fn walks_over_records_agree_with_the_model() {
    let count = std::env::var("WALKS").map_or(200, |count| count.parse().unwrap());
    on_each_path(|| {
        let cl = Cl::new();
        for seed in 0..count {
            let mut rng = Rng::with_seed(seed);
            let walk = Walk::new(&mut rng);
            assert!(walk.check(&cl, &mut rng), "seed {seed}, size {:?}:\n{}", walk.size, walk.source());
        }
    });
}
