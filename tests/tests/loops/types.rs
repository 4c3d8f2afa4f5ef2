//! Users' own types, with their methods, operators and traits; `Option`; and closures.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Deref, Index, IndexMut, Mul, Neg};

use accel_runtime::{Element, Fusion, Offload, Present, Target, offload, with_target};
use accel_tests::{compare, counted, device, on_gpu, panic_message, random_vec};
use ndarray::Array2;
use num_traits::Float;

const N: usize = 40;

/// [`compare`] for results that only have `Debug`, which prints distinct numbers differently.
#[track_caller]
fn compare_printed<R: Debug>(case: &str, work: impl Fn() -> R) -> String {
    compare(case, || format!("{:?}", work()))
}

/// For work with a nest that only the original code can run, and which the GPU refuses for this `reason`.
#[track_caller]
fn compare_refused<R: Debug>(reason: &str, work: impl Fn() -> R) {
    let Some(_device) = device() else { return };
    let [serial, mixed] = [Target::Serial, Target::Auto].map(|target| format!("{:?}", with_target(target, &work)));
    assert_eq!(mixed, serial);
    let message = panic_message(|| on_gpu(Fusion::Auto, &work));
    assert!(message.contains(reason), "{message}");
}

fn tabulate<T>(element: impl Fn(i32) -> T) -> Vec<T> {
    (0..N as i32).map(element).collect()
}

#[offload]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Pair<T> {
    x: T,
    y: T,
}

#[offload(routine)]
impl<T: Add<Output = T>> Add for Pair<T> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Pair { x: self.x + other.x, y: self.y + other.y }
    }
}

#[offload(routine)]
impl<T: Float + Element> Mul<T> for Pair<T> {
    type Output = Self;
    fn mul(self, factor: T) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

#[offload(routine)]
impl Mul<Pair<f64>> for f64 {
    type Output = Pair<f64>;
    fn mul(self, Pair { x, y }: Pair<f64>) -> Pair<f64> {
        Pair { x: self * x, y: self * y }
    }
}

#[offload(routine)]
impl<T: Neg<Output = T>> Neg for Pair<T> {
    type Output = Self;
    fn neg(self) -> Self {
        Pair { x: -self.x, y: -self.y }
    }
}

#[offload(routine)]
impl<T: Float + Element> Pair<T> {
    fn splat(value: T) -> Self {
        Pair { x: value, y: value }
    }

    fn dot(&self, other: &Self) -> T {
        self.x * other.x + self.y * other.y
    }

    fn length(self) -> T {
        self.dot(&self).sqrt()
    }
}

/// Whole numbers, so that their sum is the same in any order.
fn pairs() -> Vec<Pair<f64>> {
    tabulate(|i| Pair { x: f64::from(i % 7 - 3), y: f64::from(i % 5) })
}

#[test]
fn a_generic_struct_has_operators_and_methods() {
    #[offload]
    fn stretch<T: Float + Element>(points: &mut [Pair<T>], shift: Pair<T>) {
        #[acc(parallel)]
        for point in points.iter_mut() {
            *point = -(*point + shift) * point.length() + Pair::splat(shift.dot(point));
        }
    }
    #[offload]
    fn double(points: &mut [Pair<f64>]) {
        #[acc(parallel)]
        for i in 0..points.len() {
            points[i] = 2.0_f64 * points[i];
        }
    }
    compare_printed("f32 and f64", || {
        let (mut narrow, mut wide) = (tabulate(|i| Pair { x: i as f32, y: 0.3 }), pairs());
        stretch(&mut narrow, Pair { x: 0.1, y: 0.2 });
        stretch(&mut wide, Pair { x: 0.7, y: -0.2 });
        double(&mut wide);
        (narrow, wide)
    });
}

#[offload]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Reading(u8, f64, i16);

#[test]
fn a_tuple_struct_is_made_and_taken_apart() {
    #[offload]
    fn calibrate(readings: &mut [Reading]) {
        #[acc(parallel)]
        for i in 0..readings.len() {
            let Reading(sensor, .., offset) = readings[i];
            readings[i] = Reading(sensor + 1, readings[i].1 + f64::from(offset), -offset);
            readings[i].0 *= 2;
        }
    }
    compare_printed("padded fields", || {
        let mut readings = tabulate(|i| Reading(i as u8, 0.25, i as i16 - 9));
        calibrate(&mut readings);
        readings
    });
}

#[offload]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Cell {
    #[default]
    Empty,
    Seed(u8),
    Tree {
        height: f32,
        lean: Pair<f64>,
    },
    Burning(Option<bool>),
}

fn cells() -> Vec<Cell> {
    tabulate(|i| match i % 5 {
        0 => Cell::Empty,
        1 | 2 => Cell::Seed(i as u8 % 6),
        3 => Cell::Tree { height: i as f32, lean: Pair { x: 1.0, y: f64::from(i) } },
        _ => Cell::Burning([None, Some(true), Some(false)][i as usize % 3]),
    })
}

