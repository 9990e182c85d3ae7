//! Conversions: from lvalues to values, as if by assignment, and by casts.

use cranecl_ir::Space;

use super::Checker;
use crate::constant::{Constant, fold_conversion};
use crate::session::{Origin, Result};
use crate::source::Span;
use crate::tree::{Expression, Form, Operand, Part, Relation};
use crate::types::{Qualified, Scalar, Type, encloses, space_name};

impl<'a> Checker<'a> {
    /// Uses an expression for its value: an array decays, and a constant variable is folded.
    pub fn value(&self, operand: Operand<'a>) -> Result<Operand<'a>> {
        match (operand.kind, operand.ty) {
            (_, Type::Array(array)) => {
                let element = array.element.with(operand.qualifiers.in_space(operand.qualifiers.space()));
                self.take_address(operand, element, operand.span)
            }
            (_, Type::Record(_)) if !operand.ty.is_complete() => {
                Err(self.error(operand.span, format!("`{}` has no definition here", operand.ty)))
            }
            (Form::Variable(variable), Type::Scalar(_) | Type::Sampler) => {
                let qualifiers = operand.qualifiers;
                let is_fixed =
                    (qualifiers.is_const || qualifiers.space() == Space::Constant) && !qualifiers.is_volatile;
                Ok(match variable.initialiser.get() {
                    Some([Part { value: Expression { kind: Form::Constant(constant), .. }, .. }]) if is_fixed => {
                        self.constant(operand.ty, *constant, operand.span)
                    }
                    _ => operand,
                })
            }
            _ => Ok(operand),
        }
    }

    /// The same value, but no longer something to assign to.
    pub(super) fn rvalue(&self, operand: Operand<'a>) -> Operand<'a> {
        if operand.is_lvalue { self.session.arena.alloc(Expression { is_lvalue: false, ..*operand }) } else { operand }
    }

    /// Converts a value between arithmetic types or pointers, or a scalar to a vector. The caller knows that it may.
    pub(super) fn convert(&self, operand: Operand<'a>, to: Type<'a>) -> Result<Operand<'a>> {
        match (operand.kind, to) {
            _ if operand.ty == to => Ok(operand),
            (_, Type::Vector(element, _)) if !operand.ty.is_vector() => {
                self.make(Form::Splat(self.convert(operand, Type::Scalar(element))?), to, operand.span)
            }
            (Form::Constant(constant), _) if to != Type::Void => {
                let element = super::bare(operand.kind, to, operand.span).element();
                Ok(self.constant(to, fold_conversion(constant, operand.element(), element), operand.span))
            }
            // A comparison gives an `int`, which a condition turns straight back.
            (Form::Convert(inner), Type::BOOL) if inner.ty == to => Ok(self.rvalue(inner)),
            _ => self.make(Form::Convert(operand), to, operand.span),
        }
    }

    /// The `bool` that controls a statement or a scalar operator.
    pub fn condition(&self, operand: Operand<'a>) -> Result<Operand<'a>> {
        let operand = self.value(operand)?;
        match operand.ty {
            Type::Scalar(_) | Type::Pointer(_) => self.convert(operand, Type::BOOL),
            ty => Err(self.error(operand.span, format!("a condition must be a scalar, but this is `{ty}`"))),
        }
    }

    pub fn integer_value(&self, operand: Operand<'a>) -> Result<Operand<'a>> {
        let operand = self.value(operand)?;
        if !operand.ty.is_integer() {
            return Err(self.error(operand.span, format!("expected an integer, but this is `{}`", operand.ty)));
        }
        self.convert(operand, Type::Scalar(operand.element().promoted()))
    }

    /// Converts as an assignment, an argument or a `return` does.
    pub fn assigned(&self, operand: Operand<'a>, to: Type<'a>) -> Result<Operand<'a>> {
        let operand = self.value(operand)?;
        let (from, span) = (operand.ty, operand.span);
        match (from, to) {
            (Type::Void, _) | (_, Type::Void) => {
                return Err(self.error(span, format!("cannot convert `{from}` to `{to}`")));
            }
            (Type::Scalar(Scalar::Bool), Type::Vector(..)) => return self.cast(operand, to, span),
            (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) | (Type::Pointer(_), Type::BOOL) => {}
            _ if from == to => {}
            (_, Type::Pointer(_) | Type::Event | Type::Handle(_)) if is_null(operand) => {}
            (_, Type::Sampler) if from.is_integer() => {}
            (Type::Pointer(source), Type::Pointer(target)) => self.check_pointees(source, target, span)?,
            (Type::Pointer(_), _) | (_, Type::Pointer(_)) if from.is_integer() || to.is_integer() => {
                self.session.warn(span, format!("converting `{from}` to `{to}` needs a cast"));
            }
            (Type::Vector(..), Type::Vector(..)) => {
                return Err(
                    self.error(span, format!("cannot convert `{from}` to `{to}`; use `convert_{to}` or `as_{to}`"))
                );
            }
            _ => return Err(self.error(span, format!("cannot convert `{from}` to `{to}`"))),
        }
        self.convert(operand, to)
    }

    fn check_pointees(&self, source: &'a Qualified<'a>, target: &'a Qualified<'a>, span: Span) -> Result<()> {
        let (from, to) = (Type::Pointer(source), Type::Pointer(target));
        if !encloses(target.qualifiers.space(), source.qualifiers.space()) {
            return Err(self.error(span, format!("converting `{from}` to `{to}` changes the address space")));
        }
        if source.ty != target.ty && source.ty != Type::Void && target.ty != Type::Void {
            self.session.warn(span, format!("converting `{from}` to the incompatible `{to}`"));
        } else if drops_qualifiers(source, target) {
            self.session.warn(span, format!("converting `{from}` to `{to}` drops qualifiers"));
        }
        Ok(())
    }

    pub fn cast(&self, operand: Operand<'a>, to: Type<'a>, span: Span) -> Result<Operand<'a>> {
        let mut operand = self.value(operand)?;
        let from = operand.ty;
        match (from, to) {
            (Type::Scalar(Scalar::Bool), Type::Vector(element, _)) if !element.is_float() => {
                operand = self.negate(self.convert(operand, Type::INT)?, span)?;
            }
            (_, Type::Void) | (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) => {}
            _ if from == to => {}
            (_, Type::Pointer(_) | Type::Event) if is_null(operand) => {}
            (_, Type::Handle(_)) if is_null(operand) || operand.integer() == Some(-1) => {}
            (Type::Pointer(source), Type::Pointer(target)) => {
                let (source, target) = (source.qualifiers.space(), target.qualifiers.space());
                if !encloses(source, target) && !encloses(target, source) && self.session.origin != Origin::Library {
                    let (source, target) = (space_name(source), space_name(target));
                    return Err(
                        self.error(span, format!("cannot cast a pointer to {source} memory to one to {target} memory"))
                    );
                }
            }
            (Type::Pointer(_), _) | (_, Type::Pointer(_) | Type::Sampler) if from.is_integer() || to.is_integer() => {}
            (Type::Vector(..), Type::Vector(..)) => {
                return Err(
                    self.error(span, format!("cannot cast `{from}` to `{to}`; use `convert_{to}` or `as_{to}`"))
                );
            }
            _ => return Err(self.error(span, format!("cannot cast `{from}` to `{to}`"))),
        }
        // A product that is cast to its own type is still contracted, as in clang.
        Ok(self.rvalue(self.convert(operand, to)?))
    }

    /// `as_type`.
    pub fn reinterpret(&self, operand: Operand<'a>, to: Type<'a>, span: Span) -> Result<Operand<'a>> {
        let operand = self.value(operand)?;
        let has_bits = |ty: Type<'a>| ty != Type::BOOL && (ty.shape().is_some() || matches!(ty, Type::Pointer(_)));
        if !has_bits(operand.ty) || !has_bits(to) || operand.ty.size() != to.size() {
            return Err(
                self.error(span, format!("cannot reinterpret `{}` as `{to}`: the sizes must match", operand.ty))
            );
        }
        if let (Some(constant), Type::Scalar(scalar)) = (operand.constant(), to)
            && let Some(constant) = Constant::from_bits(constant.to_bits(operand.element()), scalar)
        {
            return Ok(self.constant(to, constant, span));
        }
        self.make(Form::Reinterpret(operand), to, span)
    }

