//! The macro copies a nest's body twice, and rustc still shows a mistake in it once.

use accel_runtime::offload;

// Valid: what the cases below use.
#[offload]
#[derive(Clone, Copy)]
struct Point {
    x: f64,
}
#[offload(routine)]
impl Point {
    fn shift(&mut self, by: f64) {
        self.x += by;
    }
}
#[offload(routine)]
fn twice(x: f64) -> f64 {
    2.0 * x
}

#[offload]
fn index_of_another_type(a: &mut [f64], b: &[f64], k: i32) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[k];
    }
}

#[offload]
fn misspelt_method(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[i].sqr();
    }
}

#[offload]
fn misspelt_function(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = twise(b[i]);
    }
}

#[offload]
fn misspelt_argument(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = twice(factr);
    }
}

#[offload]
fn integer_argument(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = twice(2);
    }
}

#[offload]
fn integer_argument_of_a_method(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[i].max(0);
    }
}

#[offload]
fn integer_branch(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = if b[i] > 0.0 { 1.0 } else { 0 };
    }
}

#[offload]
fn integer_field(p: &mut [Point]) {
    #[acc(parallel)]
    for i in 0..9 {
        p[i].x = 1;
    }
}

#[offload]
fn integer_in_a_struct(p: &mut [Point]) {
    #[acc(parallel)]
    for i in 0..9 {
        p[i] = Point { x: 1 };
    }
}

#[offload]
fn result_of_a_method(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b.len();
    }
}

#[offload]
fn result_of_a_cast(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[i] as f32;
    }
}

#[offload]
fn star_on_a_number(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = *b[i];
    }
}

#[offload(routine)]
fn semicolon_after_the_result(x: f64) -> f64 {
    let _ = x * x;
}

#[offload]
fn index_of_a_number(a: &mut [f64], w: f64) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = w[i];
    }
}

#[offload]
fn type_that_is_not_imported(a: &mut Array2<f64>) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        a[[i, 0]] = 1.0;
    }
    a.fill(0.0);
}

#[offload]
fn method_of_an_array_on_a_number(a: &mut [usize], w: f64) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = w.len();
    }
}

#[offload]
fn index_of_a_number_without_a_spelled_type(a: &mut [f64], n: usize) {
    let m = 2 * n;
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = m[i];
    }
}

#[offload]
fn missing_argument_of_a_built_in_method(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b[i].max();
    }
}

#[offload]
fn missing_argument_of_a_marked_method(p: &mut [Point]) {
    #[acc(parallel)]
    for i in 0..9 {
        p[i].shift();
    }
}

#[offload]
fn extra_argument_of_a_marked_method(p: &mut [Point]) {
    #[acc(parallel)]
    for i in 0..9 {
        p[i].shift(1.0, 2.0);
    }
}

#[offload]
fn wrong_argument_of_a_marked_method(p: &mut [Point], k: i32) {
    #[acc(parallel)]
    for i in 0..9 {
        p[i].shift(k);
    }
}

#[offload]
fn wrong_argument_by_path(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = f64::sqrt(i);
    }
}

#[offload]
fn wrong_start_of_a_fold(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b.iter().fold(0, |sum, x| sum + x);
    }
}

#[offload]
fn unknown_type(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = Nowhere::make(1.0);
    }
}

#[offload]
fn maximum_of_floats(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = std::cmp::max(b[i], 0.0);
    }
}

#[offload]
fn assignment_as_a_condition(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        if i = 0 {
            a[i] = 1.0;
        }
    }
}

#[offload]
fn wrong_term(mut top: f64) {
    #[acc(parallel)]
    for i in 0..9 {
        top = top.max(i);
    }
}

#[offload]
fn misspelt_total(count: usize) {
    #[acc(parallel)]
    for i in 0..9 {
        cuont += i;
    }
}

#[offload]
fn ends_of_two_types(a: &mut [f64], start: usize, end: i32) {
    #[acc(parallel)]
    for i in start..end {
        a[i] = 1.0;
    }
}

#[offload]
fn method_without_parentheses(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len {
        a[i] = 1.0;
    }
}

#[offload]
fn no_enumerate(a: &mut [f64]) {
    #[acc(parallel)]
    for (i, x) in a.iter_mut() {
        *x = i as f64;
    }
}