#[offload(routine)]
impl Cell {
    fn next(self) -> Self {
        match self {
            Self::Empty => Self::Seed(0),
            Self::Seed(age @ 0..=2) => Self::Seed(age + 1),
            Self::Seed(age) => Self::Tree { height: f32::from(age), lean: Pair::default() },
            Self::Tree { height, .. } if height > 20.0 => Self::Burning(None),
            Self::Tree { height, lean: Pair { x, y } } => {
                Self::Tree { height: height * 2.0, lean: Pair { x: y, y: x } }
            }
            Self::Burning(None | Some(false)) => Self::Burning(Some(true)),
            Self::Burning(Some(true)) => Self::Empty,
        }
    }
}

#[test]
fn enums_with_data_are_elements() {
    #[offload]
    fn grow(forest: &mut [Cell]) {
        for _ in 0..3 {
            #[acc(parallel)]
            for cell in forest.iter_mut() {
                *cell = cell.next();
            }
        }
    }
    compare_printed("every variant", || {
        let mut forest = cells();
        grow(&mut forest);
        forest
    });
}

#[test]
fn a_pattern_lends_the_fields_of_a_variant() {
    #[offload]
    fn prune(forest: &mut [Cell]) {
        #[acc(parallel)]
        for i in 0..forest.len() {
            match &mut forest[i] {
                Cell::Seed(age) => *age += 1,
                Cell::Tree { height, lean } => (*height, lean.y) = (*height / 2.0, 0.0),
                other => *other = Cell::default(),
            }
            if let Cell::Tree { ref mut height, .. } = forest[i] {
                *height += 1.0;
            }
        }
    }
    compare_printed("every variant", || {
        let mut forest = cells();
        prune(&mut forest);
        forest
    });
}

#[test]
fn tuples_and_fixed_arrays_are_elements() {
    #[offload]
    fn mix(tagged: &mut [(u8, [f32; 3])], matrices: &mut Array2<[[i32; 2]; 2]>) {
        #[acc(parallel)]
        for (tag, colour) in tagged.iter_mut() {
            let [red, _, blue] = *colour;
            colour[usize::from(*tag) % 3] = red - blue;
            *tag += 1;
        }
        #[acc(parallel)]
        for matrix in matrices.iter_mut() {
            let [[a, b], [c, d]] = *matrix;
            *matrix = [[d, -b], [-c, a]];
        }
    }
    compare("nested", || {
        let mut tagged = tabulate(|i| (i as u8, [i as f32, 0.5, 2.0]));
        let mut matrices = Array2::from_shape_fn((3, 5), |(i, j)| [[i as i32, 1], [2, j as i32]]);
        mix(&mut tagged, &mut matrices);
        (tagged, matrices)
    });
}

struct Resident {
    tuples: Present<Vec<(i32, f64)>>,
    triples: Present<Box<[[f32; 3]]>>,
    points: Present<Array2<Pair<f64>>>,
    forest: Present<Vec<Cell>>,
}

impl Resident {
    fn new() -> Resident {
        Resident {
            tuples: Present::new(tabulate(|i| (i, 0.5))),
            triples: Present::new(tabulate(|i| [i as f32, 1.0, 2.0]).into_boxed_slice()),
            points: Present::new(Array2::from_shape_vec((N / 2, 2), pairs()).unwrap()),
            forest: Present::new(cells()),
        }
    }

    #[offload]
    fn step(&mut self) {
        #[acc(parallel)]
        for i in 0..N {
            self.tuples[i].1 += f64::from(self.tuples[i].0);
            self.triples[i] = self.triples[i].map(|part| part * 0.5);
            self.forest[i] = self.forest[i].next();
        }
        #[acc(parallel)]
        for point in &mut self.points {
            *point = *point * 1.5;
        }
    }
}

#[test]
fn present_holds_tuples_fixed_arrays_structs_and_enums() {
    compare_printed("with a write by the host between steps", || {
        let mut resident = Resident::new();
        resident.step();
        (resident.tuples[3].0, resident.points[[1, 1]].y, resident.forest[2]) = (-7, 9.0, Cell::Empty);
        resident.step();
        (resident.tuples, resident.triples, resident.points, resident.forest)
    });
}

#[test]
fn present_elements_of_any_type_stay_on_the_device() {
    let Some(_device) = device() else { return };
    let mut resident = Resident::new();
    on_gpu(Fusion::Never, || resident.step());
    let ((), counts) = counted(|| on_gpu(Fusion::Never, || resident.step()));
    assert_eq!((counts.device_nests, counts.bytes_to_device, counts.bytes_to_host), (2, 0, 0));
}

#[offload]
#[derive(Clone, Copy, Debug, Default)]
struct Body {
    at: Pair<f64>,
    speed: Pair<f64>,
    hits: u32,
}

fn bodies() -> Vec<Body> {
    pairs().into_iter().map(|at| Body { at, speed: -at, hits: 1 }).collect()
}

#[test]
fn struct_update_keeps_the_other_fields() {
    #[offload]
    fn bounce(bodies: &mut [Body]) {
        #[acc(parallel)]
        for body in bodies.iter_mut() {
            let old @ Body { at: Pair { x, .. }, hits, .. } = *body;
            *body = if x < 0.0 {
                Body { speed: Pair { x: -old.speed.x, ..old.speed }, hits: hits + 1, ..old }
            } else {
                Body { hits, ..Default::default() }
            };
        }
    }
    compare_printed("nested", || {
        let mut bodies = bodies();
        bounce(&mut bodies);
        bodies
    });
}

