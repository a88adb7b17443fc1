//! A quantity over time, in bounded room and with its peaks kept.

const MAX_STRETCHES: usize = 512;

type Point = (i64, u64);

#[derive(Default)]
pub(crate) struct Curve {
    /// The lowest and the highest point of each stretch.
    stretches: Vec<[Point; 2]>,
    /// A stretch holds 2 to this power of points.
    doublings: u32,
    count: u64,
    last: Option<Point>,
}

fn joined([low, high]: [Point; 2], [later_low, later_high]: [Point; 2]) -> [Point; 2] {
    [if later_low.1 < low.1 { later_low } else { low }, if later_high.1 > high.1 { later_high } else { high }]
}

impl Curve {
    pub(crate) fn add(&mut self, time: i64, value: u64) {
        if self.count >> self.doublings == MAX_STRETCHES as u64 {
            self.stretches = self.stretches.chunks(2).map(|pair| joined(pair[0], pair[1])).collect();
            self.doublings += 1;
        }
        let point = (time, value);
        match self.stretches.get_mut((self.count >> self.doublings) as usize) {
            Some(stretch) => *stretch = joined(*stretch, [point; 2]),
            None => self.stretches.push([point; 2]),
        }
        (self.count, self.last) = (self.count + 1, Some(point));
    }

    /// In the order of time.
    pub(crate) fn points(&self) -> Vec<Point> {
        let mut points = Vec::from_iter(self.stretches.iter().flatten().copied().chain(self.last));
        points.sort_by_key(|&(time, _)| time);
        points.dedup();
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_peak_and_the_end_outlast_the_thinning() {
        let mut curve = Curve::default();
        (0..100_000).for_each(|time| curve.add(time, if time == 777 { 1000 } else { time as u64 % 7 }));
        let points = curve.points();
        assert!(points.len() <= 2 * MAX_STRETCHES + 1 && points.contains(&(777, 1000)));
        assert_eq!(points.last(), Some(&(99_999, 99_999 % 7)));
    }
}