#[offload]
fn iter_for_iter_mut(a: &mut [f64]) {
    #[acc(parallel)]
    for x in a.iter() {
        *x = 1.0;
    }
}

#[offload(routine)]
fn integer_factor(x: f64) -> f64 {
    x * 2
}

#[offload]
fn wrong_index_on_the_host(a: &mut [f64], k: i32) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = 1.0;
    }
    a[k] = 0.0;
}

#[offload]
fn wrong_fill_on_the_host(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = 1.0;
    }
    a.fill(0);
}

#[offload]
fn missing_argument_on_the_host(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = 1.0;
    }
    <[f64]>::rotate_left(a);
}

#[offload]
fn wrong_range_of_an_argument(a: &mut [f64], k: i32) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = 1.0;
    }
    <[f64]>::reverse(&mut a[k..]);
}

#[offload]
fn missing_conversion(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = f64::from(i as usize);
    }
}

#[offload]
fn unlike_sides_of_an_assertion(a: &[f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        assert_eq!(a[i], i);
    }
}

#[offload]
fn key_of_another_type(bins: &mut [u32], keys: &[u32]) {
    #[acc(parallel)]
    for i in 0..9 {
        #[acc(atomic)]
        {
            bins[keys[i]] += 1;
        }
    }
}

#[offload]
fn atomic_term_of_another_type(bins: &mut [f64], keys: &[usize]) {
    #[acc(parallel)]
    for i in 0..9 {
        #[acc(atomic)]
        {
            bins[keys[i]] += 1;
        }
    }
}

#[offload]
fn captured_term_of_another_type(a: &mut [u32], next: &mut [u32]) {
    #[acc(parallel)]
    for i in 0..9 {
        let old;
        #[acc(atomic)]
        {
            old = next[0];
            next[0] += 1.0;
        }
        a[i] = old;
    }
}

#[offload]
fn key_of_another_type_in_a_reduced_array(bins: &mut [u32; 4], keys: &[u8]) {
    #[acc(parallel)]
    for i in 0..9 {
        bins[keys[i]] += 1;
    }
}

#[offload]
fn term_of_another_type_in_a_reduced_array(bins: &mut [u32; 4], keys: &[usize]) {
    #[acc(parallel)]
    for i in 0..9 {
        bins[keys[i]] += 1.0;
    }
}

#[offload]
fn printed_tuple(a: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        println!("{}", (i, a[i]));
    }
}

#[offload]
fn printed_struct_from_outside(origin: Point) {
    #[acc(parallel)]
    for i in 0..9 {
        eprintln!("{i} {origin:?}");
    }
}

#[offload]
fn struct_in_a_panic(p: &[Point]) {
    #[acc(parallel)]
    for i in 0..9 {
        assert!(p[i].x > 0.0, "{}", p[i]);
    }
}

// Valid: Rust takes this term, and only a nest does not.
#[offload]
#[derive(Clone, Copy)]
struct Mass(f64);
#[offload(routine)]
impl std::ops::AddAssign<Mass> for f64 {
    fn add_assign(&mut self, mass: Mass) {
        *self += mass.0;
    }
}

#[offload]
fn atomic_term_of_a_marked_type(bins: &mut [f64], masses: &[Mass]) {
    #[acc(parallel)]
    for i in 0..9 {
        #[acc(atomic)]
        {
            bins[i % 2] += masses[i];
        }
    }
}

#[offload]
fn signed_indices(a: &mut ndarray::Array2<f64>, b: &ndarray::Array2<f64>, k: i32) {
    #[acc(parallel)]
    for i in 0..9 {
        a[[i, 0]] = b[[k, k]];
    }
}

#[offload]
fn signed_index_in_a_tuple(a: &mut ndarray::Array2<f64>, k: i32) {
    #[acc(parallel)]
    for i in 0..9 {
        a[(i, k)] = 1.0;
    }
}

#[offload]
fn narrow_index_of_a_vector(a: &mut ndarray::Array1<f64>, points: &ndarray::Array1<Point>, keys: &[u32]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = points[keys[i]].x;
    }
}