#[test]
fn independence_goes_by_field() {
    #[offload]
    fn attract(bodies: &mut [Body]) {
        #[acc(parallel)]
        for i in 0..bodies.len() {
            for j in 0..bodies.len() {
                bodies[i].speed.x += (bodies[j].at + -bodies[i].at).length();
            }
        }
    }
    compare_printed("all pairs", || {
        let mut bodies = bodies();
        attract(&mut bodies);
        bodies
    });
}

#[offload]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[repr(i8)]
enum Level {
    High = 100,
    Low = -3,
    Middle,
}

fn levels() -> Vec<Level> {
    tabulate(|i| [Level::Low, Level::High, Level::Middle][i as usize % 3])
}

#[test]
fn an_enum_is_cast_and_ordered_by_its_discriminant() {
    #[offload]
    fn number(numbers: &mut [(i32, u8, bool)], levels: &[Level]) {
        #[acc(parallel)]
        for i in 0..levels.len() {
            numbers[i] = (levels[i] as i32 + Level::Middle as i32, levels[i] as u8, levels[i] > Level::Middle);
        }
    }
    let numbers = compare("out of order", || {
        let mut numbers = vec![(0, 0, false); N];
        number(&mut numbers, &levels());
        numbers
    });
    assert_eq!(numbers[..3], [(-5, 253, false), (98, 100, true), (-4, 254, false)]);
}

#[test]
fn a_variant_may_have_empty_parentheses() {
    #[offload]
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Event {
        Missed(),
        Hit(usize),
    }
    #[offload]
    fn record(events: &mut [Event]) {
        #[acc(parallel)]
        for i in 0..events.len() {
            events[i] = if i % 2 == 0 { Event::Missed() } else { Event::Hit(i) };
        }
    }
    compare_printed("events", || {
        let mut events = vec![Event::Hit(0); N];
        record(&mut events);
        events
    });
}

#[offload]
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    count: u32,
    total: f64,
    peak: f64,
}

#[offload(routine)]
impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.count += other.count;
        self.total += other.total;
        self.peak = self.peak.max(other.peak);
    }
}

#[offload(routine)]
impl From<f64> for Tally {
    fn from(value: f64) -> Tally {
        Tally { count: 1, total: value, peak: value }
    }
}

#[offload(routine)]
impl From<Tally> for f64 {
    fn from(tally: Tally) -> f64 {
        tally.total + tally.peak
    }
}

#[test]
fn a_primitive_type_converts_from_a_marked_one() {
    #[offload]
    fn worth(values: &mut [f64], small: &[u8]) {
        #[acc(parallel)]
        for i in 0..values.len() {
            let mapped: f64 = small[i..i + 2].iter().copied().map(f64::from).sum();
            values[i] = f64::from(Tally::from(mapped)) + f64::from(small[i]) + f64::from(i % 2 == 0);
            assert_eq!(small[i] < 3, i < 2 || small[i] == 0);
        }
    }
    compare_printed("From", || {
        let mut values = [0.0; 3];
        worth(&mut values, &[1, 2, 3, 4]);
        values
    });
}

#[test]
fn a_reduction_uses_the_operator_of_the_type() {
    #[offload]
    fn summarise(points: &[Pair<f64>]) -> (Pair<f64>, Tally) {
        let (mut centre, mut tally) = (Pair { x: 100.0, y: 0.0 }, Tally::from(1.0));
        #[acc(parallel, reduction(+: centre, tally))]
        for point in points {
            centre = centre + *point;
            tally += Tally::from(point.y);
        }
        (centre, tally)
    }
    compare_printed("Add and AddAssign", || summarise(&pairs()));
}

#[offload(routine)]
impl Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(terms: I) -> Tally {
        let mut sum = Tally::default();
        for term in terms {
            sum += term;
        }
        sum
    }
}

#[offload]
#[derive(Clone, Copy, Debug)]
struct Gain(f64);

#[offload(routine)]
impl Default for Gain {
    fn default() -> Gain {
        Gain(1.5)
    }
}

#[test]
fn from_default_and_sum_are_those_of_the_type() {
    #[offload]
    fn windows(tallies: &mut [Tally], values: &[f64]) {
        #[acc(parallel)]
        for i in 0..tallies.len() {
            let mut tally: Tally = values[i..i + 3].iter().map(|&value| Tally::from(value)).sum();
            let extra: Tally = Gain::default().0.into();
            tally += extra;
            tallies[i] = tally;
        }
    }
    compare_printed("windows of three", || {
        let mut tallies = vec![Tally::default(); N];
        windows(&mut tallies, &random_vec(1, N + 2));
        tallies
    });
}

#[test]
fn option_has_its_usual_methods() {
    #[offload]
    fn fill(results: &mut [[Option<i32>; 6]], slots: &mut [Option<i32>]) {
        #[acc(parallel)]
        for i in 0..slots.len() {
            let (slot, k) = (slots[i], i as i32);
            let even = (k % 2 == 0).then(|| 100 / (k + 1));
            results[i] = [
                slot.map(|value| value * k).filter(|value| *value > 30).or(even),
                slot.and_then(|value| (k % 4 != 0).then(|| value / (k % 4))).or_else(|| (k > 9).then_some(k)),
                slot.zip(even).map(|(a, b)| a - b).or(slot.xor(even)),
                Some(even).flatten().as_ref().copied(),
                Some(slot.map_or(-1, |value| value + 1) + even.unwrap_or_default() + slot.unwrap_or_else(|| -k)),
                if slot.is_some_and(|value| value > 20) || even.is_none() { slots[i].take() } else { slot.and(even) },
            ];
            if k % 5 == 0 {
                *slots[i].get_or_insert_with(|| k * k) += *results[i][0].get_or_insert(7);
            }
        }
    }
    compare("Some and None", || {
        let (mut results, mut slots) = (vec![[None; 6]; N], tabulate(|i| (i % 3 != 0).then_some(i)));
        fill(&mut results, &mut slots);
        (results, slots)
    });
}

