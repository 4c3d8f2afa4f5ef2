//! The methods of `Option`.

use super::control::Path;
use super::place::Place;
use super::{Compound, Expander, Outcome, Stop, Val, unsupported};
use crate::ir::{Op, Type, Value};
use crate::source::{Hole, MethodCall, OPTION, Shape, Site};

/// What is done with the value in a `Some`.
pub(super) type WithValue<'a> = &'a mut dyn FnMut(&mut Expander, Val) -> Outcome<Val>;

impl Expander {
    pub(super) fn some(&mut self, value: Val) -> Val {
        self.variant((&OPTION, None, 1), vec![value])
    }

    /// A `None` with the type of the call's result, if that is known. One that a loop can change needs its type.
    pub(super) fn none_like(&mut self, call: Option<&MethodCall>) -> Val {
        let result = call.and_then(|call| call.result).map(|hole| self.hole(hole));
        let contents = if let Some(Hole::Shape(Shape::Record(_, contents))) = result { Some(contents) } else { None };
        self.variant((&OPTION, contents, 0), Vec::new())
    }

    pub(super) fn some_if(&mut self, condition: Value, value: Path) -> Outcome<Val> {
        self.branch(condition, &mut |this| value(this).map(|it| this.some(it)), &mut |this| Ok(this.none_like(None)))
    }

    /// Whether `option` is a `Some`, and the value that it then holds.
    fn opened_option(&mut self, option: &Val) -> Outcome<(Value, Val)> {
        match self.referent(option.clone())? {
            Val::List(Compound::Enum(record), parts) if *record == OPTION => match &parts[2] {
                Val::List(_, fields) => Ok((self.has_tag(parts[0].scalar()?, 1)?, fields[0].clone())),
                Val::Blank(_) => Ok((self.code.truth(false), Val::Unset)),
                other => other.misuse(),
            },
            other => other.misuse(),
        }
    }

    /// A reference to the value that `option` holds if it is a `Some`.
    fn inside_some(&mut self, option: &Place) -> Val {
        Val::Ref(option.clone().then(self.code.size(2)).then(self.code.size(0)).into())
    }

    pub(super) fn match_option(&mut self, option: &Val, some: WithValue, none: Path) -> Outcome<Val> {
        let (is_some, value) = self.opened_option(option)?;
        self.branch(is_some, &mut |this| some(this, value.clone()), none)
    }

    pub(super) fn option_method(
        &mut self,
        call: &MethodCall,
        place: &Place,
        arguments: &[Val],
        site: &Site,
    ) -> Outcome<Val> {
        let (option, none) = (self.read(place)?, self.none_like(None));
        let nothing = &mut |_: &mut Self| Ok(none.clone());
        match (call.name.as_str(), arguments) {
            ("is_some", []) => Ok(self.opened_option(&option)?.0.into()),
            ("is_none", []) => {
                self.opened_option(&option).and_then(|(is_some, _)| self.code.op(Op::Not, &[is_some])).map(Val::from)
            }
            (name @ ("is_some_and" | "is_none_or"), [test]) => {
                let otherwise = self.code.truth(name == "is_none_or");
                self.match_option(&option, &mut |this, value| this.apply(test, vec![value]), &mut |_| {
                    Ok(otherwise.into())
                })
            }
            ("unwrap" | "expect", _) => {
                let (is_some, value) = self.opened_option(&option)?;
                self.code.require(is_some, &[], site);
                if self.code.known(is_some) == Some(0) { Err(Stop::Diverged) } else { Ok(value) }
            }
            ("unwrap_or", [default]) => {
                self.match_option(&option, &mut |_, value| Ok(value), &mut |_| Ok(default.clone()))
            }
            ("unwrap_or_else", [default]) => {
                self.match_option(&option, &mut |_, value| Ok(value), &mut |this| this.apply(default, Vec::new()))
            }
            ("unwrap_or_default", []) if let Some(result) = call.result => {
                self.match_option(&option, &mut |_, value| Ok(value), &mut |this| this.made("default", result))
            }
            ("map", [function]) => self.match_option(
                &option,
                &mut |this, value| this.apply(function, vec![value]).map(|it| this.some(it)),
                nothing,
            ),
            ("map_or", [default, function]) => {
                self.match_option(&option, &mut |this, value| this.apply(function, vec![value]), &mut |_| {
                    Ok(default.clone())
                })
            }
            ("map_or_else", [default, function]) => {
                let some = &mut |this: &mut Self, value| this.apply(function, vec![value]);
                self.match_option(&option, some, &mut |this| this.apply(default, Vec::new()))
            }
            ("and", [other]) => self.match_option(&option, &mut |_, _| Ok(other.clone()), nothing),
            ("and_then", [function]) => {
                self.match_option(&option, &mut |this, value| this.apply(function, vec![value]), nothing)
            }
            ("or", [other]) => {
                self.match_option(&option, &mut |this, value| Ok(this.some(value)), &mut |_| Ok(other.clone()))
            }
            ("or_else", [other]) => self.match_option(&option, &mut |this, value| Ok(this.some(value)), &mut |this| {
                this.apply(other, Vec::new())
            }),
            ("xor", [other]) => {
                let some = &mut |this: &mut Self, _| {
                    this.match_option(other, &mut |_, _| Ok(none.clone()), &mut |_| Ok(option.clone()))
                };
                self.match_option(&option, some, &mut |_| Ok(other.clone()))
            }
            ("filter", [test]) => {
                let some = &mut |this: &mut Self, value: Val| {
                    let passes = this.apply(test, vec![value.clone()]).and_then(|it| this.typed(&it, Type::Bool))?;
                    this.some_if(passes, &mut |_| Ok(value.clone()))
                };
                self.match_option(&option, some, nothing)
            }
            ("zip", [other]) => {
                let ((has_first, first), (has_second, second)) =
                    (self.opened_option(&option)?, self.opened_option(other)?);
                let has_both = self.code.logic(Op::And, has_first, has_second)?;
                self.some_if(has_both, &mut |_| Ok(Val::tuple([first.clone(), second.clone()])))
            }
            ("copied", []) => {
                self.match_option(&option, &mut |this, value| this.referent(value).map(|it| this.some(it)), nothing)
            }
            ("cloned", []) => {
                self.match_option(&option, &mut |this, value| this.cloned(value, site).map(|it| this.some(it)), nothing)
            }
            ("flatten", []) => self.match_option(&option, &mut |_, value| Ok(value), nothing),
            ("as_ref", []) => Ok(option),
            ("as_mut", []) => {
                let inside = self.inside_some(place);
                self.match_option(&option, &mut |this, _| Ok(this.some(inside.clone())), nothing)
            }
            (name @ ("get_or_insert" | "get_or_insert_with"), [given]) => {
                let insert = &mut |this: &mut Self| {
                    let value = if name == "get_or_insert" { given.clone() } else { this.apply(given, Vec::new())? };
                    let new = this.some(value);
                    this.write(place, &new, None).map(|()| Val::Unset)
                };
                self.match_option(&option, &mut |_, _| Ok(Val::Unset), insert)?;
                Ok(self.inside_some(place))
            }
            ("take", []) => self.write(place, &none, None).map(|()| option),
            ("replace", [value]) => {
                let new = self.some(value.clone());
                self.write(place, &new, None).map(|()| option)
            }
            (name, _) => unsupported(format!("`{name}` is not a built-in method of `Option`")),
        }
    }
}
