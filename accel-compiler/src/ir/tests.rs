//! The verifier names each kind of fault in a nest.

use super::{Array, ArrayId, For, Inst, Nest, Op, Site, Stmt, Type, Value, Var};

/// `for i in 0..9 { let x = if i < 9 { i + 9 } else { i }; a[i] = x; }`
fn valid() -> Nest {
    let [zero, nine, i, less, sum, chosen, store] = std::array::from_fn(Value);
    let insts = [
        (Inst::Constant(0), Type::USIZE),
        (Inst::Constant(9), Type::USIZE),
        (Inst::Index, Type::USIZE),
        (Inst::Op(Op::Lt, vec![i, nine]), Type::Bool),
        (Inst::Op(Op::Add, vec![i, nine]), Type::USIZE),
        (Inst::Select([less, sum, i]), Type::USIZE),
        (Inst::Store(ArrayId(0), vec![i], chosen, None), Type::USIZE),
    ];
    let branch = Stmt::If(less, vec![Stmt::Inst(sum)], Vec::new());
    let body = vec![Stmt::Inst(less), branch, Stmt::Inst(chosen), Stmt::Inst(store)];
    let root = For { index: i, start: zero, end: nine, inclusive: false, unordered_sums: Vec::new(), body };
    Nest {
        arrays: vec![Array {
            name: "a".into(),
            rank: 1,
            element: Type::USIZE,
            parts: 1,
            written: true,
            exclusive: false,
        }],
        insts: insts.into(),
        body: vec![Stmt::Inst(zero), Stmt::Inst(nine), Stmt::For(root)],
        origins: [(store, Site::named("a"))].into(),
        ..Nest::default()
    }
}

fn loop_body(nest: &mut Nest) -> &mut Vec<Stmt> {
    let Some(Stmt::For(root)) = nest.body.last_mut() else { unreachable!() };
    &mut root.body
}

#[test]
fn each_broken_invariant_is_named() {
    type Damage = fn(&mut Nest);
    let faults: [(&str, Damage); 14] = [
        ("v4 is used where", |nest| nest.insts[6].0 = Inst::Store(ArrayId(0), vec![Value(2)], Value(4), None)),
        ("v4 is used where", |nest| loop_body(nest)[1] = Stmt::Repeat(vec![Stmt::Inst(Value(4))])),
        ("v3 is used where", |nest| loop_body(nest).swap(0, 1)),
        ("v3 is defined twice", |nest| loop_body(nest).push(Stmt::Inst(Value(3)))),
        ("no statement defines v6", |nest| _ = loop_body(nest).pop()),
        ("v4: i32 = add v2, v1` is ill-formed", |nest| nest.insts[4].1 = Type::I32),
        ("store a0[v2], v5` is ill-formed", |nest| nest.origins.clear()),
        ("ill-formed", |nest| nest.arrays[0].written = false),
        ("ill-formed", |nest| nest.arrays[0].parts = 2),
        ("read x0` is ill-formed", |nest| {
            [3, 4].into_iter().for_each(|value| nest.insts[value].0 = Inst::Read(Var(0)))
        }),
        ("v2 is no `bool`", |nest| loop_body(nest)[1] = Stmt::If(Value(2), Vec::new(), Vec::new())),
        ("the header of the loop over v2", |nest| nest.insts[0].1 = Type::I32),
        ("a break is outside v0", |nest| loop_body(nest).push(Stmt::Break(Value(0)))),
        ("does not end in a loop", |nest| nest.body.push(Stmt::Repeat(Vec::new()))),
    ];
    assert_eq!(valid().verify(), Ok(()));
    for (expected, damage) in faults {
        let mut nest = valid();
        damage(&mut nest);
        let fault = nest.verify().expect_err(expected);
        assert!(fault.contains(expected), "{fault:?} lacks {expected:?}");
    }
}