#[test]
fn options_steer_control_flow() {
    #[offload(routine)]
    fn grandparent(parents: &[Option<usize>], node: usize) -> Option<usize> {
        let parent = (*parents.get(node)?)?;
        parents[parent]
    }
    #[offload]
    fn climb(depths: &mut [i32], parents: &[Option<usize>]) {
        #[acc(parallel)]
        for i in 0..depths.len() {
            let Some(mut node) = grandparent(parents, i) else { continue };
            let mut depth = 2;
            while let Some(parent) = parents[node] {
                (node, depth) = (parent, depth + 1);
            }
            if let Some(parent) = parents[i]
                && parent % 2 == 0
            {
                depth = -depth;
            }
            depths[i] = depth;
        }
    }
    compare("a binary tree, and nodes beyond it", || {
        let mut depths = vec![0; N + 3];
        climb(&mut depths, &tabulate(|i| (i > 0).then(|| (i as usize - 1) / 2)));
        depths
    });
}

#[offload(routine)]
trait Shape {
    const CORNERS: u32;

    fn unit() -> Self;

    fn area(&self) -> f64;

    fn cost(&self) -> f64 {
        self.area() + f64::from(Self::CORNERS)
    }
}

#[offload]
#[derive(Clone, Copy)]
struct Square(f64);

#[offload]
#[derive(Clone, Copy)]
struct Disc {
    radius: f64,
}

#[offload(routine)]
impl Disc {
    const UNIT: Disc = Disc { radius: 1.0 };
    const PI: f64 = std::f64::consts::PI;

    fn with_diameter(diameter: f64) -> Self {
        Self { radius: diameter / 2.0 }
    }
}

#[offload(routine)]
impl Shape for Square {
    const CORNERS: u32 = 4;

    fn unit() -> Self {
        Self(1.0)
    }

    fn area(&self) -> f64 {
        self.0 * self.0
    }
}

#[offload(routine)]
impl Shape for Disc {
    const CORNERS: u32 = 0;

    fn unit() -> Self {
        Self::UNIT
    }

    fn area(&self) -> f64 {
        Self::PI * self.radius * self.radius
    }

    fn cost(&self) -> f64 {
        3.0 * self.area()
    }
}

#[test]
fn a_trait_is_called_through_a_bound() {
    #[offload]
    fn price<S: Shape + Offload>(shapes: &[S]) -> Vec<f64> {
        let mut prices = vec![0.0; shapes.len()];
        #[acc(parallel)]
        for i in 0..shapes.len() {
            prices[i] = shapes[i].cost() / S::unit().area() + f64::from(S::CORNERS);
        }
        prices
    }
    compare("a default method, and one that overrides it", || {
        (price(&tabulate(|i| Square(f64::from(i)))), price(&tabulate(|i| Disc { radius: f64::from(i) })))
    });
}

#[test]
fn traits_and_associated_items_are_named_by_path() {
    #[offload]
    fn price(prices: &mut [f64]) {
        #[acc(parallel)]
        for price in prices.iter_mut() {
            let (square, disc) = (Square(*price), Disc::with_diameter(*price));
            *price = Shape::cost(&square) + <Disc as Shape>::cost(&disc) * Disc::UNIT.radius - Disc::PI;
        }
    }
    compare("two impls in one nest", || {
        let mut prices = random_vec(1, N);
        price(&mut prices);
        prices
    });
}

#[offload]
#[derive(Debug)]
struct Image<T> {
    title: String,
    width: usize,
    pixels: Vec<T>,
}

#[offload(routine)]
impl<T> Index<[usize; 2]> for Image<T> {
    type Output = T;
    fn index(&self, [row, column]: [usize; 2]) -> &T {
        &self.pixels[row * self.width + column]
    }
}

#[offload(routine)]
impl<T> IndexMut<[usize; 2]> for Image<T> {
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut T {
        &mut self.pixels[row * self.width + column]
    }
}

#[offload(routine)]
impl<T> Image<T> {
    fn row(&self, row: usize) -> &[T] {
        &self.pixels[row * self.width..][..self.width]
    }
}

fn image<T>(pixels: Vec<T>) -> Image<T> {
    Image { title: "eight by five".to_owned(), width: 5, pixels }
}

#[test]
fn a_grid_is_read_and_written_through_its_own_index() {
    #[offload]
    fn gradient(slopes: &mut Image<Pair<f64>>, heights: &Image<f64>) {
        #[acc(parallel)]
        for i in 1..N / 5 {
            for j in 1..heights.width {
                slopes[[i, j]].x = heights[[i, j]] - heights[[i - 1, j]];
                slopes[[i, j]].y += heights[[i, j]] - heights[[i, j - 1]];
            }
        }
    }
    compare_printed("scalars and structs", || {
        let mut slopes = image(pairs());
        gradient(&mut slopes, &image(random_vec(1, N)));
        (slopes.title, slopes.pixels)
    });
}

