//! Attributes that are misplaced or misspelled.

use accel_runtime::offload;

#[offload]
const NOT_A_FUNCTION: usize = 0;

#[offload]
async fn asynchronous() {}

#[offload]
const fn constant() {}

#[offload(kernel)]
fn unknown_argument() {}

#[offload]
fn empty(a: &mut [f64]) {
    #[acc()]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn two_kinds(a: &mut [f64]) {
    #[acc(parallel, serial)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn twice(a: &mut [f64]) {
    #[acc(parallel, parallel)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn no_comma(a: &mut [f64]) {
    #[acc(parallel collapse(1))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn clause_of_parallel(a: &mut [f64]) {
    #[acc(serial, collapse(2))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn clause_of_a_nest(a: &mut [f64]) {
    #[acc(data(copy(a)), fast_math)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn unsafe_word(a: &mut [f64]) {
    #[acc(parallel, unsafe(fast))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn no_parentheses(a: &mut [f64]) {
    #[acc(parallel, collapse)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn collapse_zero(a: &mut [f64]) {
    #[acc(parallel, collapse(0))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn collapse_name(a: &mut [f64]) {
    #[acc(parallel, collapse(N))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn operator(a: &mut [f64]) {
    #[acc(parallel, reduction(/: x))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn no_variable(a: &mut [f64]) {
    #[acc(parallel, reduction(+))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn no_operator(a: &mut [f64]) {
    #[acc(parallel, reduction(x))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn reduced_element(a: &mut [f64]) {
    #[acc(parallel, reduction(+: a[0]))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn section(a: &mut [f64]) {
    #[acc(parallel, copy(a[0..4]))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn named_twice(a: &mut [f64]) {
    #[acc(parallel, copy(a), copyin(a))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn copyin_written(a: &mut [f64]) {
    #[acc(parallel, copyin(a))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn copyout_read(a: &mut [f64], b: &[f64]) {
    #[acc(parallel, copyout(b))]
    for i in 0..a.len() {
        a[i] = b[i];
    }
}

#[offload]
fn atomic_outside(a: &mut [f64]) {
    #[acc(atomic)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn parallel_while(a: &mut [f64]) {
    #[acc(parallel)]
    while a[0] > 0.0 {
        a[0] -= 1.0;
    }
}

#[offload]
fn on_a_statement(a: &mut [f64]) {
    #[acc(serial)]
    a.fill(0.0);
}

#[offload]
fn nested(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        #[acc(parallel)]
        for _ in 0..4 {
            a[i] += 1.0;
        }
    }
}

#[offload]
fn conditional(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        #[cfg(debug_assertions)]
        {
            a[i] += 1.0;
        }
    }
}

#[offload]
fn atomic_clause(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        #[acc(atomic, copy(a))]
        {
            a[0] += i as f64;
        }
    }
}

#[offload]
fn in_async(a: &mut [f64]) {
    let _ = async {
        #[acc(serial)]
        {
            a[0] = 1.0;
        }
    };
}

#[offload]
fn in_async_closure(a: &mut [f64]) {
    let _ = async || {
        #[acc(serial)]
        {
            a[0] = 1.0;
        }
    };
}

#[offload]
fn in_a_condition(a: &mut [f64]) {
    #[acc(parallel, if({
        #[acc(serial)]
        {
            a[0] = 1.0;
        }
        true
    }))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[offload]
fn openacc_kernels() {
    #[acc(kernels)]
    {}
}

#[offload]
fn openacc_gang() {
    #[acc(gang)]
    {}
}

#[offload]
fn openacc_seq() {
    #[acc(seq)]
    {}
}

#[offload]
fn openacc_independent() {
    #[acc(independent)]
    {}
}

#[offload]
fn openacc_private() {
    #[acc(private)]
    {}
}

#[offload]
fn openacc_present() {
    #[acc(present)]
    {}
}

#[offload]
fn openacc_update() {
    #[acc(update)]
    {}
}

#[offload]
fn openacc_async() {
    #[acc(async)]
    {}
}

#[offload]
fn openacc_enter() {
    #[acc(enter)]
    {}
}

#[offload]
fn openacc_routine() {
    #[acc(routine)]
    {}
}

#[offload]
fn openacc_host_data() {
    #[acc(host_data)]
    {}
}

#[offload]
fn openacc_capture() {
    #[acc(capture)]
    {}
}

#[offload]
fn openacc_attach() {
    #[acc(attach)]
    {}
}

#[offload]
fn openacc_init() {
    #[acc(init)]
    {}
}

#[offload]
fn openacc_set() {
    #[acc(set)]
    {}
}

#[offload]
fn openacc_paralel() {
    #[acc(paralel)]
    {}
}

#[offload(routine)]
unsafe fn unsafe_routine() {}

#[offload(routine)]
fn recursive(n: u32) -> u32 {
    if n == 0 { 1 } else { n * recursive(n - 1) }
}

#[offload(routine)]
fn directive_in_routine(a: &[f64]) {
    #[acc(parallel)]
    for _ in a {}
}

// Valid: the routine has the error.
#[offload]
fn caller_of_a_refused_routine(a: &mut [f64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] = recursive(3) as f64;
    }
}

#[offload]
fn inner_clause_for_another_variable(a: &mut [f64], n: usize) {
    #[acc(parallel)]
    for i in 0..a.len() {
        let (mut sum, other) = (0.0, 1.0);
        #[acc(parallel, reduction(+: other))]
        for _ in 0..n {
            sum += other;
        }
        a[i] = sum;
    }
}

fn main() {}