    /// `__builtin_convertvector`.
    pub fn convert_vector(&self, operand: Operand<'a>, to: Type<'a>, span: Span) -> Result<Operand<'a>> {
        match (operand.ty, to) {
            (Type::Vector(_, from), Type::Vector(_, lanes)) if from == lanes => {
                Ok(self.rvalue(self.convert(operand, to)?))
            }
            _ => Err(self.error(span, format!("cannot convert `{}` to `{to}`", operand.ty))),
        }
    }

    /// Whether each component is not zero, or for `Less` is negative.
    pub(super) fn compare_with_zero(&self, relation: Relation, vector: Operand<'a>) -> Result<Operand<'a>> {
        let zero = self.convert(self.integer(Scalar::Int, 0, vector.span), vector.ty)?;
        self.make(Form::Compare(relation, vector, zero), Type::of_lanes(Scalar::Bool, vector.lanes()), vector.span)
    }
}

/// Whether it is a null pointer constant.
pub(super) fn is_null(operand: Operand<'_>) -> bool {
    operand.constant() == Some(Constant::Int(0))
        && match operand.ty {
            Type::Pointer(pointee) => pointee.ty == Type::Void,
            ty => ty.is_integer(),
        }
}

pub(super) fn drops_qualifiers(source: &Qualified<'_>, target: &Qualified<'_>) -> bool {
    let (source, target) = (source.qualifiers, target.qualifiers);
    (source.is_const && !target.is_const && target.space() != Space::Constant)
        || (source.is_volatile && !target.is_volatile)
}