#[test]
fn routines_return_references_and_sub_slices() {
    #[offload(routine)]
    fn longer<'a>(a: &'a Pair<f64>, b: &'a Pair<f64>) -> &'a Pair<f64> {
        if a.length() > b.length() { a } else { b }
    }
    #[offload(routine)]
    fn height(point: &mut Pair<f64>) -> &mut f64 {
        &mut point.y
    }
    #[offload]
    fn pick(picked: &mut [Pair<f64>], image: &Image<Pair<f64>>) {
        #[acc(parallel)]
        for i in 0..picked.len() {
            let row = image.row(i);
            picked[i] = *longer(&row[0], &row[row.len() - 1]);
            *height(&mut picked[i]) -= row.iter().map(|point| point.y).sum::<f64>();
        }
    }
    compare_printed("chosen by a condition", || {
        let mut picked = vec![Pair::default(); N / 5];
        pick(&mut picked, &image(pairs()));
        picked
    });
}

#[test]
fn a_mutable_reference_that_a_condition_chooses_runs_on_the_host() {
    #[offload(routine)]
    fn smaller_part(point: &mut Pair<f64>) -> &mut f64 {
        if point.x < point.y { &mut point.x } else { &mut point.y }
    }
    #[offload]
    fn lower(points: &mut [Pair<f64>]) {
        #[acc(parallel)]
        for i in 0..points.len() {
            *smaller_part(&mut points[i]) -= 0.5;
        }
    }
    compare_refused("chooses between", || {
        let mut points = pairs();
        lower(&mut points);
        points
    });
}

#[offload]
#[derive(Debug)]
struct Generator(u32);

#[offload(routine)]
impl Generator {
    fn draw(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.0 >> 24
    }
}

#[test]
fn routines_change_what_they_borrow() {
    #[offload(routine)]
    fn fill(row: &mut [u32], generator: &mut Generator, draws: &mut u32) {
        for slot in row {
            *slot = generator.draw() * 256 + generator.draw();
            *draws += 2;
        }
    }
    #[offload]
    fn scatter(values: &mut [u32], generators: &mut [Generator]) {
        #[acc(parallel)]
        for (row, generator) in values.chunks_mut(3).zip(generators.iter_mut()) {
            let mut draws = 0;
            fill(row, generator, &mut draws);
            row[0] += draws;
        }
    }
    compare_printed("a row, an element and a local", || {
        let (mut values, mut generators) = (vec![0; 3 * N - 1], tabulate(|i| Generator(i as u32)));
        scatter(&mut values, &mut generators);
        (values, generators)
    });
}

#[test]
fn a_routine_reads_an_array_that_the_nest_writes() {
    #[offload(routine)]
    fn neighbours(values: &[f64], i: usize) -> f64 {
        values[i - 1] + values[i + 1]
    }
    #[offload]
    fn relax(values: &mut [f64]) {
        #[acc(parallel)]
        for i in 1..N / 2 {
            values[2 * i] = 0.5 * neighbours(values, 2 * i);
        }
    }
    compare("even elements from odd ones", || {
        let mut values = random_vec(1, N);
        relax(&mut values);
        values
    });
}

#[test]
fn closures_and_functions_are_values() {
    #[offload(routine)]
    fn twice(f: impl Fn(f64) -> f64, x: f64) -> f64 {
        f(f(x))
    }
    #[offload(routine)]
    fn visit<F: FnMut(usize)>(count: usize, mut f: F) {
        for k in 0..count {
            f(k);
        }
    }
    #[offload(routine)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
    #[offload]
    fn transform(results: &mut [[f64; 3]], values: &[f64], scale: f64) {
        #[acc(parallel)]
        for i in 0..results.len() {
            let shifted = |x: f64| x * scale + values[i];
            let mut total = 0.0;
            visit(3, |k| total += shifted(values[i + k]));
            let window: [f64; 3] = std::array::from_fn(|k| twice(shifted, values[i + k]));
            results[i] = window.map(cube).map(|x| twice(cube, x) + twice(f64::abs, total));
        }
    }
    compare("Fn and FnMut", || {
        let mut results = vec![[0.0; 3]; N];
        transform(&mut results, &random_vec(1, N + 2), 0.3);
        results
    });
}

#[offload]
fn relations<T: Offload + PartialOrd>(values: &[T]) -> Array2<[bool; 6]> {
    let mut table = Array2::default((values.len(), values.len()));
    #[acc(parallel)]
    for i in 0..values.len() {
        for j in 0..values.len() {
            let (a, b) = (&values[i], &values[j]);
            table[[i, j]] = [a == b, a != b, a < b, a <= b, a > b, a >= b];
        }
    }
    table
}

#[test]
fn derived_comparisons_go_by_variant_and_then_by_field() {
    let points = [(0.0, 1.0), (-0.0, 1.0), (0.0, f64::NAN), (f64::NAN, 0.0), (1.0, -1.0)].map(|(x, y)| Pair { x, y });
    compare("structs", || relations(&points));
    compare("enums", || relations(&cells()[..15]));
    compare("options", || relations(&[None, Some(Level::High), Some(Level::Low)]));
}