#[offload]
fn narrow_keys_of_a_matrix(bins: &mut ndarray::Array2<u32>, keys: &[[u32; 2]]) {
    #[acc(parallel)]
    for i in 0..9 {
        #[acc(atomic)]
        {
            bins[keys[i]] += 1;
        }
    }
}

#[offload]
fn misspelt_function_of_a_number(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = f64::powff(b[i], 2.0);
    }
}

#[offload(routine)]
fn misspelt_constructor() -> f64 {
    Point::origin().x
}

// Valid: what the cases below use.
#[offload]
#[derive(Clone, Copy)]
struct Arrow {
    x: f64,
}
#[offload(routine)]
impl Arrow {
    fn of(x: f64) -> Arrow {
        Arrow { x }
    }
    fn along(&self, other: &Arrow) -> f64 {
        self.x * other.x
    }
    fn plus(self, other: Arrow) -> Arrow {
        Arrow { x: self.x + other.x }
    }
}
#[offload]
#[derive(Clone, Copy)]
enum Cell {
    Wall,
    Fluid(f64),
}

#[offload]
fn argument_without_its_borrow(a: &mut [f64], v: &[Arrow]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = v[i].along(v[0]);
    }
}

#[offload]
fn argument_with_a_needless_borrow(a: &mut [f64], v: &[Arrow]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = v[i].plus(&v[0]).x;
    }
}

#[offload]
fn receiver_without_its_borrow(a: &mut [f64], v: &[Arrow]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = Arrow::along(v[i], &v[0]);
    }
}

#[offload]
fn method_with_another_result(a: &mut [f64], v: &[Arrow]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = v[i].plus(v[0]);
    }
}

#[offload]
fn call_as_a_wrong_argument(v: &mut [Arrow], counts: &[u32]) {
    #[acc(parallel)]
    for i in 0..9 {
        v[i] = Arrow::of(counts[i].pow(2));
    }
}

#[offload]
fn misspelt_function_of_references(a: &mut [f64], v: &[Arrow]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = Arrow::alng(&v[i], &v[0]);
    }
}

#[offload]
fn field_of_a_variant(cells: &mut [Cell]) {
    #[acc(parallel)]
    for i in 0..9 {
        cells[i] = Cell::Fluid(1);
    }
}

#[offload]
fn misspelt_variant(cells: &mut [Cell]) {
    #[acc(parallel)]
    for i in 0..9 {
        cells[i] = Cell::Flud(1.0);
    }
}

#[offload]
fn misspelt_variant_in_a_pattern(a: &mut [f64], cells: &[Cell]) {
    #[acc(parallel)]
    for i in 0..9 {
        if let Cell::Flud(x) = cells[i] {
            a[i] = x;
        }
    }
}

#[offload]
fn missing_arm(a: &mut [f64], cells: &[Cell]) {
    #[acc(parallel)]
    for i in 0..9 {
        match cells[i] {
            Cell::Wall => a[i] = 0.0,
        }
    }
}

#[offload]
fn missing_operator(v: &mut [Arrow]) {
    #[acc(parallel)]
    for i in 0..9 {
        v[i] = v[i] * 2.0;
    }
}

#[offload]
fn missing_update(v: &mut [Arrow], step: Arrow) {
    #[acc(parallel)]
    for i in 0..9 {
        v[i] += step;
    }
}

#[offload]
fn missing_comparison(a: &mut [f64], v: &[Arrow]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = if v[i] < v[0] { 1.0 } else { 0.0 };
    }
}

#[offload]
fn method_of_a_bare_literal(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = 2.0.sqrt();
    }
}

#[offload]
fn index_in_parentheses(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b(i);
    }
}

#[offload]
fn assignment_to_a_value(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i].abs() = 1.0;
    }
}

#[offload]
fn function_of_values_on_references(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b.iter().fold(0.0, f64::max);
    }
}

#[offload(routine)]
fn caret_for_a_power(b: &[f64]) -> f64 {
    b[0] ^ 2
}

#[offload]
fn sum_without_its_type(a: &mut [f64], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b.iter().sum() / 2.0;
    }
}

#[offload]
fn function_of_a_slice(a: &mut [usize], b: &[f64]) {
    #[acc(parallel)]
    for i in 0..9 {
        a[i] = b.chunks(3).map(<[f64]>::len).sum();
    }
}

fn main() {}
