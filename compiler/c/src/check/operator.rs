//! Unary, binary and conditional operators, and assignment.

use cranecl_ir::Space;

use super::Checker;
use super::convert::is_null;
use crate::constant::{Constant, fold_binary, fold_compare, fold_negation};
use crate::session::{Reported, Result};
use crate::source::Span;
use crate::token::{Kind, Token};
use crate::tree::{Form, Operand, Operator, Relation, swizzled};
use crate::types::{Qualified, Scalar, Type, encloses};

impl<'a> Checker<'a> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&self, token: Token<'a>, operand: Operand<'a>) -> Result<Operand<'a>> {
        let (operand, span) = (self.value(operand)?, token.span);
        match (token.kind, operand.ty.shape()) {
            (Kind::Bang, Some((element, 2..))) => {
                self.truth(self.compare_with_zero(Relation::Equal, operand)?, element)
            }
            (Kind::Bang, _) => {
                let operand = self.condition(operand)?;
                match operand.constant() {
                    Some(constant) => Ok(self.integer(Scalar::Int, (!constant.is_true()).into(), span)),
                    None => self.convert(self.make(Form::Not(operand), Type::BOOL, span)?, Type::INT),
                }
            }
            (Kind::Plus, Some(_)) => Ok(self.rvalue(self.promote(operand)?)),
            (Kind::Minus, Some(_)) => self.negate(self.promote(operand)?, span),
            (Kind::Tilde, Some((element, _))) if !element.is_float() => {
                let operand = self.promote(operand)?;
                let ones = self.convert(self.integer(Scalar::Int, -1, span), operand.ty)?;
                self.arithmetic(Operator::Xor, operand, ones, span)
            }
            _ => Err(self.error(span, format!("{token} cannot be applied to `{}`", operand.ty))),
        }
    }

    pub(super) fn negate(&self, operand: Operand<'a>, span: Span) -> Result<Operand<'a>> {
        match operand.constant() {
            Some(constant) => Ok(self.constant(operand.ty, fold_negation(constant, operand.element()), span)),
            None => self.make(Form::Negate(operand), operand.ty, span),
        }
    }

    fn promote(&self, operand: Operand<'a>) -> Result<Operand<'a>> {
        if let Type::Scalar(scalar) = operand.ty {
            self.convert(operand, Type::Scalar(scalar.promoted()))
        } else {
            Ok(operand)
        }
    }

    /// Any binary operator but `=` and `,`. For a compound assignment, only its arithmetic.
    pub fn binary(&self, token: Token<'a>, left: Operand<'a>, right: Operand<'a>) -> Result<Operand<'a>> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        let Some(operator) = Operator::of(token.kind) else {
            return match Relation::of(token.kind) {
                Some(relation) => self.compare(relation, token, left, right),
                None => self.logical(token, left, right),
            };
        };
        let (Some((a, left_lanes)), Some((b, right_lanes))) = (left.ty.shape(), right.ty.shape()) else {
            return self.pointer_arithmetic(operator, token, left, right);
        };
        let takes_floats = matches!(operator, Operator::Add | Operator::Sub | Operator::Mul | Operator::Div);
        if (a.is_float() || b.is_float()) && !takes_floats {
            return Err(self.mismatch(token, left, right));
        }
        let (left, right) = match operator {
            Operator::ShiftLeft | Operator::ShiftRight if right_lanes == 1 || right_lanes == left_lanes => {
                let left = self.promote(left)?;
                (left, self.convert(right, left.ty)?)
            }
            Operator::ShiftLeft | Operator::ShiftRight => return Err(self.mismatch(token, left, right)),
            _ => self.balance(token, left, right)?,
        };
        self.arithmetic(operator, left, right, token.span)
    }

    /// Both operands have the result's type.
    pub(super) fn arithmetic(
        &self,
        operator: Operator,
        a: Operand<'a>,
        b: Operand<'a>,
        span: Span,
    ) -> Result<Operand<'a>> {
        if let (Some(left), Some(right)) = (a.constant(), b.constant())
            && let Some(folded) = fold_binary(operator, a.element(), left, right)
        {
            return Ok(self.constant(a.ty, folded, span));
        }
        let may_fuse =
            self.contracts && matches!(operator, Operator::Add | Operator::Sub) && a.element() >= Scalar::Float;
        self.make(if may_fuse { Form::Contracted(operator, a, b) } else { Form::Binary(operator, a, b) }, a.ty, span)
    }

    /// The usual arithmetic conversions, with OpenCL's rules for vectors.
    fn balance(&self, token: Token<'a>, a: Operand<'a>, b: Operand<'a>) -> Result<(Operand<'a>, Operand<'a>)> {
        let ty = match (a.ty, b.ty) {
            (Type::Scalar(a), Type::Scalar(b)) => Type::Scalar(a.common(b)),
            (Type::Vector(..), Type::Vector(..)) if a.ty == b.ty => a.ty,
            (Type::Vector(element, _), Type::Scalar(_)) if self.widens(b, element) => a.ty,
            (Type::Scalar(_), Type::Vector(element, _)) if self.widens(a, element) => b.ty,
            (Type::Vector(..), Type::Scalar(_)) | (Type::Scalar(_), Type::Vector(..)) => {
                let (left, right) = (a.ty, b.ty);
                let message =
                    format!("{token} cannot combine `{left}` and `{right}`: the scalar outranks the components");
                return Err(self.error(token.span, message));
            }
            _ => return Err(self.mismatch(token, a, b)),
        };
        Ok((self.convert(a, ty)?, self.convert(b, ty)?))
    }

    /// Whether a scalar may meet a vector of this element. An integer constant may if it loses no bits.
    fn widens(&self, scalar: Operand<'a>, element: Scalar) -> bool {
        scalar.element() <= element
            || scalar.integer().is_some_and(|value| element.holds(value) || element.mask().holds(value))
            || (self.avoids_double && scalar.element() == Scalar::Double && element.is_float())
    }

    fn pointer_arithmetic(
        &self,
        operator: Operator,
        token: Token<'a>,
        a: Operand<'a>,
        b: Operand<'a>,
    ) -> Result<Operand<'a>> {
        let span = token.span;
        match (operator, a.ty, b.ty) {
            (Operator::Add, Type::Pointer(_), _) if b.ty.is_integer() => self.advance(a, b, 1, span),
            (Operator::Add, _, Type::Pointer(_)) if a.ty.is_integer() => self.advance(b, a, 1, span),
            (Operator::Sub, Type::Pointer(_), _) if b.ty.is_integer() => self.advance(a, b, -1, span),
            (Operator::Sub, Type::Pointer(left), Type::Pointer(right)) if left.ty == right.ty => {
                self.common_pointer(token, a, b)?;
                let stride = self.stride(a.ty, span)?.max(1);
                let bytes =
                    self.arithmetic(Operator::Sub, self.convert(a, Type::LONG)?, self.convert(b, Type::LONG)?, span)?;
                let (operator, by) = match stride.count_ones() {
                    1 => (Operator::ShiftRight, stride.ilog2().into()),
                    _ => (Operator::Div, stride),
                };
                self.arithmetic(operator, bytes, self.integer(Scalar::Long, by.into(), span), span)
            }
            _ => Err(self.mismatch(token, a, b)),
        }
    }

    pub(super) fn advance(
        &self,
        pointer: Operand<'a>,
        count: Operand<'a>,
        sign: i64,
        span: Span,
    ) -> Result<Operand<'a>> {
        let stride = sign * self.stride(pointer.ty, span)?;
        self.make(Form::Advance(pointer, self.convert(count, Type::LONG)?, stride), pointer.ty, span)
    }

    fn stride(&self, pointer: Type<'a>, span: Span) -> Result<i64> {
        match pointer {
            Type::Pointer(pointee) if pointee.ty.is_complete() || pointee.ty == Type::Void => {
                Ok(pointee.ty.size() as i64)
            }
            _ => Err(self.error(span, format!("the size of what `{pointer}` points to is not known"))),
        }
    }

    fn compare(&self, relation: Relation, token: Token<'a>, a: Operand<'a>, b: Operand<'a>) -> Result<Operand<'a>> {
        let (a, b) = match self.common_pointer(token, a, b)? {
            Some(ty) => (self.convert(a, ty)?, self.convert(b, ty)?),
            None => self.balance(token, a, b)?,
        };
        if let (Some(left), Some(right)) = (a.constant(), b.constant()) {
            return Ok(self.integer(Scalar::Int, fold_compare(relation, a.element(), left, right).into(), token.span));
        }
        let holds = self.make(Form::Compare(relation, a, b), Type::of_lanes(Scalar::Bool, a.lanes()), token.span)?;
        self.truth(holds, a.element())
    }

    /// What C makes of `bool`s: 1 in an `int`, or -1 in a vector of integers as wide as `compared`.
    fn truth(&self, holds: Operand<'a>, compared: Scalar) -> Result<Operand<'a>> {
        self.convert(holds, if holds.lanes() == 1 { Type::INT } else { Type::Vector(compared.mask(), holds.lanes()) })
    }

    /// The type that two operands of a comparison or of `?:` convert to, if either is a pointer or a handle.
    fn common_pointer(&self, token: Token<'a>, a: Operand<'a>, b: Operand<'a>) -> Result<Option<Type<'a>>> {
        Ok(Some(match (a.ty, b.ty) {
            (Type::Pointer(_) | Type::Handle(_), _) if is_null(b) => a.ty,
            (_, Type::Pointer(_) | Type::Handle(_)) if is_null(a) => b.ty,
            (Type::Handle(_), _) if a.ty == b.ty => a.ty,
            (Type::Pointer(left), Type::Pointer(right)) => {
                let (outer, inner) = if encloses(left.qualifiers.space(), right.qualifiers.space()) {
                    (left, right)
                } else {
                    (right, left)
                };
                if !encloses(outer.qualifiers.space(), inner.qualifiers.space()) {
                    let message = format!("`{}` and `{}` point into different address spaces", a.ty, b.ty);
                    return Err(self.error(token.span, message));
                }
                if left.ty != right.ty && left.ty != Type::Void && right.ty != Type::Void {
                    self.session.warn(token.span, format!("`{}` and `{}` point to different types", a.ty, b.ty));
                }
                let ty = if left.ty == right.ty { left.ty } else { Type::Void };
                self.pointer_to(Qualified { ty, qualifiers: outer.qualifiers.union(inner.qualifiers), ..*outer })
            }
            (pointer @ Type::Pointer(_), other) | (other, pointer @ Type::Pointer(_)) if other.is_integer() => {
                self.session.warn(token.span, format!("{token} mixes a pointer and an integer"));
                pointer
            }
            _ => return Ok(None),
        }))
    }

    fn logical(&self, token: Token<'a>, a: Operand<'a>, b: Operand<'a>) -> Result<Operand<'a>> {
        let operator = if token.kind == Kind::AmpAmp { Operator::And } else { Operator::Or };
        if a.ty.is_vector() || b.ty.is_vector() {
            let (a, b) = self.balance(token, a, b)?;
            let (left, right) =
                (self.compare_with_zero(Relation::NotEqual, a)?, self.compare_with_zero(Relation::NotEqual, b)?);
            return self.truth(self.make(Form::Logical(operator, left, right), left.ty, token.span)?, a.element());
        }
        let (a, b) = (self.condition(a)?, self.condition(b)?);
        let holds = match a.constant() {
            Some(known) if known.is_true() == (operator == Operator::Or) => a,
            Some(_) => b,
            None => self.make(Form::Logical(operator, a, b), Type::BOOL, token.span)?,
        };
        self.convert(holds, Type::INT)
    }

    pub fn conditional(
        &self,
        token: Token<'a>,
        condition: Operand<'a>,
        a: Operand<'a>,
        b: Operand<'a>,
    ) -> Result<Operand<'a>> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        if condition.ty.is_vector() {
            return self.vector_conditional(token, condition, a, b);
        }
        let condition = self.condition(condition)?;
        let (a, b) = match self.common_pointer(token, a, b)? {
            Some(ty) => (self.convert(a, ty)?, self.convert(b, ty)?),
            None if a.ty == Type::Void || b.ty == Type::Void => {
                (self.convert(a, Type::Void)?, self.convert(b, Type::Void)?)
            }
            None if a.ty == b.ty && a.ty.shape().is_none() => (a, b),
            None => self.balance(token, a, b)?,
        };
        match condition.constant() {
            Some(known) => Ok(self.rvalue(if known.is_true() { a } else { b })),
            None => self.make(Form::Conditional(condition, a, b), a.ty, token.span),
        }
    }

    /// Selects by each component's top bit.
    fn vector_conditional(
        &self,
        token: Token<'a>,
        mask: Operand<'a>,
        a: Operand<'a>,
        b: Operand<'a>,
    ) -> Result<Operand<'a>> {
        let ty = match (a.ty, b.ty) {
            (Type::Scalar(left), Type::Scalar(right)) => {
                let element = left.max(right);
                let fits_mask = [a, b].iter().all(|side| side.integer().is_some()) && !mask.element().is_float();
                Type::Vector(
                    if fits_mask && element.bytes() != mask.element().bytes() { mask.element() } else { element },
                    mask.lanes(),
                )
            }
            _ => self.balance(token, a, b)?.0.ty,
        };
        let signed = Type::Vector(mask.element().mask(), mask.lanes());
        let matches = matches!(ty, Type::Vector(element, lanes) if element != Scalar::Bool && Type::Vector(element.mask(), lanes) == signed);
        if !matches || mask.element().is_float() {
            return Err(self.error(token.span, format!("`{}` cannot select among components of `{ty}`", mask.ty)));
        }
        let condition = match mask.kind {
            Form::Convert(holds) if holds.element() == Scalar::Bool => holds,
            _ => self.compare_with_zero(Relation::Less, self.convert(mask, signed)?)?,
        };
        self.make(Form::Conditional(condition, self.convert(a, ty)?, self.convert(b, ty)?), ty, token.span)
    }

    pub fn comma(&self, left: Operand<'a>, right: Operand<'a>, span: Span) -> Result<Operand<'a>> {
        let right = self.value(right)?;
        self.make(Form::Comma(left, right), right.ty, span)
    }

    /// `=` or a compound assignment.
    pub fn assign(&self, token: Token<'a>, target: Operand<'a>, value: Operand<'a>) -> Result<Operand<'a>> {
        if token.kind != Kind::Equal {
            return self.update(token, target, value, false);
        }
        self.check_writable(target, token.span)?;
        self.make(Form::Assign(target, self.assigned(value, target.ty)?), target.ty, token.span)
    }

    /// `++` or `--`.
    pub fn step(&self, token: Token<'a>, target: Operand<'a>, is_postfix: bool) -> Result<Operand<'a>> {
        let kind = if token.kind == Kind::PlusPlus { Kind::Plus } else { Kind::Minus };
        let one = self.constant(Type::INT, Constant::Int(1), token.span);
        self.update(Token { kind, ..token }, target, one, is_postfix)
    }

    fn update(&self, token: Token<'a>, target: Operand<'a>, by: Operand<'a>, yields_old: bool) -> Result<Operand<'a>> {
        self.check_writable(target, token.span)?;
        let result = self.binary(token, self.leaf(Form::Old, target.ty, target.span), by)?;
        let value = self.assigned(result, target.ty)?;
        self.make(Form::Update { target, value, yields_old }, target.ty, token.span)
    }

    fn check_writable(&self, target: Operand<'a>, span: Span) -> Result<()> {
        let reason = match target.ty {
            _ if !target.is_lvalue => "something that is not an lvalue",
            _ if target.qualifiers.space() == Space::Constant => "constant memory",
            _ if target.qualifiers.is_const => "something that is `const`",
            Type::Array(_) => "an array",
            Type::Atomic(_) => "an atomic variable; use `atomic_store`",
            Type::Void | Type::Image(..) | Type::Pipe(..) => "something of this type",
            _ if repeats_a_component(target) => "one component twice",
            _ => {
                target.root().inspect(|variable| variable.is_written.set(true));
                return Ok(());
            }
        };
        Err(self.error(span, format!("cannot assign to {reason}")))
    }

    fn mismatch(&self, token: Token<'a>, left: Operand<'a>, right: Operand<'a>) -> Reported {
        self.error(token.span, format!("{token} cannot combine `{}` and `{}`", left.ty, right.ty))
    }
}

fn repeats_a_component(target: Operand<'_>) -> bool {
    let Form::Swizzle(_, picks) = target.kind else { return false };
    swizzled(picks, target.lanes()).fold(0u32, |seen, pick| seen | 1 << pick).count_ones() < target.lanes().into()
}