/// Compares by its last digit.
#[offload]
#[derive(Clone, Copy)]
struct Digit(i32);

#[offload(routine)]
impl PartialEq for Digit {
    fn eq(&self, other: &Digit) -> bool {
        self.0 % 10 == other.0 % 10
    }
}

#[offload(routine)]
impl PartialOrd for Digit {
    fn partial_cmp(&self, other: &Digit) -> Option<Ordering> {
        (self.0 % 10).partial_cmp(&(other.0 % 10))
    }
}

#[test]
fn marked_comparisons_are_called() {
    #[offload]
    fn relate(results: &mut [[bool; 5]], pivot: Digit) {
        #[acc(parallel)]
        for i in 0..results.len() {
            let digit = Digit(i as i32);
            results[i] = [digit == pivot, digit != pivot, digit < pivot, digit >= pivot, Some(digit) == Some(pivot)];
        }
    }
    compare("on a concrete type", || {
        let mut results = [[false; 5]; N];
        relate(&mut results, Digit(14));
        results
    });
}

#[test]
fn generic_code_calls_marked_comparisons() {
    let digits = [3, 13, 21, 9].map(Digit);
    compare("alone", || relations(&digits));
    let pairs = digits.map(|x| Pair { x, y: Digit(x.0 / 10) });
    compare_refused("`Digit` neither derives `PartialOrd`", || relations(&pairs));
}

#[test]
fn a_field_that_no_nest_touches_may_be_of_any_type() {
    #[offload]
    #[derive(Debug)]
    struct Account {
        owner: String,
        balance: i64,
    }
    #[offload(routine)]
    impl Account {
        fn deposit(&mut self, amount: i64) {
            self.balance += amount;
        }
    }
    #[offload]
    fn pay(accounts: &mut [Account]) {
        #[acc(parallel)]
        for (i, account) in accounts.iter_mut().enumerate() {
            account.deposit(i as i64);
        }
    }
    compare("a String", || {
        let mut accounts = tabulate(|i| Account { owner: i.to_string(), balance: 5 });
        pay(&mut accounts);
        accounts.into_iter().map(|account| (account.owner, account.balance)).collect::<Vec<_>>()
    });
}

#[test]
fn a_generic_nest_needs_no_bound_but_offload() {
    #[offload]
    fn exchange<T: Offload>(a: &mut [T], b: &mut [T]) {
        #[acc(parallel)]
        for i in 0..a.len() {
            std::mem::swap(&mut a[i], &mut b[i]);
        }
    }
    fn check<T: Offload + Debug>(case: &str, make: impl Fn() -> Vec<T>) {
        compare_printed(case, || {
            let mut values = make();
            let (a, b) = values.split_at_mut(N / 2);
            exchange(a, b);
            values
        });
    }
    check("numbers", || tabulate(|i| i));
    check("tuples", || tabulate(|i| (i, [Some(i as u8); 2])));
    check("enums", cells);
    check("a struct that is not Copy", || tabulate(|i| Generator(i as u32)));
}

#[test]
fn a_variant_is_known_by_what_its_name_means() {
    use Level::{High as Low, Low as High, Middle as Between};
    #[offload]
    fn flip(levels: &mut [Level], numbers: &mut [i32]) {
        #[acc(parallel)]
        for i in 0..levels.len() {
            (levels[i], numbers[i]) = match levels[i] {
                Low => (Between, 1),
                High => (Low, 2),
                Between => (High, 3),
            };
        }
    }
    compare_printed("swapped names", || {
        let (mut levels, mut numbers) = (levels(), vec![0; N]);
        flip(&mut levels, &mut numbers);
        assert_eq!((levels[0], numbers[0]), (Level::High, 2));
        (levels, numbers)
    });
}

#[test]
fn a_tuple_calls_the_eq_and_the_ne_of_its_parts() {
    #[offload]
    #[derive(Clone, Copy)]
    struct Fuzzy(i32);
    #[offload(routine)]
    #[expect(clippy::partialeq_ne_impl, reason = "the test tells `ne` from the negation of `eq`")]
    impl PartialEq for Fuzzy {
        fn eq(&self, other: &Fuzzy) -> bool {
            (self.0 - other.0).abs() < 2
        }
        fn ne(&self, other: &Fuzzy) -> bool {
            self.0 != other.0
        }
    }
    #[offload]
    fn relate(results: &mut [[bool; 4]]) {
        #[acc(parallel)]
        for i in 0..results.len() {
            let (a, b) = (Fuzzy(i as i32), Fuzzy(1));
            results[i] = [a == b, a != b, (a, 1) == (b, 1), (a, 1) != (b, 1)];
        }
    }
    let results = compare("equal, near and far", || {
        let mut results = [[false; 4]; 4];
        relate(&mut results);
        results
    });
    assert_eq!(results[0], [true; 4]);
}

#[test]
fn an_overloaded_assignment_evaluates_its_left_side_first() {
    #[offload(routine)]
    fn advance(cursor: &mut usize) -> usize {
        *cursor += 1;
        *cursor
    }
    #[offload]
    fn order(results: &mut [([usize; 3], [f64; 3])]) {
        #[acc(parallel)]
        for result in results.iter_mut() {
            let (mut numbers, mut cursor) = ([0_usize; 3], 0);
            numbers[advance(&mut cursor)] += advance(&mut cursor);
            let (mut tallies, mut cursor) = ([Tally::default(); 3], 0);
            tallies[advance(&mut cursor)] += Tally::from(advance(&mut cursor) as f64);
            *result = (numbers, tallies.map(|tally| tally.total));
        }
    }
    let results = compare("built in and overloaded", || {
        let mut results = [([0; 3], [0.0; 3]); 2];
        order(&mut results);
        results
    });
    assert_eq!(results[0], ([0, 0, 1], [0.0, 2.0, 0.0]));
}

