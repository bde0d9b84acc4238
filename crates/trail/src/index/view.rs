//! The rows of a segment that a filter on shapes and times lets through.

use std::ops::Range;

use super::segment::{Column, END_OF_TEXT, Segment};
use crate::Cost;
use crate::line::Shape;
use crate::read::filter::Matcher;
use crate::read::snapshot::Hit;
use crate::time::Nanos;

pub struct View<'a> {
    pub times: &'a [Nanos],
    pub shapes: Vec<Shape<'a>>,
    segment: &'a Segment,
    part: u32,
    rows: Range<usize>,
    shape_of_row: &'a [u32],
    /// For each of `shapes`.
    allowed: Vec<bool>,
}

impl Segment {
    /// `None` if nothing here can match.
    pub fn view(&self, part: u32, matcher: &Matcher) -> Option<View<'_>> {
        let rows = Some(self.rows_within(&matcher.times)).filter(|rows| !rows.is_empty())?;
        let shapes = self.shapes();
        let allowed: Vec<_> = shapes.iter().map(|shape| matcher.allows(shape)).collect();
        let (times, shape_of_row) = (self.column(Column::Times), self.column(Column::Shapes));
        allowed.contains(&true).then_some(View { times, shapes, segment: self, part, rows, shape_of_row, allowed })
    }

    fn shapes(&self) -> Vec<Shape<'_>> {
        let texts = self.column::<u8>(Column::ShapeTexts).split(|byte| *byte == END_OF_TEXT);
        let texts: Vec<_> = texts.map(|text| str::from_utf8(text).unwrap_or_default()).collect();
        let shape = |&[action, requester, server, prefix, tags, platform]: &[_; 6]| Shape {
            action,
            requester,
            server,
            prefix,
            tags,
            platform,
        };
        texts.as_chunks().0.iter().map(shape).collect()
    }
}

impl<'a> View<'a> {
    /// The matching rows, oldest first.
    pub fn matches(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.rows.clone().filter(|row| self.is_allowed(*row))
    }

    pub fn count(&self) -> u64 {
        match self.allowed.contains(&false) {
            true => self.shapes_in_time().iter().map(|shape| u64::from(self.allowed[*shape as usize])).sum(),
            false => self.rows.len() as u64,
        }
    }

    pub fn count_by_shape(&self) -> Vec<u64> {
        let mut counts = vec![0; self.shapes.len()];
        self.shapes_in_time().iter().for_each(|shape| counts[*shape as usize] += 1);
        counts.iter().zip(&self.allowed).map(|(count, allowed)| count * u64::from(*allowed)).collect()
    }

    /// For each of the segment's content hashes, whether a matching row has it. `None` if every row matches.
    pub fn contents_matched(&self) -> Option<Vec<bool>> {
        (self.rows.len() < self.times.len() || self.allowed.contains(&false)).then(|| {
            let mut matched = vec![false; self.segment.content_hashes().len()];
            let contents = &self.segment.column::<u32>(Column::Contents)[self.rows.clone()];
            for (content, shape) in contents.iter().zip(self.shapes_in_time()) {
                matched[*content as usize] |= self.allowed[*shape as usize];
            }
            matched
        })
    }

    /// The matching rows that have a cost.
    pub fn costs(&self) -> impl Iterator<Item = (usize, Cost)> {
        let costs = self.segment.column::<[i64; 5]>(Column::Costs).iter();
        let costs = costs.map(|&[row, ref amounts @ ..]| (row as usize, Cost::unpack(*amounts)));
        costs.filter(|(row, _)| self.rows.contains(row) && self.is_allowed(*row))
    }

    pub fn shape(&self, row: usize) -> &Shape<'a> {
        &self.shapes[self.shape_of_row[row] as usize]
    }

    pub fn hit(&self, row: usize) -> Hit {
        let (offset, len) = self.segment.place(row);
        Hit { time: self.times[row], part: self.part, offset, len }
    }

    fn is_allowed(&self, row: usize) -> bool {
        self.allowed[self.shape_of_row[row] as usize]
    }

    fn shapes_in_time(&self) -> &[u32] {
        &self.shape_of_row[self.rows.clone()]
    }
}
