//! The verifier accepts what the builder makes of each operation, and names each kind of fault.

use super::{Builder, Builtin, Condition, Space, Term};
use crate::ir::Op;
use crate::ir::Type::{self, *};

fn verdict(write: impl FnOnce(&Builder)) -> Result<(), String> {
    let code = Builder::default();
    write(&code);
    code.finish(String::new(), 1, 32).verify()
}

#[track_caller]
fn assert_fault(expected: &str, write: impl FnOnce(&Builder)) {
    let fault = verdict(write).expect_err("it is invalid");
    assert!(fault.contains(expected), "{fault}");
}

fn is_first(code: &Builder, builtin: Builtin) -> Condition<'_> {
    code.builtin(builtin).eq(0)
}

#[test]
fn each_operation_is_valid_for_each_type_that_it_accepts() {
    for &op in Op::ALL {
        let types = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64];
        for first in types.into_iter().filter(|ty| op.operands().accepts(*ty)) {
            let others = op.others().iter().map(|related| related.to(first).unwrap_or(first));
            let types: Vec<Type> = [first].into_iter().chain(others).collect();
            let verdict = verdict(|code| {
                let operands: Vec<Term> = types.iter().map(|ty| code.argument(*ty, 0)).collect();
                let result = operands[0].operation(op, &operands[1..]);
                assert_eq!(Some(result.ty), op.result_type(&types), "{op:?} of {first}");
            });
            assert_eq!(verdict, Ok(()), "{op:?} of {first}");
        }
    }
}

#[test]
fn a_value_stays_in_its_branch_or_loop() {
    assert_fault("is not in scope", |code| {
        let mut inner = None;
        is_first(code, Builtin::Block).then(|| inner = Some(code.constant(I32, 1)));
        _ = inner.unwrap() + 1;
    });
    assert_fault("is not in scope", |code| {
        let mut inner = None;
        code.repeat(|| *inner.insert(is_first(code, Builtin::Block)));
        inner.unwrap().then(|| {});
    });
    assert_fault("a break is outside b0", |code| {
        let mut inner = None;
        code.block(|exit| inner = Some(exit));
        inner.unwrap().take();
    });
}

#[test]
fn types_must_fit() {
    let faults: [fn(Term); 6] = [
        |long| _ = long.cast(I32) + long.cast(F32),
        |long| _ = long << long,
        |long| _ = long.reinterpret(F32),
        |long| _ = long.pointer(Space::Global, F64).load_vector(4, None),
        |long| _ = long.pointer(Space::Shared, F32).load(),
        |long| long.pointer(Space::ReadOnly, I64).store(&[long], None),
    ];
    for fault in faults {
        assert_fault("its types do not fit", |code| fault(code.argument(I64, 0)));
    }
    assert_fault("there is no such argument", |code| _ = code.argument(I64, 1));
}

#[test]
fn a_barrier_needs_every_thread_of_its_block() {
    let places: [fn(&Builder, Builtin); 5] = [
        |code, by| is_first(code, by).then(|| code.barrier()),
        |code, by| {
            code.block(|exit| {
                exit.take_if(is_first(code, by));
                code.builtin(by).shuffle(1);
            });
        },
        |code, by| {
            code.repeat(|| {
                code.barrier();
                is_first(code, by)
            });
        },
        |code, by| {
            code.block(|exit| {
                code.forever(|| {
                    code.barrier();
                    exit.take_if(is_first(code, by));
                });
            });
        },
        |code, by| {
            let turns = code.variable(I32, 0);
            code.forever(|| {
                turns.get().eq(0).then(|| code.barrier());
                is_first(code, by).then(|| turns.set(1));
            });
        },
    ];
    for place in places {
        assert_eq!(verdict(|code| place(code, Builtin::Block)), Ok(()));
        assert_fault("only some threads", |code| place(code, Builtin::ThreadX));
    }
    assert_fault("only some threads of a block", |code| places[0](code, Builtin::Warp));
    assert_eq!(verdict(|code| places[1](code, Builtin::Warp)), Ok(()));
    let rejoined = verdict(|code| {
        code.block(|exit| exit.take_if(is_first(code, Builtin::ThreadX)));
        code.barrier();
    });
    assert_eq!(rejoined, Ok(()));
}