#[offload(routine)]
impl Gain {
    fn level(&self) -> f64 {
        self.0
    }
    fn raise(&mut self, step: f64) {
        self.0 += step;
    }
}

#[test]
fn a_method_chooses_between_index_and_index_mut() {
    /// Reads go to the front, and writes to the back.
    #[offload]
    struct Buffers {
        front: Vec<Gain>,
        back: Vec<Gain>,
    }
    #[offload(routine)]
    impl Index<usize> for Buffers {
        type Output = Gain;
        fn index(&self, i: usize) -> &Gain {
            &self.front[i]
        }
    }
    #[offload(routine)]
    impl IndexMut<usize> for Buffers {
        fn index_mut(&mut self, i: usize) -> &mut Gain {
            &mut self.back[i]
        }
    }
    #[offload]
    fn accumulate(buffers: &mut Buffers) {
        #[acc(parallel)]
        for i in 0..N {
            let level = buffers[i].level();
            buffers[i].raise(level);
        }
    }
    compare_printed("two buffers", || {
        let mut buffers = Buffers { front: tabulate(|i| Gain(f64::from(i))), back: vec![Gain(0.5); N] };
        accumulate(&mut buffers);
        (buffers.front, buffers.back)
    });
}

/// Asserts that the device refuses a nest of `work`, where it would have to guess what a `Deref` does.
#[track_caller]
fn assert_refused_for_deref<R>(case: &str, work: impl FnOnce() -> R) {
    let Some(_device) = device() else { return };
    let message = panic_message(|| on_gpu(Fusion::Never, work));
    assert!(message.contains("cannot run on the GPU"), "{case}: {message}");
}

mod hidden {
    use super::{Deref, Pair, offload};

    /// Outside this module, `.x` is the field of the target.
    #[offload]
    #[derive(Clone, Copy)]
    pub(super) struct Masked {
        x: f64,
        target: Pair<f64>,
    }

    impl Masked {
        pub(super) fn new(target: Pair<f64>) -> Masked {
            Masked { x: -100.0, target }
        }

        pub(super) fn own_x(&self) -> f64 {
            self.x
        }
    }

    impl Deref for Masked {
        type Target = Pair<f64>;
        fn deref(&self) -> &Pair<f64> {
            &self.target
        }
    }
}

#[test]
fn a_private_field_does_not_hide_that_of_a_deref_target() {
    #[offload]
    fn read(results: &mut [f64], masked: hidden::Masked) {
        #[acc(parallel)]
        for i in 0..results.len() {
            results[i] = masked.x;
        }
    }
    let masked = hidden::Masked::new(Pair { x: 1.0, y: 2.0 });
    let results = compare("read before the loop", || {
        let mut results = [masked.own_x(); 3];
        read(&mut results, masked);
        results
    });
    assert_eq!(results, [1.0; 3]);
}

#[test]
fn a_field_of_an_element_that_a_deref_reaches_keeps_the_nest_off_the_device() {
    #[offload]
    fn read(results: &mut [f64], masked: &[hidden::Masked]) {
        #[acc(parallel)]
        for i in 0..results.len() {
            let element = masked[i];
            results[i] = element.x;
        }
    }
    assert_refused_for_deref("behind a private one of its name", || {
        let mut results = vec![0.0; N];
        read(&mut results, &pairs().into_iter().map(hidden::Masked::new).collect::<Vec<_>>());
        results
    });
}

#[offload(routine)]
impl Add<&Pair<f64>> for Gain {
    type Output = Gain;
    fn add(self, point: &Pair<f64>) -> Gain {
        Gain(self.0 + point.x)
    }
}

#[test]
fn an_operand_that_a_deref_coerces_keeps_the_nest_off_the_device() {
    #[offload]
    fn raise(gains: &mut [Gain], masked: &[hidden::Masked]) {
        #[acc(parallel)]
        for i in 0..gains.len() {
            gains[i] = gains[i] + &masked[i];
        }
    }
    assert_refused_for_deref("a wrapper with a field of the same name", || {
        let mut gains = vec![Gain(0.5); N];
        raise(&mut gains, &pairs().into_iter().map(hidden::Masked::new).collect::<Vec<_>>());
        format!("{gains:?}")
    });
}

#[test]
fn an_argument_that_a_deref_coerces_keeps_the_nest_off_the_device() {
    #[offload]
    struct Second(Pair<f64>, Pair<f64>);
    impl Deref for Second {
        type Target = Pair<f64>;
        fn deref(&self) -> &Pair<f64> {
            &self.1
        }
    }
    #[offload(routine)]
    fn across(point: &Pair<f64>) -> f64 {
        point.x
    }
    #[offload]
    fn read(results: &mut [f64], points: &[Pair<f64>]) {
        #[acc(parallel)]
        for i in 0..results.len() {
            let both = Second(points[i], -points[i]);
            results[i] = across(&both) * 10.0 + both.0.y;
        }
    }
    assert_refused_for_deref("a wrapper", || {
        let mut results = vec![0.0; N];
        read(&mut results, &pairs());
        results
    });
}

