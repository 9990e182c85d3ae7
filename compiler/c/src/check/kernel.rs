//! What a kernel may take, and what the host is told about it.

use cranecl_ir::{self as ir, Kernel, ParameterKind, Space};

use super::{Checker, FunctionDeclaration, Parameter};
use crate::lower::register_type;
use crate::tree::{Function, KernelAttributes};
use crate::types::{Handle, Scalar, Type};

impl<'a> Checker<'a> {
    pub(super) fn describe_kernel(&self, function: &Function<'a>, declaration: &FunctionDeclaration<'a>) -> Kernel {
        if function.result != Type::Void {
            self.error(declaration.span, "a kernel must return `void`");
        }
        if function.linkage.replace(ir::Linkage::External) == ir::Linkage::Internal {
            self.error(declaration.span, "a kernel cannot be `static`");
        }
        let (attributes, options) = (function.attributes.get(), self.session.options);
        Kernel {
            name: function.symbol.into(),
            parameters: declaration
                .parameters
                .iter()
                .filter_map(|parameter| self.describe_parameter(parameter))
                .collect(),
            required_group_size: attributes.group_size,
            required_sub_group_size: attributes.sub_group_size,
            needs_uniform_groups: options.version < 200 || options.uniform_groups,
            attributes: attribute_text(attributes),
        }
    }

    fn describe_parameter(&self, parameter: &Parameter<'a>) -> Option<ir::Parameter> {
        let variable = parameter.variable;
        let ty = variable.ty();
        let mut qualifiers = ir::Qualifiers::default();
        let kind = match ty {
            Type::Scalar(element) | Type::Vector(element, _) if element != Scalar::Bool => {
                let count = ty.shape()?.1 << u8::from(element.is_wide());
                ParameterKind::Scalars { ty: register_type(element), count, size: ty.size() as u32 }
            }
            Type::Record(_) if ty.size() <= u32::MAX.into() => {
                ParameterKind::Aggregate { size: ty.size() as u32, align: ty.align() }
            }
            Type::Pointer(pointee) if !matches!(pointee.qualifiers.space(), Space::Private | Space::Generic) => {
                qualifiers = ir::Qualifiers {
                    is_const: pointee.qualifiers.is_const || pointee.qualifiers.space() == Space::Constant,
                    is_restrict: variable.qualifiers().is_restrict,
                    is_volatile: pointee.qualifiers.is_volatile,
                };
                ParameterKind::Pointer(pointee.qualifiers.space())
            }
            Type::Image(shape, access) => ParameterKind::Image(shape, access),
            Type::Sampler => ParameterKind::Sampler,
            Type::Pipe(_, is_written) => ParameterKind::Pipe { is_written },
            Type::Handle(Handle::Queue) => ParameterKind::Queue,
            Type::Pointer(_) => {
                self.error(
                    variable.span,
                    "a kernel's pointer parameter must point to global, constant or local memory",
                );
                return None;
            }
            _ => {
                self.error(variable.span, format!("a kernel cannot take `{ty}`"));
                return None;
            }
        };
        Some(ir::Parameter {
            name: variable.name.to_string(),
            type_name: type_name(ty, parameter.spelling),
            kind,
            qualifiers,
        })
    }
}

/// As written, but without qualifiers and white space, and with `uint` for `unsigned int`.
fn type_name<'a>(ty: Type<'a>, spelling: Option<(&str, Type<'a>)>) -> String {
    match (ty, spelling) {
        (Type::Pipe(packet, _), _) => type_name(packet.ty, spelling),
        (_, Some((name, named))) if named == ty => name.into(),
        (Type::Pointer(pointee), _) => type_name(pointee.ty, spelling) + "*",
        (Type::Image(shape, _), _) => shape.name().into(),
        _ => ty.to_string(),
    }
}

fn attribute_text(attributes: KernelAttributes<'_>) -> String {
    let all = [
        attributes.group_size.map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})")),
        attributes.group_size_hint.map(|[x, y, z]| format!("work_group_size_hint({x},{y},{z})")),
        attributes.type_hint.map(|ty| format!("vec_type_hint({ty})")),
        attributes.sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
    ];
    all.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
