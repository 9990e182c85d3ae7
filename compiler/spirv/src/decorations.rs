//! The decorations that make a difference here.

use spirv::{BuiltIn, Decoration, FunctionParameterAttribute as Attribute, LinkageType};

use crate::Result;
use crate::binary::Instruction;

#[derive(Clone, Default)]
pub struct Decorations {
    pub linkage: Option<(cranecl_ir::Name, LinkageType)>,
    pub built_in: Option<BuiltIn>,
    pub specialisation: Option<u32>,
    pub alignment: Option<u32>,
    pub rounding: Option<u32>,
    pub saturates: bool,
    pub is_packed: bool,
    pub is_by_value: bool,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

impl Decorations {
    /// The operands start with the decoration.
    pub fn add(&mut self, mut operands: Instruction<'_>) -> Result<()> {
        match Decoration::from_u32(operands.word()?) {
            Some(Decoration::LinkageAttributes) => {
                let name = operands.string()?.into();
                self.linkage = Some((name, LinkageType::from_u32(operands.word()?).ok_or("unknown linkage")?));
            }
            Some(Decoration::BuiltIn) => {
                self.built_in = Some(BuiltIn::from_u32(operands.word()?).ok_or("unknown built-in")?)
            }
            Some(Decoration::SpecId) => self.specialisation = Some(operands.word()?),
            Some(Decoration::Alignment) => {
                let alignment = Some(operands.word()?).filter(|&bytes| bytes.is_power_of_two() && bytes <= 1 << 16);
                self.alignment = Some(alignment.ok_or("an alignment is a power of two up to 65536")?);
            }
            Some(Decoration::FPRoundingMode) => self.rounding = Some(operands.word()?),
            Some(Decoration::SaturatedConversion) => self.saturates = true,
            Some(Decoration::CPacked) => self.is_packed = true,
            Some(Decoration::Restrict) => self.is_restrict = true,
            Some(Decoration::Volatile) => self.is_volatile = true,
            Some(Decoration::FuncParamAttr) => match Attribute::from_u32(operands.word()?) {
                Some(Attribute::ByVal) => self.is_by_value = true,
                Some(Attribute::NoAlias) => self.is_restrict = true,
                Some(Attribute::NoWrite | Attribute::NoReadWrite) => self.is_const = true,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    pub fn join(&mut self, group: Decorations) {
        *self = Decorations {
            linkage: self.linkage.take().or(group.linkage),
            built_in: self.built_in.or(group.built_in),
            specialisation: self.specialisation.or(group.specialisation),
            alignment: self.alignment.or(group.alignment),
            rounding: self.rounding.or(group.rounding),
            saturates: self.saturates | group.saturates,
            is_packed: self.is_packed | group.is_packed,
            is_by_value: self.is_by_value | group.is_by_value,
            is_const: self.is_const | group.is_const,
            is_restrict: self.is_restrict | group.is_restrict,
            is_volatile: self.is_volatile | group.is_volatile,
        };
    }
}
