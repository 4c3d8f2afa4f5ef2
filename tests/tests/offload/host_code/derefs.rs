//! An array may be behind any `Deref`, and stays mapped where no `Deref` of the user's could notice.

use std::cell::{Cell, RefCell};
use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, counted, device, on_gpu};

struct Level {
    u: Vec<f32>,
    v: Vec<f32>,
    step: f32,
}

fn level() -> Level {
    Level { u: vec![0.0; 100], v: vec![0.0; 100], step: 1.0 }
}

/// Makes a struct deref to a place in it.
macro_rules! derefs {
    ($ty:ty => $target:ty, |$this:ident| $place:expr) => {
        impl Deref for $ty {
            type Target = $target;

            fn deref(&self) -> &$target {
                let $this = self;
                &$place
            }
        }

        impl DerefMut for $ty {
            fn deref_mut(&mut self) -> &mut $target {
                let $this = self;
                &mut $place
            }
        }
    };
}

struct Clocked<'a>([Level; 2], &'a Cell<usize>);
derefs!(Clocked<'_> => Level, |ring| ring.0[ring.1.get() % 2]);

/// Follows whichever level is behind.
struct Lagging([Level; 2]);
derefs!(Lagging => Level, |ring| ring.0[usize::from(ring.0[0].u[0] >= 2.0)]);

#[offload]
fn advance(ring: &mut impl DerefMut<Target = Level>, tick: impl Fn(usize), also: usize) {
    for time in 0..4 {
        tick(time);
        #[acc(parallel)]
        for i in 0..100 {
            ring.u[i] += ring.step;
        }
        match also {
            1 => ring.u.fill(time as f32),
            2 => ring.u[1] += 5.0,
            _ => {}
        }
    }
}

#[test]
fn a_deref_may_follow_a_clock() {
    for also in 0..3 {
        let levels = compare(also, || {
            let clock = Cell::new(0);
            let mut ring = Clocked([level(), level()], &clock);
            advance(&mut ring, |time| clock.set(time), also);
            ring.0.map(|level| level.u)
        });
        assert_eq!([levels[0][0], levels[1][0]], if also == 1 { [2.0, 3.0] } else { [2.0; 2] });
    }
}

#[test]
fn a_deref_may_read_the_array() {
    let levels = compare("lagging", || {
        let mut ring = Lagging([level(), level()]);
        advance_last(&mut ring);
        ring.0.map(|level| level.u[0])
    });
    assert_eq!(levels, [2.0; 2]);

    #[offload]
    fn advance_last(ring: &mut Lagging) {
        for _ in 0..4 {
            #[acc(parallel)]
            for i in 0..1 {
                ring.u[i] += 1.0;
            }
        }
    }
}

struct Outer {
    inner: Level,
    own: Vec<f32>,
}
derefs!(Outer => Level, |outer| outer.inner);

#[offload]
fn by_two_paths(grid: &mut Outer) -> f32 {
    let mut seen = 0.0;
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 0..100 {
            grid.inner.u[i] += 1.0;
        }
        seen += grid.u[0];
        grid.inner.u.fill(seen);
        seen += grid.u[1];
    }
    seen
}

#[test]
fn two_paths_may_lead_to_one_array() {
    assert_eq!(compare("a field and a deref", || by_two_paths(&mut Outer { inner: level(), own: vec![] })), 8.0);
}

struct Wrapper(Vec<f32>);
derefs!(Wrapper => Vec<f32>, |wrapper| wrapper.0);

/// Defines functions that run five steps from one path to another.
macro_rules! stepping {
    ($($name:ident($holder:ident: $ty:ty) ($($to:tt)*) ($($from:tt)*) $then:block)*) => {$(
        #[offload]
        fn $name($holder: $ty) {
            for _ in 0..5 {
                #[acc(parallel)]
                for i in 0..100 {
                    $($to)*[i] *= $($from)*[i] + 1.0;
                }
                $then
            }
        }
    )*};
}

stepping! {
    behind_a_lock(level: &mut std::sync::MutexGuard<Box<Level>>) (level.u) (level.u) {}
    behind_a_cell(level: &mut std::cell::RefMut<Level>) (level.u) (level.u) {}
    behind_a_star(level: &mut Box<[f32]>) ((**level)) ((**level)) {}
    in_a_wrapper(wrapper: &mut Wrapper) (wrapper.0) (wrapper.0) {}
    beside_a_deref(outer: &mut Outer) (outer.own) (outer.own) {}
    swapped_beside_a_deref(outer: &mut Outer) (outer.inner.v) (outer.inner.u) { mem::swap(&mut outer.inner.u, &mut outer.inner.v); }
}

#[offload]
fn only_read(out: &mut [f32], outer: &Outer) {
    for _ in 0..5 {
        #[acc(parallel)]
        for i in 0..100 {
            out[i] += outer.u[i];
        }
    }
}

#[test]
fn an_array_stays_mapped_where_no_deref_of_the_users_could_notice() {
    fn outer() -> Outer {
        Outer { inner: level(), own: vec![0.0; 100] }
    }
    let Some(_device) = device() else { return };
    let programs: [(fn(), u64); 7] = [
        (|| behind_a_lock(&mut Mutex::new(Box::new(level())).lock().unwrap()), 1),
        (|| behind_a_cell(&mut RefCell::new(level()).borrow_mut()), 1),
        (|| behind_a_star(&mut level().u.into()), 1),
        (|| in_a_wrapper(&mut Wrapper(level().u)), 1),
        (|| beside_a_deref(&mut outer()), 1),
        (|| swapped_beside_a_deref(&mut outer()), 2),
        (|| only_read(&mut [0.0; 100], &outer()), 2),
    ];
    for (number, (program, arrays)) in programs.into_iter().enumerate() {
        let ((), counts) = counted(|| on_gpu(Fusion::Never, program));
        assert_eq!((counts.device_nests, counts.bytes_to_device), (5, 400 * arrays), "{number}");
    }
}