#[test]
fn a_deref_to_a_number_does_not_lend_it_the_operators_of_the_wrapper() {
    #[offload]
    struct Last(f64, f64);
    impl Deref for Last {
        type Target = f64;
        fn deref(&self) -> &f64 {
            &self.1
        }
    }
    #[offload(routine)]
    impl Mul<f64> for Last {
        type Output = f64;
        fn mul(self, factor: f64) -> f64 {
            self.0 * factor
        }
    }
    #[offload(routine)]
    fn triple(value: &f64) -> f64 {
        *value * 3.0
    }
    #[offload]
    fn read(results: &mut [f64]) {
        #[acc(parallel)]
        for i in 0..results.len() {
            let last = Last(100.0, i as f64);
            results[i] = triple(&last);
        }
    }
    assert_refused_for_deref("a number", || {
        let mut results = [0.0; 3];
        read(&mut results);
        assert_eq!(results, [0.0, 3.0, 6.0]);
    });
}

#[test]
fn a_deref_to_a_slice_does_not_lend_it_the_index_of_the_wrapper() {
    #[offload]
    struct Tail([f64; 3]);
    impl Deref for Tail {
        type Target = [f64];
        fn deref(&self) -> &[f64] {
            &self.0[1..]
        }
    }
    #[offload(routine)]
    impl Index<usize> for Tail {
        type Output = f64;
        fn index(&self, i: usize) -> &f64 {
            &self.0[i]
        }
    }
    #[offload(routine)]
    fn head(values: &[f64]) -> f64 {
        values[0]
    }
    #[offload]
    fn read(results: &mut [f64]) {
        #[acc(parallel)]
        for i in 0..results.len() {
            let tail = Tail([100.0, i as f64, 3.0]);
            results[i] = head(&tail);
        }
    }
    assert_refused_for_deref("a slice", || {
        let mut results = [0.0; 3];
        read(&mut results);
        assert_eq!(results, [0.0, 1.0, 2.0]);
    });
}

#[test]
fn the_device_sees_what_the_original_code_writes_through_a_method() {
    #[offload]
    struct Table {
        cells: [f64; 100],
    }
    #[offload(routine)]
    impl Table {
        fn at(&self, i: usize) -> f64 {
            self.cells[i]
        }

        fn set(&mut self, i: usize, value: f64) {
            self.cells[i] = value;
        }
    }
    #[offload]
    fn read_around_a_write(table: &mut Table, out: &mut [f64]) {
        #[acc(parallel)]
        for i in 0..out.len() {
            out[i] = table.at(i);
        }
        #[acc(parallel)]
        for i in 0..out.len() {
            table.set(i, 7.0);
        }
        #[acc(parallel)]
        for i in 0..out.len() {
            out[i] += table.at(i);
        }
    }
    let Some(_device) = device() else { return };
    let mut out = [0.0; 100];
    with_target(Target::Auto, || read_around_a_write(&mut Table { cells: [1.0; 100] }, &mut out));
    assert_eq!(out, [8.0; 100]);
}

#[test]
fn the_device_sees_what_the_original_code_writes_to_a_small_table() {
    #[offload(routine)]
    fn bump(table: &mut [f64; 4]) {
        table[1] += 10.0;
    }
    #[offload]
    fn write_around_a_write(table: &mut [f64; 4]) {
        #[acc(parallel)]
        for i in 0..4 {
            table[i] = i as f64;
        }
        #[acc(serial)]
        {
            bump(table);
        }
        #[acc(parallel)]
        for i in 0..4 {
            table[i] *= 2.0;
        }
    }
    let Some(_device) = device() else { return };
    let mut table = [0.0; 4];
    with_target(Target::Auto, || write_around_a_write(&mut table));
    assert_eq!(table, [0.0, 22.0, 4.0, 6.0]);
}

#[test]
fn a_write_through_a_mutable_reference_from_outside_is_kept() {
    #[offload]
    #[derive(Debug)]
    struct Counter(u32);
    #[offload]
    struct Holder<'a> {
        counter: &'a mut Counter,
    }
    #[offload(routine)]
    fn next(counter: &mut Counter) -> u32 {
        counter.0 += 1;
        counter.0
    }
    #[offload(routine)]
    fn double(number: &mut u32) {
        *number *= 2;
    }
    #[offload(routine)]
    fn next_held(holder: &mut Holder) -> u32 {
        next(holder.counter)
    }
    #[offload]
    fn draw(out: &mut [u32], counter: &mut Counter, number: &mut u32, holder: &mut Holder) {
        #[acc(parallel)]
        for i in 0..out.len() {
            out[i] = next(counter);
        }
        #[acc(parallel)]
        for i in 0..out.len() {
            out[i] += 100 * next_held(holder);
        }
        #[acc(serial)]
        {
            double(number);
        }
    }
    compare_refused("from outside through a reference", || {
        let (mut out, mut counter, mut held, mut number) = ([0; 5], Counter(0), Counter(10), 3);
        draw(&mut out, &mut counter, &mut number, &mut Holder { counter: &mut held });
        (out, counter, held, number)
    });
}
